/* When to sweep all threads: once in each period, at a random point of it. A thread's sample weighs as many periods as
 * have passed since its last one, so its samples add up to the time that has elapsed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

struct sweep_clock {
    uint64_t start_ns, period_ns, random;
    uint32_t periods_per_sweep;
    uint64_t
        first_index; /* Of the first sweep since the clock was last started. The one before it is no thread's yet. */
    uint64_t index;  /* Of the next regular sweep. */
    uint64_t due_ns;

    uint64_t serial; /* Of the sweep that is under way. */
    bool is_extra;   /* It was made because a lock is held, so it is no fair sample of time, and weighs nothing. */
    bool is_single;  /* Each thread is wanted only once. */
};

/* When a thread was last swept. All zeros is never. */
struct sweep_mark {
    uint64_t index, serial;
};

void sweep_clock_start(struct sweep_clock *clock, uint32_t rate_hz, uint32_t periods_per_sweep);

/* Moves on after a regular sweep, to the period that `earliest_ns` is in or a later one. Returns how many it skipped.
 */
uint64_t sweep_clock_advance(struct sweep_clock *clock, uint64_t earliest_ns);

/* The last regular sweep whose period is over. */
uint64_t sweep_clock_last_past(const struct sweep_clock *clock);

/* Whether the sweep that is under way has no more need of the thread. */
static inline bool sweep_has_done(const struct sweep_clock *clock, const struct sweep_mark *mark)
{
    return mark->serial == clock->serial || (!clock->is_extra && mark->index >= clock->index) ||
           (clock->is_single && mark->serial);
}

static inline uint32_t sweep_weight(const struct sweep_clock *clock, const struct sweep_mark *mark)
{
    uint64_t sweeps = mark->index + 1 < clock->first_index ? 1 : clock->index - MIN(mark->index, clock->index);
    return clock->is_extra ? 0 : (uint32_t)sweeps * clock->periods_per_sweep;
}

/* A thread counts from the first sweep that sees it, even if only a later one gets it. */
static inline void sweep_mark_seen(const struct sweep_clock *clock, struct sweep_mark *mark)
{
    if (mark->index + 1 < clock->first_index)
        mark->index = clock->index - 1;
}

static inline void sweep_mark_done(const struct sweep_clock *clock, struct sweep_mark *mark)
{
    *mark = (struct sweep_mark){clock->is_extra ? mark->index : clock->index, clock->serial};
}
