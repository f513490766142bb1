/* The code that one process has mapped. Changes are applied in time order between samples, so each sample sees the
 * mappings of its own instant. All zeros is an empty address space. */
#pragma once

#include "symbolize/module.h"

struct mapping {
    uint64_t start, end;
    struct module *module; /* NULL for generated code, and for a file that we could not read. */
    uint64_t load_bias;
};

struct address_space {
    ARRAY(struct mapping) mappings; /* Sorted, and none overlaps another. */
};

/* Replaces whatever was mapped in that range. */
void address_space_map(struct address_space *space, const struct mapping *mapping);

/* NULL if no code is mapped there. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_address);

void address_space_copy(const struct address_space *space, struct address_space *copy);
void address_space_deinit(struct address_space *space);
