/* Fast hashes for tables, and the random numbers that come from them. Neither is cryptographic. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HASH_GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static inline uint64_t hash_u64(uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)(value ^ 0x5851f42d4c957f2dULL) * HASH_GOLDEN_RATIO;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t hash = size, word;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_u64(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | bytes[size - 1];
    return hash_u64(hash ^ word);
}

/* The next number of the sequence that `state` seeds. */
static inline uint64_t random_next(uint64_t *state)
{
    *state += HASH_GOLDEN_RATIO;
    return hash_u64(hash_u64(*state));
}

/* Uniform in [low, high). */
static inline double random_between(uint64_t *state, double low, double high)
{
    return low + (high - low) * (double)(random_next(state) >> 11) * 0x1p-53;
}
