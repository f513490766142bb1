/* The code that one process has mapped. Changes are applied in time order between samples, so each sample sees the
 * mappings of its own instant. All zeros is an empty address space. */
#pragma once

#include "symbolize/jit/code_namer.h"
#include "symbolize/module.h"

struct mapping {
    uint64_t start, end;
    struct module *module; /* NULL for generated code, and for a file that we could not read. */
    uint64_t load_bias;
    uint64_t mapped_ns;
};

struct listed_code {
    uint64_t start, end;
};

/* Where a process has code, as far as a reading of its mappings tells. */
struct code_listing {
    uint64_t read_ns;                 /* When the reading began. */
    ARRAY(struct listed_code) ranges; /* Sorted. */
};

struct address_space {
    ARRAY(struct mapping) mappings; /* Sorted, and none overlaps another. */
    enum jit jit;                   /* The compiler of generated code that it has loaded, if one is recognised. */
    bool keeps_frame_pointers;      /* That compiler sets one in all code that makes a call. */
    struct interpreter_code {
        struct module *module; /* NULL unless the process runs an interpreter. Its runtime sets this. */
        enum jit jit;          /* Describes the code that the interpreter generates. */
    } interpreter;
    struct code_namers namers; /* For the mappings that have no module. */
};

/* Replaces whatever was mapped in that range. */
void address_space_map(struct address_space *space, const struct mapping *mapping);

/* Takes out what was mapped before the listing was read, and is not in it. */
void address_space_prune(struct address_space *space, const struct code_listing *listing);

/* NULL if no code is mapped there. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_address);

/* For the child of a fork, which gets no code namers: their files are the parent's. */
void address_space_copy(const struct address_space *space, struct address_space *copy);
void address_space_deinit(struct address_space *space);
