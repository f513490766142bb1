#include "symbolize/jit/code_map.h"

#include "base/clock.h"

/* A JVM's agent hears of code only once that may be running. */
#define MAX_REPORTING_DELAY_NS NS_PER_S

enum {
    MAX_NAME_BYTES = 64 << 20,
    MAX_LINKS = 2 << 20,
    /* Code is filed under the smallest cells that are as big as it is, so it touches at most two. */
    FIRST_CELL_BITS = 8,
    CELL_BITS_STEP = 4,
};

/* A piece of code, in the list of one cell. Later code has a later link. */
struct code_link {
    uint64_t start, ts_ns;
    uint32_t size;
    uint32_t older; /* One plus the position of the next link in the cell, or 0. */
    const char *name;
};

void code_map_clear(struct code_map *map)
{
    map->links.count = 0;
    for (size_t level = 0; level < CODE_MAP_LEVEL_COUNT; level++)
        map_deinit(&map->cells[level]);
}

void code_map_deinit(struct code_map *map)
{
    code_map_clear(map);
    free(map->links.items);
    interner_deinit(&map->names);
}

static uint64_t cell_of(uint64_t address, size_t level)
{
    return address >> (FIRST_CELL_BITS + CELL_BITS_STEP * level);
}

/* NULL once names have used up their memory. The code then still hides the older code that it replaced. */
static const char *keep_name(struct code_map *map, const char *name, size_t length)
{
    uint32_t id;
    if (!interner_find(&map->names, name, length, &id)) {
        if (map->name_bytes > MAX_NAME_BYTES)
            return NULL;
        map->name_bytes += length + 2 * sizeof(struct interned);
        id = interner_add(&map->names, name, length);
    }
    return interner_get(&map->names, id);
}

void code_map_add(struct code_map *map, struct generated_code code, const char *name, size_t name_length)
{
    if (code.size > UINT32_MAX || code.start + code.size <= code.start || !name_length)
        return;
    if (map->links.count >= MAX_LINKS)
        code_map_clear(map); /* The newest code is the likeliest to run. */

    struct code_link link = {code.start, code.ts_ns, (uint32_t)code.size, .name = keep_name(map, name, name_length)};
    size_t level = 0;
    while (cell_of(code.size - 1, level))
        level++;
    for (uint64_t cell = cell_of(code.start, level); cell <= cell_of(code.start + code.size - 1, level); cell++) {
        link.older = (uint32_t)map_get(&map->cells[level], cell);
        ARRAY_PUSH(&map->links, link);
        map_put(&map->cells[level], cell, map->links.count);
    }
}

const char *code_map_find(const struct code_map *map, uint64_t runtime_address, uint64_t ts_ns)
{
    uint64_t newest = 0, next = 0;
    for (size_t level = 0; level < CODE_MAP_LEVEL_COUNT; level++) {
        for (uint64_t id = map_get(&map->cells[level], cell_of(runtime_address, level)); id > newest;) {
            const struct code_link *link = &map->links.items[id - 1];
            bool is_there = runtime_address - link->start < link->size;
            if (is_there && link->ts_ns <= ts_ns)
                newest = id;
            else if (is_there && link->ts_ns - ts_ns < MAX_REPORTING_DELAY_NS && (!next || id < next))
                next = id;
            id = link->older;
        }
    }
    return newest || next ? map->links.items[(newest ?: next) - 1].name : NULL;
}
