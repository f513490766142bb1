/* A set of the addresses of objects, in one bit for each word of the heap. All zeros is an empty set. */
#pragma once

#include "base/map.h"

struct address_set {
    struct map chunks;
};

bool address_set_has(const struct address_set *set, uint64_t address);
void address_set_add(struct address_set *set, uint64_t address);

/* Calls `visit` with each address, from the lowest. The set must not change meanwhile. */
void address_set_each(const struct address_set *set, void (*visit)(void *context, uint64_t address), void *context);

void address_set_deinit(struct address_set *set);
