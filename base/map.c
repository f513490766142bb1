#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

static size_t home_of(const struct map *map, uint64_t key)
{
    return hash_u64(key) & (map->capacity - 1);
}

/* The entry that has the key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static void grow(struct map *map)
{
    struct map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    grown.entries = must_zalloc(grown.capacity * sizeof *grown.entries);
    memory_prefer_huge_pages(grown.entries, grown.capacity * sizeof *grown.entries);
    MAP_EACH(entry, map) {
        *probe(&grown, entry->key) = *entry;
    }
    free(map->entries);
    *map = grown;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? probe(map, key)->value : 0;
}

void *map_get_pointer(const struct map *map, uint64_t key)
{
    return map->count ? probe(map, key)->pointer : NULL;
}

void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->entries[home_of(map, key)]);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count * 8 >= map->capacity * 5)
        grow(map);
    struct map_entry *entry = probe(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){.key = key, .value = value};
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
    map_put(map, key, (uintptr_t)pointer);
}

void map_increase(struct map *map, uint64_t key, uint64_t amount)
{
    if (amount)
        map_put(map, key, map_get(map, key) + amount);
}

bool map_add(struct map *map, uint64_t key)
{
    size_t count = map->count;
    map_put(map, key, true);
    return map->count > count;
}

void *map_get_or_zalloc(struct map *map, uint64_t key, size_t size)
{
    void *pointer = map_get_pointer(map, key);
    if (!pointer)
        map_put_pointer(map, key, pointer = must_zalloc(size));
    return pointer;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    /* Entries that were pushed past the gap move back into it, so that no probe ends early. */
    size_t mask = map->capacity - 1, gap = (size_t)(probe(map, key) - map->entries);
    for (size_t index = (gap + 1) & mask; map->entries[index].value; index = (index + 1) & mask) {
        size_t pushed_by = (index - home_of(map, map->entries[index].key)) & mask;
        if (pushed_by >= ((index - gap) & mask)) {
            map->entries[gap] = map->entries[index];
            gap = index;
        }
    }
    map->entries[gap].value = 0;
    map->count--;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
    for (size_t index = entry ? (size_t)(entry - map->entries) + 1 : 0; index < map->capacity; index++)
        if (map->entries[index].value)
            return &map->entries[index];
    return NULL;
}
