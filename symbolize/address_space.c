#include "symbolize/address_space.h"

#include <stdlib.h>
#include <string.h>

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;
    if (mapping->module && mapping->module->jit != JIT_UNKNOWN)
        space->jit = mapping->module->jit;
    const struct mapping *old = space->mappings.items, *floor = ARRAY_FLOOR(&space->mappings, mapping->start);
    size_t first = floor ? (size_t)(floor - old) + (floor->end <= mapping->start) : 0, past = first;
    while (past < space->mappings.count && old[past].start < mapping->end)
        past++;

    /* The mappings from `first` to before `past` give way to the new one, except for their ends that stick out. */
    struct mapping pieces[3];
    size_t count = 0;
    if (first < past && old[first].start < mapping->start) {
        pieces[count] = old[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (first < past && old[past - 1].end > mapping->end) {
        pieces[count] = old[past - 1];
        pieces[count++].start = mapping->end;
    }

    size_t following = space->mappings.count - past;
    ARRAY_RESERVE(&space->mappings, first + count + following);
    memmove(space->mappings.items + first + count, space->mappings.items + past, following * sizeof *pieces);
    memcpy(space->mappings.items + first, pieces, count * sizeof *pieces);
    space->mappings.count = first + count + following;
}

void address_space_prune(struct address_space *space, const struct code_listing *listing)
{
    size_t kept = 0;
    ARRAY_EACH(mapping, &space->mappings) {
        const struct listed_code *range = ARRAY_FLOOR(&listing->ranges, mapping->end - 1);
        if (mapping->mapped_ns >= listing->read_ns || (range && range->end > mapping->start))
            space->mappings.items[kept++] = *mapping;
    }
    space->mappings.count = kept;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_address)
{
    const struct mapping *mapping = ARRAY_FLOOR(&space->mappings, runtime_address);
    return mapping && runtime_address < mapping->end ? mapping : NULL;
}

void address_space_copy(const struct address_space *space, struct address_space *copy)
{
    copy->jit = space->jit;
    copy->keeps_frame_pointers = space->keeps_frame_pointers;
    copy->interpreter = space->interpreter;
    copy->mappings.count = 0;
    ARRAY_APPEND(&copy->mappings, &space->mappings);
}

void address_space_deinit(struct address_space *space)
{
    code_namers_deinit(&space->namers);
    free(space->mappings.items);
    *space = (struct address_space){0};
}
