#include "symbolize/names/range_index.h"

#include <stdlib.h>

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value)
{
    if (start >= end)
        return;
    struct range *ranges = index->ranges.items;
    size_t count = index->ranges.count;
    if (count && ranges[count - 1].value == value && ranges[count - 1].end == start)
        ranges[count - 1].end = end;
    else
        ARRAY_PUSH(&index->ranges, (struct range){.start = start, .end = end, .value = value});
}

static int compare_outermost_first(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->value, b->value);
}

void range_index_sort(struct range_index *index)
{
    ARRAY_SORT(&index->ranges, compare_outermost_first);
    struct range *ranges = index->ranges.items;
    for (uint32_t i = 0; i < index->ranges.count; i++) {
        uint32_t earlier = i;
        while (earlier && ranges[earlier - 1].end <= ranges[i].end)
            earlier = ranges[earlier - 1].outlasted_by;
        ranges[i].outlasted_by = earlier;
    }
}

const struct range *range_index_find(const struct range_index *index, uint64_t address)
{
    const struct range *range = ARRAY_FLOOR(&index->ranges, address);
    while (range && range->end <= address)
        range = range->outlasted_by ? &index->ranges.items[range->outlasted_by - 1] : NULL;
    return range;
}

void range_index_deinit(struct range_index *index)
{
    free(index->ranges.items);
    *index = (struct range_index){0};
}
