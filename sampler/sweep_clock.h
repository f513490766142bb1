/* When to sweep all threads: once in each period, at a random point of it. A thread's sample weighs as many periods as
 * have passed since its last one, so its samples add up to the time that has elapsed. */
#pragma once

#include "base/clock.h"
#include "base/hash.h"

struct sweep_clock {
    uint64_t start_ns, period_ns, random;
    uint64_t first_index; /* Of the first period since the clock was last started. Never 0. */
    uint64_t index;       /* Of the period that the next sweep is for. */
    uint64_t due_ns;
};

static inline void sweep_clock_draw(struct sweep_clock *clock)
{
    double periods = (double)(clock->index - clock->first_index) + random_between(&clock->random, 0, 1);
    clock->due_ns = clock->start_ns + (uint64_t)(periods * (double)clock->period_ns);
}

static inline void sweep_clock_start(struct sweep_clock *clock, uint32_t rate_hz)
{
    clock->random = clock->start_ns = clock_now_ns();
    clock->period_ns = NS_PER_S / rate_hz;
    clock->first_index = ++clock->index;
    sweep_clock_draw(clock);
}

/* Moves on after a sweep. Returns how many periods it skipped because they are over. */
static inline uint64_t sweep_clock_advance(struct sweep_clock *clock)
{
    uint64_t next = clock->index + 1,
             current = clock->first_index + (clock_now_ns() - clock->start_ns) / clock->period_ns;
    clock->index = current > next ? current : next;
    sweep_clock_draw(clock);
    return clock->index - next;
}

/* The weight of a thread in this sweep. `swept_index` is the period of its last sample, or 0. */
static inline uint32_t sweep_clock_weight(const struct sweep_clock *clock, uint64_t swept_index)
{
    return swept_index < clock->first_index ? 1 : (uint32_t)(clock->index - swept_index);
}
