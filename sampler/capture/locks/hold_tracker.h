/* Times single holds of a process's locks, and reports the long ones.
 *
 * Polls show who owns each lock. That a hold is unbroken between them is proved by any of these:
 * - a watchpoint on the owner's word has not fired;
 * - the owner has not run;
 * - every waiter has slept on, although a release would have woken one;
 * - for the GIL, a waiter has gone to sleep, and the condition that it waits on has not been signalled;
 * - for an event loop, no other callback has begun. */
#pragma once

#include "sampler/capture/followed.h"
#include "sampler/capture/locks/release_watch.h"
#include "sampler/host.h"
#include "sampler/options.h"

/* How the tracker reads locks and watches for their release. A test hands in scripted ones. Each member does what the
 * function of that name does. The states of threads come in the events of sweeps, and the time from the host. */
struct hold_instruments {
    __typeof__(lock_table_begin_reading) *lock_table_begin_reading;
    __typeof__(lock_table_read) *lock_table_read;
    __typeof__(release_watch_arm) *release_watch_arm;
    __typeof__(release_watch_take_hit) *release_watch_take_hit;
    __typeof__(release_watch_close) *release_watch_close;
};

extern const struct hold_instruments real_hold_instruments;

struct hold_tracking {
    struct followed_process *process;
    const struct sampling *sampling;
    const struct lock_options *locks;
    const struct host *host;
    const struct hold_instruments *instruments;
    struct release_watches *watches; /* Or NULL. */
    event_list *events;
    const struct followed *followed; /* Threads of other processes can wait for a shared lock. */
};

static inline bool holds_are_timed(const struct lock_options *locks)
{
    return locks->lists_holds || locks->times_holds;
}

uint64_t holds_poll_period_ns(const struct sampling *sampling, const struct lock_options *locks);

/* Looks at each lock. Call it after a lock_table_begin_reading() that began at `read_ns`. Returns whether a hold calls
 * for a sweep now. */
bool holds_poll(const struct hold_tracking *tracking, uint64_t read_ns);

/* The events from `first_event` on are those of a sweep that began at `started_ns`. */
void holds_see_sweep(const struct hold_tracking *tracking, size_t first_event, uint64_t started_ns);

/* Takes the EVENT_LOCK_CHANGE of a lock with HOLDER_WRITES, which gives a hold its exact ends. */
void holds_see_change(const struct hold_tracking *tracking, struct watched_lock *lock, const struct event *change);

/* Reports the holds that are still open, and forgets them. */
void holds_stop(const struct hold_tracking *tracking);
