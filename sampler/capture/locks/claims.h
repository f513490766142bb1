/* Keeps track of who holds each lock with HOLDER_GUARD. The lock itself shows whether it is held, but mostly not by
 * whom: a thread claims it by having its guard in a capture, and the claim stands until that thread is captured without
 * it, another claims it, or the lock is seen free. */
#pragma once

#include "sampler/event.h"

struct lock_reading;
struct lock_table;
struct watched_lock;

struct lock_claim {
    pid_t tid;             /* Or 0. */
    uint64_t confirmed_ns; /* When `tid` was last known to be right, even if it is 0. */
    pid_t waiter_tid;      /* A thread whose last capture had it waiting for the lock, or 0. */
    uint64_t used_ns;      /* When a capture last showed a holder or a waiter. */

    /* While polls find the lock held and unclaimed: since when, and when a sweep should next look for the holder. */
    uint64_t unclaimed_ns, search_due_ns;
    bool is_searched_for;   /* The next sweep is to capture the threads that run, too. */
    bool is_unclaimed_long; /* That has been reported. */

    /* Captures of a holder since the last sweep ended. Under ptrace, some belong to the sweep before. */
    unsigned capture_count;
    /* Regular sweeps that found it held but had no such capture, and the other way round. Short holds cause as many of
     * each. */
    unsigned unclaimed_count, overclaimed_count;
    unsigned repeated_count; /* Those of the first sort that came straight after another. */
    bool was_unclaimed;
};

/* Whether captures need their guards. */
bool claims_are_wanted(const struct lock_table *table);

/* Adds to the capture of a thread that stands still which of the wanted locks it holds. To follow a
 * lock_table_begin_reading(). */
void claims_read_thread(struct lock_table *table, const struct runtime_instance *runtime, struct event *event);

/* The same for a thread that has run on since its capture, which BPF made a moment ago. */
void claims_read_runner(struct lock_table *table, const struct runtime_instance *runtime, struct event *event);

/* Both of those end with this, which goes by what the capture holds and waits for. */
void claims_see_capture(struct lock_table *table, struct event *event);

/* Renews the claims of the threads that a sweep has found unchanged. To follow last_waits_note_sweep(). */
void claims_confirm(struct lock_table *table, uint64_t started_ns);

/* Takes in a reading of the lock, and returns whether it counts as held. */
bool claims_poll(struct watched_lock *lock, const struct lock_reading *reading, uint64_t read_ns);

struct claims_sweep {
    pid_t pid, reader_tid;
    uint64_t started_ns;
    uint64_t length_ns;    /* The time that its samples stand for; 0 if no holder's are kept. */
    uint64_t long_hold_ns; /* 0 unless holds are timed. */
};

/* After each sweep. Appends an EVENT_HELD_TIME for a lock that has been held with no claim. */
void claims_see_sweep(struct lock_table *table, const struct runtime_instance *runtime,
                      const struct claims_sweep *sweep, event_list *events);
