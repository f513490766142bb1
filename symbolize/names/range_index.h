/* Finds the innermost of many address ranges, which may nest or overlap. All zeros is an empty index. */
#pragma once

#include "base/array.h"

struct range {
    uint64_t start, end;
    uint32_t value;
    uint32_t outlasted_by; /* One plus the position of the nearest earlier range that ends later, or 0. */
};

struct range_index {
    ARRAY(struct range) ranges;
};

/* Ignores an empty range, and joins one that continues the last with the same value. */
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value);

/* Must come between adding and finding. */
void range_index_sort(struct range_index *index);

/* Of the ranges that cover `address`: the last to start, then the shortest, then the highest value. Or NULL. */
const struct range *range_index_find(const struct range_index *index, uint64_t address);

void range_index_deinit(struct range_index *index);
