#include "sampler/runtimes/python/heap/address_set.h"

#include "base/memory.h"

enum {
    GRAIN = sizeof(uint64_t),
    CHUNK_BITS = 2048,
    CHUNK_SPAN = CHUNK_BITS * GRAIN
};

bool address_set_has(const struct address_set *set, uint64_t address)
{
    const uint64_t *words = map_get_pointer(&set->chunks, address / CHUNK_SPAN), bit = address % CHUNK_SPAN / GRAIN;
    return words && words[bit / 64] >> bit % 64 & 1;
}

void address_set_add(struct address_set *set, uint64_t address)
{
    uint64_t *words = map_get_or_zalloc(&set->chunks, address / CHUNK_SPAN, CHUNK_BITS / 8);
    uint64_t bit = address % CHUNK_SPAN / GRAIN;
    words[bit / 64] |= UINT64_C(1) << bit % 64;
}

void address_set_each(const struct address_set *set, void (*visit)(void *context, uint64_t address), void *context)
{
    AUTO_FREE ARRAY(struct map_entry) chunks = {0};
    MAP_EACH(entry, &set->chunks) {
        ARRAY_PUSH(&chunks, *entry);
    }
    ARRAY_SORT(&chunks, array_compare_keys);
    ARRAY_EACH(chunk, &chunks) {
        const uint64_t *words = chunk->pointer;
        for (uint64_t i = 0; i < CHUNK_BITS / 64; i++)
            for (uint64_t bits = words[i]; bits; bits &= bits - 1)
                visit(context, chunk->key * CHUNK_SPAN + (i * 64 + (uint64_t)__builtin_ctzll(bits)) * GRAIN);
    }
}

void address_set_deinit(struct address_set *set)
{
    MAP_FREE(&set->chunks, free);
}
