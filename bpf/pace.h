/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Times two fixed loops in the timer's interrupt, on the CPU where the target runs and at that very moment. The gate
 * compares their times with a stored baseline's, so the work that they do must never change. */
#pragma once

#include "bpf/ring.h"

#define TIMES_4(text) text text text text
#define RUN_LOOP(body, words) \
    asm volatile("r0 = 1\nr1 = 2\nr2 = 3\nr3 = 4\nr4 = 5\nr6 = 7\nr5 = 64\n" \
                 "1:\n" body "r5 += -1\nif r5 != 0 goto 1b\n" \
                 : \
                 : [at] "r"(words) \
                 : "r0", "r1", "r2", "r3", "r4", "r5", "r6", "memory")

/* Each multiplication waits for the last, so only the clock rate matters. */
#define CHAIN_BODY TIMES_4("r0 *= r5\nr0 += r6\nr0 *= r5\nr0 += r6\n")

/* Independent loads, stores and jumps, which slow down as ordinary code does when a sibling thread shares the core. The
 * body is long, so that it does not matter where the kernel's compiler puts it in a cache line. */
#define MIXED_BODY \
    TIMES_4(TIMES_4("r0 = *(u64 *)(%[at] + 0)\nr1 = *(u64 *)(%[at] + 8)\nr2 += r0\n*(u64 *)(%[at] + 16) = r1\n" \
                    "r3 = *(u64 *)(%[at] + 24)\nr4 ^= r3\nif r5 != 0 goto +1\nr6 += 1\n"))

/* Speeds are added up, not times, as the work that the target does between two samples is in proportion to the speed.
 */
static __always_inline void add_speed(__u64 *sum, __u64 lap_ns, __u64 empty_lap_ns)
{
    __sync_fetch_and_add(sum, 1000000000 / (lap_ns - empty_lap_ns));
}

static __always_inline void time_loops(void)
{
    if (!settings.times_loops_one_in || bpf_get_prandom_u32() % settings.times_loops_one_in)
        return;
    __u64 words[4] = {1, 2, 3, 4};
    bpf_ktime_get_ns(); /* Brings the clock's code into the cache. */
    __u64 empty_start_ns = bpf_ktime_get_ns(), chain_start_ns = bpf_ktime_get_ns();
    RUN_LOOP(CHAIN_BODY, words);
    __u64 mixed_start_ns = bpf_ktime_get_ns();
    RUN_LOOP(MIXED_BODY, words);
    __u64 mixed_ns = bpf_ktime_get_ns() - mixed_start_ns, chain_ns = mixed_start_ns - chain_start_ns;
    __u64 empty_ns = chain_start_ns - empty_start_ns;
    /* The clock is too slow or too coarse, or its reading was interrupted. */
    if (2 * empty_ns >= chain_ns || 2 * empty_ns >= mixed_ns)
        return;
    add_speed(&state.loops.chain_hz_sum, chain_ns, empty_ns);
    add_speed(&state.loops.mixed_hz_sum, mixed_ns, empty_ns);
    __sync_fetch_and_add(&state.loops.count, 1);
}
