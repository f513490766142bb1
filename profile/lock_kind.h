/* The kinds of lock, and what the readers of a profile need to know of each. How each kind is recognised and read in a
 * process is in symbolize/locks/protocol.h. Other code asks for a trait, and names a kind only to choose it. */
#pragma once

#include <stdbool.h>

enum lock_kind {
    LOCK_OTHER,     /* A condition variable, a futex that may be no lock, or a lock whose kind was not recorded. */
    LOCK_MUTEX,     /* glibc's pthread_mutex_t, and all that is one: std::mutex and its relatives, mtx_t. */
    LOCK_RWLOCK,    /* glibc's pthread_rwlock_t, and std::shared_mutex. Only a writer records itself. */
    LOCK_OWNERLESS, /* One word that says free or taken: Rust's Mutex, a spinlock. */
    LOCK_GIL,
    LOCK_FILE,      /* Taken with flock() or fcntl(). */
    LOCK_FUTEX,     /* Any other lock whose waiters sleep: musl's, Rust's RwLock, abseil's, a Java monitor. */
    LOCK_SEMAPHORE, /* POSIX or System V. */
    LOCK_OBJECT,    /* An object of a language runtime: Python's Lock and RLock. */
    LOCK_LOOP,      /* An event loop, which each of its callbacks holds in turn. */
    LOCK_KIND_COUNT
};

/* How perfspy learns which thread holds a lock. */
enum holder_source {
    HOLDER_UNKNOWN,     /* It does not: the lock is only seen being waited for. */
    HOLDER_OWNER_FIELD, /* The lock records its owner's thread id. */
    HOLDER_WRITES,      /* A watchpoint reports each write to the lock's word. */
    HOLDER_RUNTIME,     /* The language runtime that has the lock reads it. */
    HOLDER_RELEASER,    /* While threads wait, it is taken to be the one that next wakes any of them. */
    HOLDER_CALLBACK,    /* It is an event loop, and the runtime tells when its thread is in a callback. */
    /* It is the thread whose frames are in a block that the lock guards, or that the lock names; else the releaser. */
    HOLDER_GUARD,
};

struct lock_traits {
    const char *name; /* As files and JSON spell it. */
    enum holder_source holder;
    /* A thread needs it to run any of a runtime's code, so waiting for it is like waiting for a CPU. */
    bool is_global;
    bool may_be_signal; /* A thread may wait on it for work, with nobody holding it. */
    bool has_readers;   /* Several threads can hold it at once, and it does not record which. */
};

/* The name of a process's main global lock. On the command line it stands for every global lock. */
#define GIL_NAME "gil"
#define SUBINTERPRETER_GIL_PREFIX GIL_NAME " of interpreter "

/* The name of a process's event loops, however many. */
#define LOOP_NAME "loop"

const struct lock_traits *lock_traits(enum lock_kind kind);

/* The name of each kind, or NULL from LOCK_KIND_COUNT on. */
const char *lock_kind_name(enum lock_kind kind);

/* For a lock from a file that records no kinds. */
enum lock_kind lock_kind_guess(const char *lock_name);

static inline bool lock_kind_is_global(enum lock_kind kind)
{
    return lock_traits(kind)->is_global;
}

static inline bool lock_kind_is_guarded(enum lock_kind kind)
{
    return lock_traits(kind)->holder == HOLDER_GUARD;
}

/* Whether captures show some of its holders, while the others are known only as releasers. */
static inline bool lock_kind_hides_some_holders(enum lock_kind kind)
{
    return lock_traits(kind)->has_readers || lock_kind_is_guarded(kind);
}

static inline enum holder_source lock_kind_holder(enum lock_kind kind)
{
    return lock_traits(kind)->holder;
}

/* Its victims are tasks and not threads, so a hold of it does harm although it has no waiters. */
static inline bool lock_kind_is_loop(enum lock_kind kind)
{
    return lock_kind_holder(kind) == HOLDER_CALLBACK;
}
