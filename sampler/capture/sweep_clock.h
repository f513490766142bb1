/* When to sweep all threads: once in each period, at a random point of it. Where sweeps are too costly for that, some
 * periods are skipped by plan, and the next sweep stands for them too. Time that passes against the plan is a gap, for
 * which no sweep stands. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sweep_clock {
    uint64_t start_ns; /* When period 0 began. Each gap moves it on, so periods are numbered without a break. */
    uint64_t period_ns, random;
    uint32_t samples_per_period;
    uint64_t index;  /* The period of the next regular sweep. */
    uint64_t stride; /* How many periods that sweep stands for. */
    uint64_t due_ns;

    uint64_t serial; /* The number of the sweep that is under way, from 1. */
    uint16_t tick;   /* Counts regular sweeps, each of all processes, round and round from 1. */
    bool is_extra;   /* This sweep is made because a lock is held: no fair sample of time, so it weighs nothing. */
    bool is_single;  /* Each thread is wanted only once. */
};

void sweep_clock_start(struct sweep_clock *clock, uint32_t rate_hz, uint32_t samples_per_period);

/* Moves on after a regular sweep, to the period that `earliest_ns` is in or a later one. */
void sweep_clock_advance(struct sweep_clock *clock, uint64_t earliest_ns);

/* If the next sweep is overdue by a gap, puts it off by that. Returns how many periods the gap has. */
uint64_t sweep_clock_skip_gap(struct sweep_clock *clock, uint64_t now_ns);

/* Makes the next sweep stand for the whole periods that are left before `stop_ns`. False if there are none. */
bool sweep_clock_wind_up(struct sweep_clock *clock, uint64_t stop_ns);

/* Whether the sweep that is under way has no more need of a thread that was last dealt with in sweep `serial`, or 0. */
static inline bool sweep_has_done(const struct sweep_clock *clock, uint64_t serial)
{
    return serial == clock->serial || (clock->is_single && serial);
}

/* What each thread is due in the sweep that is under way. A thread that has not run since its capture gets all of it.
 */
static inline uint32_t sweep_weight(const struct sweep_clock *clock)
{
    return clock->is_extra ? 0 : (uint32_t)clock->stride * clock->samples_per_period;
}

/* What a new capture gets. That is less if the stride is too long for one stack to stand for. */
uint32_t sweep_capture_weight(const struct sweep_clock *clock);
