/* Times single holds of a process's locks, and reports the long ones.
 *
 * Polls show who owns each lock. That a hold is unbroken between them is proved by any of these:
 * - a watchpoint on the owner's word has not fired;
 * - the owner has not run;
 * - every waiter has slept on, although a release would have woken one;
 * - for the GIL, there is a waiter, and the condition that it waits on has not been signalled. */
#pragma once

#include "sampler/capture/followed.h"
#include "sampler/capture/locks/release_watch.h"
#include "sampler/options.h"

struct hold_tracking {
    struct followed_process *process;
    const struct sampling *sampling;
    const struct lock_options *locks;
    struct release_watches *watches; /* Or NULL. */
    event_list *events;
    const struct followed *followed; /* Threads of other processes can wait for a shared lock. */
};

static inline bool holds_are_timed(const struct lock_options *locks)
{
    return locks->lists_holds || locks->times_holds;
}

uint64_t holds_poll_period_ns(const struct sampling *sampling, const struct lock_options *locks);

/* To follow a lock_table_begin_reading() at `read_ns`. Returns whether a hold calls for a sweep now. */
bool holds_poll(const struct hold_tracking *tracking, uint64_t read_ns);

/* The events from `first_event` on are those of a sweep that began at `started_ns`. */
void holds_see_sweep(const struct hold_tracking *tracking, size_t first_event, uint64_t started_ns);

/* An ownerless lock has changed hands. */
void holds_see_change(const struct hold_tracking *tracking, struct watched_lock *lock, const struct event *change);

/* Reports the holds that are still open, and forgets them. */
void holds_stop(const struct hold_tracking *tracking);
