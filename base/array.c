#include "base/array.h"

#include "base/memory.h"

/* realloc() moves an array this large by remapping pages, so growing in small steps is cheap and wastes less memory. */
#define LARGE_ARRAY_BYTES ((size_t)8 << 20)

void *array_grow(void *items, size_t *capacity, size_t total, size_t item_size)
{
    size_t step = *capacity * item_size >= LARGE_ARRAY_BYTES ? *capacity / 4 : *capacity;
    size_t grown = *capacity ? *capacity + step : 8;
    *capacity = total > grown ? total : grown;
    return must_realloc(items, *capacity, item_size);
}

void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

const void *array_floor(const void *items, size_t count, size_t item_size, uint64_t key)
{
    const char *bytes = items;
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)(bytes + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? bytes + (low - 1) * item_size : NULL;
}

int array_compare_keys(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
