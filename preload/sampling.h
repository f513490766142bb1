/* Chooses which allocations are sampled. Each thread counts down the bytes to its next sample, a distance that is drawn
 * from an exponential distribution. A sample is weighed by its chance of being taken, so the estimate is unbiased even
 * though the mean distance changes with the pace of allocation. */
#pragma once

#include "preload/blocks.h"
#include "preload/recorder.h"

/* How many bytes this thread may allocate before sampling_take() must be called. Each allocation changes it. */
extern __thread uint64_t sampling_countdown;

/* For an allocation that the countdown does not cover: how many bytes it is to stand for, or 0 if it is not sampled. */
uint64_t sampling_decide(size_t size);

/* The same for one that has been made, or has failed, and samples it. Returns `block`. */
void *sampling_take(void *block, size_t size, enum block_kind kind);

/* If the allocation will not be sampled, counts it and returns true. */
static inline bool sampling_passes(size_t size)
{
    uint64_t left = sampling_countdown;
    if (!LIKELY(left > size))
        return false;
    sampling_countdown = left - size;
    return true;
}

static inline void *sampling_count(void *block, size_t size)
{
    return sampling_passes(size) ? block : sampling_take(block, size, BLOCK_ALLOCATED);
}

/* The value of `call`, an allocator's. It is counted unless that allocator got it from one that counts. */
#define SAMPLED(call, size) \
    ({ \
        uint64_t countdown_before = sampling_countdown; \
        void *allocated = (call); \
        __asm__ volatile("" ::: "memory"); \
        sampling_countdown == countdown_before ? sampling_count(allocated, size) : allocated; \
    })

/* Must come before the block is freed, as another thread may get its address at once. */
static inline void sampling_forget(void *block)
{
    if (!LIKELY(!blocks_may_have(block)))
        recorder_free(block);
}

/* SAMPLED() for a `call` that resizes the block. To the profile, that frees one block and allocates another. */
#define SAMPLED_RESIZE(call, block, size) \
    ({ \
        uint32_t detached = blocks_may_have(block) ? recorder_detach(block) : 0; \
        SAMPLED(({ \
                    void *resized = (call); \
                    if (detached) \
                        recorder_settle(detached, resized || !(size) ? NULL : (block)); \
                    resized; \
                }), \
                size); \
    })
