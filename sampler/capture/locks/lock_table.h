/* The locks that a backend watches in one process, and reading their words. All zeros is an empty table. */
#pragma once

#include "bpf/lock_addresses.h"
#include "sampler/capture/locks/claims.h"
#include "sampler/capture/locks/file_owners.h"
#include "sampler/capture/locks/hold_state.h"
#include "sampler/capture/locks/last_waits.h"
#include "sampler/capture/locks/loop_watch.h"
#include "sampler/capture/locks/shared_memory.h"
#include "sampler/lock_mailbox.h"
#include "symbolize/locks/protocol.h"

struct watched_lock {
    struct lock lock;
    bool was_discovered;        /* The backend came across it, and no order names it. */
    struct write_watch *writes; /* For HOLDER_WRITES. */
    struct lock_claim claim;    /* For HOLDER_GUARD. */
    struct hold_state hold;
    uint64_t polled_ns;
    uint64_t earliest_ns; /* The next hold to be seen had not begun by then; or 0. */
    uint64_t unreported_held_ns;

    bool is_placed; /* `place` and `shared_key` have been looked up. */
    struct shared_place place;
    uint64_t shared_key;
    bool was_adopted;       /* It is watched because another process watches it. */
    bool may_have_outsider; /* Its owner, when last read, was not a thread that we follow. */
    struct {
        pid_t inner_owner;
        uint64_t seen_ns, sweep_due_ns;
    } foreign_hold; /* A hold by a thread of another process. */
};

/* Whether only captures can tell who holds it. */
static inline bool watched_lock_needs_claims(const struct watched_lock *lock)
{
    return lock_kind_is_guarded(lock->lock.kind) && !lock->lock.owner_address;
}

struct lock_table {
    ARRAY(struct watched_lock) locks;
    bool wants_gil, wants_contended, wants_objects;
    bool wants_all_guards; /* Captures get every lock that they are in a block of, watched or not. */
    bool has_changed;      /* The set of locks has changed. The backend clears this. */
    size_t next_to_evict;
    struct remote_cache cache;
    struct file_waiters file_waiters;
    struct loop_watch loops;
    struct map tids_by_inner_tid, tids_by_pthread;
    struct last_waits waits; /* For the hold tracker. */
    uint64_t reported_ns;    /* When the time held was last reported. */

    uint64_t hurried_until_ns, hurried_due_ns; /* See `struct lock_order`; and when the next such sweep is due. */

    /* For shared_locks.h. */
    struct shared_memory shared_memory;
    uint64_t added_ns; /* When a lock was last added, or 0 if every `place` is known. */
    bool has_shared, may_have_outsider;
    uint64_t search_due_ns, search_interval_ns, outsiders_checked_ns;
    struct remote_cache outsider_cache;
};

/* Leaves an empty table. */
void lock_table_deinit(struct lock_table *table);

void lock_table_apply_order(struct lock_table *table, const struct lock_order *order);

static inline bool lock_table_is_in_use(const struct lock_table *table)
{
    return table->locks.count || table->wants_gil || table->wants_contended || table->wants_objects ||
           table->loops.is_wanted;
}

/* NULL if it is not watched. */
struct watched_lock *lock_table_find(const struct lock_table *table, uint64_t runtime_address);

/* Watches a lock that no order names. NULL if there is no room for it. */
struct watched_lock *lock_table_discover(struct lock_table *table, uint64_t runtime_address, enum lock_kind kind);

/* The last lock takes its place. */
void lock_table_remove(struct lock_table *table, size_t index);

/* Remembers the ids by which a lock may name this thread as its owner. */
void lock_table_note_thread(struct lock_table *table, pid_t tid, pid_t inner_tid, uint64_t pthread);

static inline bool lock_table_knows_thread(const struct lock_table *table, pid_t inner_tid)
{
    return map_get(&table->tids_by_inner_tid, (uint64_t)inner_tid) != 0;
}

/* Takes in the GIL that a capture has found, if any. Each interpreter can have its own. */
void lock_table_note_global_lock(struct lock_table *table, const struct event *event);

/* Adds to the capture of a thread that stands still which locks it holds and which it waits for. */
void lock_table_read_thread(struct lock_table *table, const struct runtime_instance *runtime, struct event *event);

struct lock_reading {
    bool is_held;
    pid_t owner;              /* In our PID namespace. 0 if the lock is free, or its owner is not known. */
    pid_t inner_owner;        /* For HOLDER_OWNER_FIELD: the owner in its own PID namespace. */
    uint64_t generation;      /* If two readings differ in this, the lock was released between them. */
    bool wakes_on_release;    /* A release now would wake a waiter. */
    uint64_t release_address; /* Of the int that its owner writes only to let go. */
};

/* Reads are of the instant of the last lock_table_begin_reading(), as nearly as can be. They need a lock with
 * HOLDER_OWNER_FIELD, HOLDER_RUNTIME, HOLDER_CALLBACK or HOLDER_GUARD; any other reads as free. */
void lock_table_begin_reading(struct lock_table *table, pid_t tid);
struct lock_reading lock_table_read(struct lock_table *table, const struct runtime_instance *runtime,
                                    const struct lock *lock);

/* Whether the thread owns any of the locks, or only a capture could tell. */
bool lock_table_may_be_owner(struct lock_table *table, const struct runtime_instance *runtime, pid_t tid);

/* Whether an extra sweep is to capture that thread even if it is running. */
bool lock_table_wants_capture(const struct lock_table *table, pid_t tid);
