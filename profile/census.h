/* A count of an interpreter's objects, by type and by what keeps them alive; or the change between two such counts. It
 * has names from the program's source, and none of its values. */
#pragma once

#include "profile/profile.h"

#define CENSUS_NO_OWNER "[no owner found]"

struct census_row {
    uint32_t name;      /* A string of the profile. */
    uint32_t full_name; /* Of a type, with its module. It becomes the name if another has the same. */
    int64_t count, bytes;
};

struct census_table {
    ARRAY(struct census_row) rows;
    struct map places; /* By full name. */
};

struct census {
    struct profile profile; /* A stack is an owner, and then the way from it to some objects. */
    struct census_table types, owners;
    ARRAY(int64_t) stack_bytes;
    int sign; /* -1 while the first of two counts is added, and otherwise 1. */
    bool is_change;

    int64_t count, bytes;
    uint64_t changed_count;    /* References that led to nothing, and containers that would not hold still. */
    uint64_t unreadable_count; /* Objects whose contents could not be read. */
    uint64_t resident_bytes;   /* Of the processes, at the last count. */
};

void census_init(struct census *census);
void census_deinit(struct census *census);

/* Each object is added once to a type, and once to a stack, whose root is its owner. */
void census_add_type(struct census *census, const char *name, const char *full_name, uint64_t count, uint64_t bytes);
void census_add_stack(struct census *census, uint32_t stack, uint64_t count, uint64_t bytes);

/* Ranks the rows, largest first, and gives the profile a sample for each stack that has bytes, or gained some. */
void census_finish(struct census *census);
