/* Locks that are objects of a runtime, such as Python's threading.Lock. Most record no owner, but the code that holds
 * one keeps a guard in its frame: the manager of a `with` block. A walk reports each thread's guards. */
#pragma once

#include "bpf/runtime_records.h"
#include "symbolize/locks/lock_finder.h"
#include "symbolize/remote_cache.h"

struct runtime_instance;

/* Items of the kinds from ITEM_GUARD on. */
typedef ARRAY(struct runtime_item) guard_list;

struct guarded_lock {
    struct lock lock; /* Without its name. */
    bool is_entered;  /* The thread is in the call that takes it, and may not have it yet. */
};

typedef ARRAY(struct guarded_lock) guarded_lock_list;

struct object_lock_reading {
    bool is_held;
    uint64_t owner_pthread; /* 0 unless the lock records one. */
    bool has_waiters;
    bool wakes_new_owner; /* A waiter that wakes has the lock, rather than a chance to take it. */
};

/* The backend's thread calls these. */
struct object_locks {
    /* Appends the locks that those guards of one thread stand for, each once. */
    void (*find_guarded)(const struct runtime_instance *instance, struct remote_cache *memory, const guard_list *guards,
                         guarded_lock_list *locks);
    /* Memory that is no longer such a lock reads as free. */
    struct object_lock_reading (*read)(struct remote_cache *memory, const struct lock *lock);
};
