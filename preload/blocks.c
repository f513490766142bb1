#include "preload/blocks.h"

struct blocks blocks;

static int find_slot(uint32_t bucket, uintptr_t address)
{
    for (int slot = 0; slot < BLOCKS_BUCKET_SIZE; slot++)
        if (__atomic_load_n(&blocks.addresses[bucket][slot], __ATOMIC_RELAXED) == address)
            return slot;
    return -1;
}

static void set_slot(uint32_t bucket, int slot, uintptr_t address)
{
    __atomic_store_n(&blocks.addresses[bucket][slot], address, __ATOMIC_RELAXED);
    unsigned bits = 0;
    for (int i = 0; i < BLOCKS_BUCKET_SIZE; i++)
        if (blocks.addresses[bucket][i])
            bits |= 1U << (blocks_hash(blocks.addresses[bucket][i]) & 7);
    __atomic_store_n(&blocks.filter[bucket], (uint8_t)bits, __ATOMIC_RELAXED);
}

bool blocks_has(const void *block)
{
    return block && find_slot(blocks_hash((uintptr_t)block) >> 3, (uintptr_t)block) >= 0;
}

bool blocks_add(const void *block, size_t size, enum block_kind kind, uint32_t key)
{
    uintptr_t address = (uintptr_t)block;
    if (kind == BLOCK_MAPPED) {
        if (blocks.mapping_count == BLOCKS_MAX_MAPPINGS)
            return false;
        blocks.mappings[blocks.mapping_count++] = (struct sampled_mapping){address, address + size, key};
        return true;
    }
    uint32_t bucket = blocks_hash(address) >> 3;
    int slot = find_slot(bucket, 0);
    if (slot < 0)
        return false;
    blocks.keys[bucket][slot] = key;
    set_slot(bucket, slot, address);
    return true;
}

uint32_t blocks_remove(const void *block)
{
    uint32_t bucket = blocks_hash((uintptr_t)block) >> 3;
    int slot = find_slot(bucket, (uintptr_t)block);
    if (slot < 0)
        return 0;
    set_slot(bucket, slot, 0);
    return blocks.keys[bucket][slot];
}
