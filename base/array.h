/* A growable array of any type. All zeros is an empty one; free(array.items) or AUTO_FREE releases it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

/* Of addresses in a target, which pass from one layer to another. */
typedef ARRAY(uint64_t) address_list;

/* Makes room for `total` items. Items past the count are not initialised. Pointers into the array go stale. */
#define ARRAY_RESERVE(array, total) \
    ((total) > (array)->capacity \
         ? (void)((array)->items = array_grow((array)->items, &(array)->capacity, (total), sizeof *(array)->items)) \
         : (void)0)

/* Appends one item. The item's expression must not change the array. */
#define ARRAY_PUSH(array, ...) \
    do { \
        ARRAY_RESERVE(array, (array)->count + 1); \
        (array)->items[(array)->count] = (__VA_ARGS__); \
        (array)->count++; \
    } while (0)

/* Declares `item` as a pointer to each item in turn. */
#define ARRAY_EACH(item, array) \
    for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; item++)

/* Appends `length` items of the array's type, which are not in it. */
#define ARRAY_EXTEND(array, first, length) \
    do { \
        size_t added_count = (length); \
        ARRAY_RESERVE(array, (array)->count + added_count); \
        if (added_count) \
            memcpy((array)->items + (array)->count, first, added_count * sizeof *(array)->items); \
        (array)->count += added_count; \
    } while (0)

/* Appends every item of another array. */
#define ARRAY_APPEND(array, other) ARRAY_EXTEND(array, (other)->items, (other)->count)

/* The first item for which `condition` is true, or NULL. In the condition, `item` points to the item. */
#define ARRAY_FIND(item, array, condition) \
    ({ \
        __typeof__(*(array)->items) *found_##item = NULL; \
        ARRAY_EACH(item, array) \
            if (condition) { \
                found_##item = item; \
                break; \
            } \
        found_##item; \
    })

#define ARRAY_ANY(item, array, condition) (ARRAY_FIND(item, array, condition) != NULL)

/* Whether an array of numbers or pointers has that one. */
#define ARRAY_HAS(array, value) ARRAY_ANY(compared, array, *compared == (value))

/* Adds up `value`, in which `item` points to each item in turn. The sum of a condition is a count. */
#define ARRAY_SUM(type, item, array, value) \
    ({ \
        type sum_##item = 0; \
        ARRAY_EACH(item, array) \
            sum_##item += (value); \
        sum_##item; \
    })

/* Keeps, in their order, the items for which `condition` is true, and evaluates `drop` for each of the others. In
 * both, `item` points to the item. */
#define ARRAY_SIFT(item, array, condition, drop) \
    do { \
        size_t kept_count = 0; \
        ARRAY_EACH(item, array) \
            if (condition) \
                (array)->items[kept_count++] = *item; \
            else \
                (drop); \
        (array)->count = kept_count; \
    } while (0)

#define ARRAY_KEEP(item, array, condition) ARRAY_SIFT(item, array, condition, (void)0)

/* Evaluates `release` with `item` pointing to each item, frees the array and leaves it empty. */
#define ARRAY_FREE(item, array, release) \
    do { \
        ARRAY_EACH(item, array) \
            (release); \
        free((array)->items); \
        *(array) = (__typeof__(*(array))){0}; \
    } while (0)

#define ARRAY_SORT(array, compare) array_sort((array)->items, (array)->count, sizeof *(array)->items, compare)

/* In an array sorted by a uint64_t that is each item's first member: the last item whose key is at most `key`. */
#define ARRAY_FLOOR(array, key) \
    ((__typeof__((array)->items))array_floor((array)->items, (array)->count, sizeof *(array)->items, key))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

__attribute__((returns_nonnull)) void *array_grow(void *items, size_t *capacity, size_t total, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));
const void *array_floor(const void *items, size_t count, size_t item_size, uint64_t key);

/* Orders items by the uint64_t that is their first member. */
int array_compare_keys(const void *a, const void *b);
