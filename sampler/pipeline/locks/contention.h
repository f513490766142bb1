/* The time for which a lock has had waiters since it was last seen to be released. Whoever releases it next is taken
 * to have held it meanwhile, as an earlier release would have woken one of them. */
#pragma once

#include "sampler/pipeline/locks/thread_history.h"

/* Ticks at which a thread slept on the lock, and none had been woken. */
struct tick_range {
    uint64_t first, last;
    uint64_t asleep_ns; /* When a sleeper was seen at the first. */
};

struct contender {
    pid_t pid, tid;
    uint64_t since_ns, seen_ns;
    uint64_t seen_tick;
};

struct contention {
    uint64_t serial; /* See `struct known_lock`. */
    uint32_t lock;
    uint64_t released_ns;  /* The last release, or 0 if the lock has been without waiters since. */
    uint64_t ignored_tick; /* One that is accounted for already. */
    uint64_t seen_ns;      /* When it last had a waiter. */
    uint64_t seen_tick;

    /* Of the present tick. */
    uint64_t asleep_ns;
    bool has_woken_waiter;

    /* Since the last release. */
    ARRAY(struct tick_range) ranges;
    bool is_interrupted; /* The next tick starts a new range. */
    uint64_t since_ns;   /* The start of the first range, which may have been forgotten; or 0. */
    uint64_t weight;     /* Of all the ranges, forgotten ones too. */
    uint64_t counted_ns; /* What has been added to the lock's held time for them. */
    uint64_t report_due_ns;
    pid_t owner_pid; /* The process that the kernel last named as a file lock's owner, or 0. */
    ARRAY(struct contender) waiters;
    struct map waiter_places; /* From a tid to its index in `waiters`, plus one. */
};

void contention_free(struct contention *contention);

/* Forgets all that has happened since the last release. */
void contention_restart(struct contention *contention);

/* For a waiter's sample of the present tick. */
void contention_add_waiter(struct contention *contention, const struct thread_history *history, pid_t pid, pid_t tid,
                           const struct sample *sample);

enum tick_verdict {
    TICK_FREE, /* It had no waiter, or the tick has been judged before. */
    TICK_HELD,
    TICK_HANDING_OVER,
};

/* Ends the present tick. */
enum tick_verdict contention_end_tick(struct contention *contention, const struct thread_history *history);

/* What a thread that releases the lock was doing at one of the contention's ticks. */
struct held_moment {
    uint64_t tick;
    const struct thread_activity *activity;
};

/* How a contention's weight divides, once its releaser is known. */
struct blame {
    ARRAY(struct held_moment) moments; /* In order. The caller frees the items. */
    size_t first_of_hold;              /* From this moment on, they are of the hold that the release ends. */
    uint64_t held_weight, handing_over_weight, forgotten_weight, unsampled_weight;
    uint64_t earliest_ns; /* The hold had not begun by then; or 0. */
    uint64_t proved_ns;   /* It had begun by then; 0 if no tick shows it. */
};

/* `past` is the releaser's, or NULL. */
struct blame contention_blame(const struct contention *contention, const struct thread_history *history,
                              const struct thread_past *past);

/* Fills in the times and the waiters of a hold that went on until `end_ns`. The caller frees the waiters. */
void contention_measure(const struct contention *contention, const struct thread_history *history, uint64_t earliest_ns,
                        uint64_t proved_ns, uint64_t end_ns, struct hold_report *report);
