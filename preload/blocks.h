/* The sampled blocks and mappings that are live. Only blocks_may_have() and blocks_has() may be called without the
 * ring's lock. */
#pragma once

#include "base/hash.h"
#include "preload/next.h"

enum block_kind {
    BLOCK_ALLOCATED,
    BLOCK_MAPPED /* Parts of it can be released. */
};

enum {
    BLOCKS_BUCKET_BITS = 14,
    BLOCKS_BUCKET_COUNT = 1 << BLOCKS_BUCKET_BITS,
    BLOCKS_BUCKET_SIZE = 8,
    BLOCKS_MAX_MAPPINGS = 4096,
    BLOCKS_MAX_COUNT = 1 << 16,
    WIPED_ALIGNMENT = 64 << 10, /* The largest page. */
};

struct sampled_mapping {
    uintptr_t start, end;
    uint32_t key;
};

/* It fills whole pages, so that the kernel can wipe it. */
extern struct blocks {
    _Alignas(WIPED_ALIGNMENT) uint8_t filter[BLOCKS_BUCKET_COUNT]; /* For each bucket, a bit for each block's hash. */
    uintptr_t addresses[BLOCKS_BUCKET_COUNT][BLOCKS_BUCKET_SIZE];
    uint32_t keys[BLOCKS_BUCKET_COUNT][BLOCKS_BUCKET_SIZE];
    size_t mapping_count;
    struct sampled_mapping mappings[BLOCKS_MAX_MAPPINGS];
} blocks __attribute__((visibility("hidden")));

/* The bucket, and then three more bits. */
static inline uint32_t blocks_hash(uintptr_t address)
{
    return (uint32_t)(address * HASH_GOLDEN_RATIO >> (64 - BLOCKS_BUCKET_BITS - 3));
}

/* All that most calls of free() cost. */
static inline bool blocks_may_have(const void *block)
{
    uint32_t hash = blocks_hash((uintptr_t)block);
    unsigned bits = __atomic_load_n(&blocks.filter[hash >> 3], __ATOMIC_RELAXED);
    return bits >> (hash & 7) & 1;
}

bool blocks_has(const void *block);

/* False if there is no room. A key is never 0. */
bool blocks_add(const void *block, size_t size, enum block_kind kind, uint32_t key);

/* Returns its key, or 0 if it was not there. Not for a mapping. */
uint32_t blocks_remove(const void *block);
