#include "base/interner.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    BLOCK_SIZE = 32 << 10
};

static uint32_t *probe(const struct interner *interner, const void *bytes, size_t size, uint32_t hash)
{
    size_t mask = interner->slot_count - 1, index = hash & mask;
    for (; interner->slots[index]; index = (index + 1) & mask) {
        const struct interned *entry = &interner->entries.items[interner->slots[index] - 1];
        if (entry->hash == hash && entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            break;
    }
    return &interner->slots[index];
}

static void grow_slots(struct interner *interner)
{
    free(interner->slots);
    interner->slot_count = interner->slot_count ? interner->slot_count * 2 : 64;
    interner->slots = must_zalloc(interner->slot_count * sizeof *interner->slots);
    for (uint32_t id = 0; id < interner->entries.count; id++) {
        const struct interned *entry = &interner->entries.items[id];
        *probe(interner, entry->bytes, entry->size, entry->hash) = id + 1;
    }
}

static const char *store(struct interner *interner, const void *bytes, size_t size)
{
    size_t padded_size = (size + 8) & ~(size_t)7;
    if (padded_size > interner->free_size) {
        interner->free_size = padded_size > BLOCK_SIZE ? padded_size : BLOCK_SIZE;
        interner->free_space = must_alloc(interner->free_size);
        ARRAY_PUSH(&interner->blocks, interner->free_space);
    }
    char *copy = memcpy(interner->free_space, bytes, size);
    copy[size] = '\0';
    interner->free_space += padded_size;
    interner->free_size -= padded_size;
    return copy;
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size)
{
    if (interner->entries.count * 2 >= interner->slot_count)
        grow_slots(interner);
    uint32_t hash = (uint32_t)hash_bytes(bytes, size);
    uint32_t *slot = probe(interner, bytes, size, hash);
    if (!*slot) {
        struct interned entry = {store(interner, bytes, size), (uint32_t)size, hash};
        ARRAY_PUSH(&interner->entries, entry);
        *slot = interner_count(interner);
    }
    return *slot - 1;
}

uint32_t interner_add_text(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *id)
{
    uint32_t slot = interner->slots ? *probe(interner, bytes, size, (uint32_t)hash_bytes(bytes, size)) : 0;
    *id = slot - 1;
    return slot != 0;
}

void interner_deinit(struct interner *interner)
{
    ARRAY_EACH(block, &interner->blocks) {
        free(*block);
    }
    free(interner->blocks.items);
    free(interner->entries.items);
    free(interner->slots);
    *interner = (struct interner){0};
}
