/* What is known of a lock's present hold, and the bounds on its length that follow. */
#pragma once

#include "sampler/event.h"

struct time_range {
    uint64_t from_ns, until_ns;
};

struct hold_waiter {
    pid_t pid, tid;
    struct time_range waited;
};

/* Seeing one owner at every poll does not make one hold: it may have let go in between. So besides when the owner was
 * seen, this keeps the time for which there is proof that it did not. */
struct hold_state {
    pid_t owner;            /* 0 while the lock is free. */
    pid_t last_seen_owner;  /* At the latest poll, which may be the one that found the hold over. */
    uint64_t generation;    /* See `struct lock_reading`. */
    uint64_t earliest_ns;   /* The hold had not begun by then. 0 if it had begun when we first looked. */
    struct time_range seen; /* From the first poll that showed this owner to the last. */
    struct time_range proof, longest_proof; /* The latest and the longest stretch that is proved to be unbroken. */
    ARRAY(struct hold_waiter) waiters;
    struct map waiter_places; /* From a tid to its index in `waiters`, plus one. */
    uint64_t contended_ns;    /* When a waiter was first known to be asleep, or 0. */

    struct release_watch *watch;       /* Or NULL. */
    uint64_t watched_ns;               /* When `watch` was armed. */
    uint64_t confirmed_ns;             /* When a sweep last showed the owner to have its claim. */
    uint64_t swept_ns, sweep_ended_ns; /* When the last sweep of the process began and ended. */
    uint64_t waiters_swept_ns;         /* Earlier than `swept_ns`, if some waiters are in other processes. */
    uint64_t sweep_due_ns, capture_due_ns, report_due_ns;
    size_t sleeping_waiter_count; /* At the last sweep; 0 if any waiter had been woken. */
};

/* Forgets the last hold. */
void hold_begin(struct hold_state *hold, pid_t owner, uint64_t generation, uint64_t earliest_ns, uint64_t seen_ns);

/* Notes that the lock was not released between those instants. */
void hold_prove(struct hold_state *hold, uint64_t from_ns, uint64_t until_ns);

void hold_add_waiter(struct hold_state *hold, pid_t pid, pid_t tid, uint64_t since_ns, uint64_t now_ns);

/* Fills in the times and the waiters. `ended_by_ns` is when the hold was known to be over, or 0. Time at either end
 * that is seen but not proved counts as duration if it is at most `max_unproved_ns`, and always counts as error. */
void hold_measure(const struct hold_state *hold, uint64_t ended_by_ns, uint64_t max_unproved_ns,
                  struct hold_report *report);
