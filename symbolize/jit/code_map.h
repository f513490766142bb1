/* Which generated code was where, and from when. Its memory is bounded. All zeros is an empty one. */
#pragma once

#include "base/interner.h"
#include "base/map.h"

enum {
    CODE_MAP_MAX_NAME_LENGTH = 1024,
    CODE_MAP_LEVEL_COUNT = 7,
};

struct code_map {
    struct interner names;
    size_t name_bytes;
    ARRAY(struct code_link) links;
    struct map cells[CODE_MAP_LEVEL_COUNT]; /* From a cell's number to one plus the position of its newest link. */
};

struct generated_code {
    uint64_t start, size;
    uint64_t ts_ns; /* When it was made; 0 if that is not known. */
};

void code_map_deinit(struct code_map *map);

/* Takes out the code. The names that were given out stay valid. */
void code_map_clear(struct code_map *map);

/* It replaces what was added there earlier. Code of no size, or of an absurd one, is left out. */
void code_map_add(struct code_map *map, struct generated_code code, const char *name, size_t name_length);

/* The name of the code that was at the address at that time, or NULL. It lasts as long as the map. */
const char *code_map_find(const struct code_map *map, uint64_t runtime_address, uint64_t ts_ns);
