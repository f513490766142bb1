/* The locks that a backend watches in one process, and reading their words. All zeros is an empty table. */
#pragma once

#include "sampler/capture/locks/hold_state.h"
#include "sampler/capture/locks/last_waits.h"
#include "sampler/capture/locks/shared_memory.h"
#include "sampler/lock_mailbox.h"
#include "symbolize/remote_cache.h"

#define LOCK_MAX_TID (1 << 22)

struct watched_lock {
    struct lock lock;
    bool was_discovered; /* As opposed to ordered. */
    struct write_watch *writes;
    struct hold_state hold;
    uint64_t polled_ns;
    uint64_t earliest_ns; /* The next hold to be seen had not begun by then; or 0. */
    uint64_t unreported_held_ns;

    bool is_placed; /* The next two are known. */
    struct shared_place place;
    uint64_t shared_key;
    bool was_adopted;       /* It is watched because another process watches it. */
    bool may_have_outsider; /* Its owner was last seen to be no thread that we know. */
    struct {
        pid_t inner_owner;
        uint64_t seen_ns, sweep_due_ns;
    } foreign_hold; /* By a thread of another process. */
};

struct lock_table {
    ARRAY(struct watched_lock) locks;
    bool wants_gil, wants_contended;
    bool has_changed; /* For the backend to clear. */
    size_t next_to_evict;
    struct remote_cache cache;
    struct map tids_by_inner_tid, tids_by_thread_pointer;
    struct last_waits waits; /* For the hold tracker. */
    uint64_t reported_ns;

    /* For shared_locks.h. */
    struct shared_memory shared_memory;
    uint64_t added_ns; /* When a lock was last added, or 0 if all have been placed. */
    bool has_shared, may_have_outsider;
    uint64_t search_due_ns, search_interval_ns, outsiders_checked_ns;
    struct remote_cache outsider_cache;
};

/* Leaves an empty table. */
void lock_table_deinit(struct lock_table *table);

void lock_table_obey(struct lock_table *table, const struct lock_order *order);

static inline bool lock_table_is_in_use(const struct lock_table *table)
{
    return table->locks.count || table->wants_gil || table->wants_contended;
}

/* Watches a lock that no order names. NULL if there is no room for it. */
struct watched_lock *lock_table_discover(struct lock_table *table, uint64_t runtime_address, enum lock_kind kind);

/* Locks name their owners by these ids. */
void lock_table_meet_thread(struct lock_table *table, pid_t tid, pid_t inner_tid, uint64_t thread_pointer);

static inline bool lock_table_knows_thread(const struct lock_table *table, pid_t inner_tid)
{
    return map_get(&table->tids_by_inner_tid, (uint64_t)inner_tid) != 0;
}

/* The owner of a mutex or the writer of a rwlock, in its own PID namespace; otherwise 0. */
pid_t lock_read_owner(struct remote_cache *cache, const struct lock *lock);

/* Takes in the GIL that a capture has found, if any. Each interpreter can have its own. */
void lock_table_meet_global_lock(struct lock_table *table, const struct event *event);

/* Adds to the capture of a thread that stands still which locks it holds and which it waits for. */
void lock_table_read_thread(struct lock_table *table, const struct runtime_instance *runtime, struct event *event);

struct lock_reading {
    bool is_held;
    pid_t owner;         /* In our PID namespace. 0 if the lock is free, or its owner is not known. */
    pid_t inner_owner;   /* Of a mutex or rwlock, in its own PID namespace. */
    uint64_t generation; /* Where this differs, the lock has been let go. */
    bool wakes_on_release;
    uint64_t release_address; /* Of the int that its owner writes only to let go. */
};

/* Reads are of the instant of the last lock_table_begin_reading(), as nearly as can be. Not for ownerless locks. */
void lock_table_begin_reading(struct lock_table *table, pid_t tid);
struct lock_reading lock_table_read(struct lock_table *table, const struct runtime_instance *runtime,
                                    const struct lock *lock);

/* Whether the thread owns any of the locks. */
bool lock_table_is_owner(struct lock_table *table, const struct runtime_instance *runtime, pid_t tid);

/* Whether an extra sweep is to capture that thread even if it is running. */
bool lock_table_wants_capture(const struct lock_table *table, pid_t tid);
