/* A hash map from any 64-bit key to a non-zero 64-bit value or a pointer. All zeros is an empty map. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

struct map_entry {
    uint64_t key;
    union {
        uint64_t value; /* 0 marks a free entry. */
        void *pointer;
    };
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* These give 0 or NULL for a key that is absent. */
uint64_t map_get(const struct map *map, uint64_t key);
void *map_get_pointer(const struct map *map, uint64_t key);

/* Starts to fetch from memory what a lookup of the key will need. */
void map_prefetch(const struct map *map, uint64_t key);

/* These add the key or replace its value, which must not be 0 or NULL. */
void map_put(struct map *map, uint64_t key, uint64_t value);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);

/* For a map that is a set: adds the key, and returns whether it is new. */
bool map_add(struct map *map, uint64_t key);

/* For a map of sums. An amount of 0 adds no key. */
void map_increase(struct map *map, uint64_t key, uint64_t amount);

/* The key's pointer. If the key is absent, it is added with `size` bytes of zeros, which the caller must free. */
void *map_get_or_zalloc(struct map *map, uint64_t key, size_t size);

/* For a map that is a cache: the key's value. If the key is absent, `make` is evaluated and becomes its value. */
#define MAP_GET_OR_PUT(map, key, make) \
    ({ \
        uint64_t cached_key = (key), cached = map_get(map, cached_key); \
        if (!cached) \
            map_put(map, cached_key, cached = (make)); \
        cached; \
    })

/* For a map from keys to places in an array, counted from 1: a pointer to the key's item. If the key is absent, the
 * last argument is evaluated and appended. */
#define MAP_ITEM(map, key, array, ...) \
    ({ \
        uint64_t item_place = MAP_GET_OR_PUT(map, key, ({ \
                                                 ARRAY_PUSH(array, __VA_ARGS__); \
                                                 (array)->count; \
                                             })); \
        &(array)->items[item_place - 1]; \
    })

void map_remove(struct map *map, uint64_t key);

/* Leaves an empty map that can be used again. */
void map_deinit(struct map *map);

/* The entry after `entry`, the first one for NULL, or NULL at the end. The map must not change in between. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

#define MAP_EACH(entry, map) for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

/* For a map that owns its pointers: calls `release` on each, and leaves the map empty. */
#define MAP_FREE(map, release) \
    do { \
        MAP_EACH(freed, map) \
            release(freed->pointer); \
        map_deinit(map); \
    } while (0)

/* Likewise, but only for the entries for which `condition` is false. In the condition, `entry` points to the entry. */
#define MAP_KEEP(entry, map, condition, release) \
    do { \
        ARRAY(struct map_entry) dropped = {0}; \
        MAP_EACH(entry, map) \
            if (!(condition)) \
                ARRAY_PUSH(&dropped, *entry); \
        ARRAY_FREE(entry, &dropped, (map_remove(map, entry->key), release(entry->pointer))); \
    } while (0)

static inline uint64_t map_key_of_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
