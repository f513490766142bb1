#include "base/interner.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    BLOCK_SIZE = 32 << 10
};

/* A slot has the hash, so that a lookup reads only the entry that matches. */
struct interner_slot {
    uint32_t number; /* An id plus one, or 0. */
    uint32_t hash;
};

static struct interner_slot *probe(const struct interner *interner, const void *bytes, size_t size, uint32_t hash)
{
    size_t mask = interner->slot_count - 1, index = hash & mask;
    for (; interner->slots[index].number; index = (index + 1) & mask) {
        const struct interned *entry = &interner->entries.items[interner->slots[index].number - 1];
        if (interner->slots[index].hash == hash && entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            break;
    }
    return &interner->slots[index];
}

static void grow_slots(struct interner *interner)
{
    size_t count = interner->slot_count ? interner->slot_count * 2 : 64;
    struct interner_slot *slots = must_zalloc(count * sizeof *slots);
    memory_prefer_huge_pages(slots, count * sizeof *slots);
    for (size_t old = 0; old < interner->slot_count; old++) {
        if (!interner->slots[old].number)
            continue;
        size_t index = interner->slots[old].hash & (count - 1);
        while (slots[index].number)
            index = (index + 1) & (count - 1);
        slots[index] = interner->slots[old];
    }
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = count;
}

static const char *store(struct interner *interner, const void *bytes, size_t size)
{
    size_t padded_size = (size + 8) & ~(size_t)7;
    if (padded_size > interner->free_size) {
        interner->free_size = padded_size > BLOCK_SIZE ? padded_size : BLOCK_SIZE;
        interner->free_space = must_alloc(interner->free_size);
        interner->blocks_size += interner->free_size;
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
    struct interner_slot *slot = probe(interner, bytes, size, hash);
    if (!slot->number) {
        struct interned entry = {store(interner, bytes, size), (uint32_t)size};
        ARRAY_PUSH(&interner->entries, entry);
        *slot = (struct interner_slot){interner_count(interner), hash};
    }
    return slot->number - 1;
}

void interner_prefetch(const struct interner *interner, const void *bytes, size_t size)
{
    if (interner->slots)
        __builtin_prefetch(&interner->slots[(uint32_t)hash_bytes(bytes, size) & (interner->slot_count - 1)]);
}

uint32_t interner_add_text(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *id)
{
    uint32_t slot = interner->slots ? probe(interner, bytes, size, (uint32_t)hash_bytes(bytes, size))->number : 0;
    *id = slot - 1;
    return slot != 0;
}

size_t interner_size(const struct interner *interner)
{
    return interner->blocks_size + interner->entries.capacity * sizeof *interner->entries.items +
           interner->slot_count * sizeof *interner->slots;
}

void interner_deinit(struct interner *interner)
{
    ARRAY_FREE(block, &interner->blocks, free(*block));
    free(interner->entries.items);
    free(interner->slots);
    *interner = (struct interner){0};
}
