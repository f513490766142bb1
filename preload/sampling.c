#include "preload/sampling.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "base/hash.h"
#include "preload/runtime.h"

enum {
    DORMANT_STRIDE = 16 << 10, /* A thread looks this often whether a recording has begun, */
    LONGEST_STRIDE = 1 << 20,  /* and this often whether the mean has changed. */
};

__thread uint64_t sampling_countdown;

static __thread struct {
    uint64_t mean;   /* That the distance was drawn with; 0 while dormant. */
    uint64_t beyond; /* The part of the distance that is not in the countdown. */
} drawn;

/* These two spare every target from loading libm. For 0 < x <= 1: */
static double logarithm(double x)
{
    int halvings = 0;
    for (; x < M_SQRT1_2; halvings++)
        x *= 2;
    double z = (x - 1) / (x + 1), square = z * z;
    return 2 * z * (1 + square * (1 / 3.0 + square * (1 / 5.0 + square / 7))) - halvings * M_LN2;
}

/* 1 - exp(-x), for x >= 0. */
static double chance_within(double x)
{
    const double certain = 32, small = 1.0 / 64;
    if (x > certain)
        return 1;
    int halvings = 0;
    for (; x > small; halvings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    for (; halvings; halvings--)
        chance *= 2 - chance;
    return chance;
}

/* The distribution has no memory, so a distance that has not run out may be drawn again at any time. */
static void draw(void)
{
    static __thread uint64_t random;
    sampling_countdown = DORMANT_STRIDE;
    drawn.mean = drawn.beyond = 0;
    if (!recorder_is_sampling())
        return;
    uint64_t now_ns = recorder_now_ns();
    drawn.mean = recorder_mean_distance(now_ns);
    /* Threads and forked processes must not share a sequence. */
    random ^= hash_u64(now_ns ^ (uintptr_t)&random);
    uint64_t distance = (uint64_t)(-logarithm(1 - random_between(&random, 0, 1)) * (double)drawn.mean);
    sampling_countdown = MIN(distance, LONGEST_STRIDE);
    drawn.beyond = distance - sampling_countdown;
}

uint64_t sampling_decide(size_t size)
{
    int code = errno;
    uint64_t countdown_before = sampling_countdown, weight = 0;
    recorder_follow_orders();
    runtime_keep_hooks();
    if (!drawn.mean)
        draw();
    if (drawn.mean && size > sampling_countdown + drawn.beyond)
        weight = (uint64_t)((double)size / chance_within((double)size / (double)drawn.mean) + 0.5);
    draw();
    /* An outer SAMPLED() knows that this allocation has been counted only if the countdown has changed. */
    sampling_countdown += sampling_countdown == countdown_before;
    errno = code;
    return weight;
}

void *sampling_take(void *block, size_t size, enum block_kind kind)
{
    uint64_t weight = sampling_decide(block ? size : 0);
    if (weight)
        recorder_sample(block, size, weight, kind);
    return block;
}
