/* What a backend reports about locks: the parts of `struct event` that have to do with them. */
#pragma once

#include "base/array.h"
#include "symbolize/locks/lock_finder.h"

struct held_lock {
    uint64_t address;
    uint32_t id;         /* In the profile, once the pipeline has seen it. */
    enum lock_kind kind; /* LOCK_OTHER unless it is an object of a runtime. */
};

struct lock_wait {
    /* The lock's address, or else the futex's; 0 if the thread waits on neither. An object in the kernel, such as a
     * file lock, gets a made-up address that no process can have. */
    uint64_t address;
    bool is_lock;           /* A lock was recognised in the memory around the futex. */
    bool may_be_mutex;      /* It waits as glibc does for a mutex, but none had an owner there when we looked. */
    enum lock_kind kind;    /* Unless `is_lock`, or it has a `name`, this and `address` are guesses. */
    uint64_t futex_offset;  /* From `address` to the futex. */
    pid_t inner_owner;      /* The lock's owner, in its own PID namespace; 0 if that is not known. */
    uint64_t owner_pthread; /* The same for an object of a runtime. That of a thread's exit is the thread. */
    uint64_t owner_address; /* This and `word_size` are as in `struct lock`, for a LOCK_OBJECT. */
    uint32_t word_size;
    bool is_object;      /* `address` is that of a lock, semaphore, condition or thread of the runtime. */
    bool may_give_up;    /* The wait has a timeout. */
    uint64_t shared_key; /* The same in every process that has the lock; 0 if only one can. */
    char *name;          /* For an object in the kernel; otherwise NULL. */
};

struct reported_waiter {
    pid_t pid, tid;
    uint64_t waited_ns;
};

/* One hold of a lock. Its true length is within `error_ns` of `duration_ns`. */
struct hold_report {
    uint64_t address;
    uint64_t start_ns, duration_ns, error_ns;
    uint64_t proved_ns; /* The hold is proved to have been unbroken for this long. */
    ARRAY(struct reported_waiter) waiters;
    pid_t successor; /* The waiter that got the lock next if we saw that, or else the first in line; or 0. */
    bool began_earlier, is_open; /* We did not see its start, or have not seen its end. */
    bool is_final;               /* It will not be reported again. */
    bool is_doubtful;            /* It may have been many short holds. */
};

struct held_time {
    uint64_t address, held_ns;
    pid_t outsider; /* The holder, in its own PID namespace, if it is no thread that we follow; or 0. */
    /* For HOLDER_GUARD: this is time for which no capture showed the holder, and no addition to the time held. */
    bool is_unclaimed;
    bool is_long; /* One such hold has passed the threshold. */
};

/* How the watchpoint on a lock that records no owner has fared. */
enum watch_failure {
    WATCH_WORKS,
    WATCH_BEGAN_LATE, /* The lock was held already. */
    WATCH_UNAVAILABLE,
    WATCH_OVER_BUDGET
};

struct lock_change {
    uint64_t address;
    enum watch_failure failure; /* After a failure, only a releaser can tell the holder. */
};

/* A lock that is watched in this process lies in memory that other processes can map too. */
struct lock_sharing {
    uint64_t address, shared_key;
    enum lock_kind kind;
};

/* An event loop has been found running, or has stopped. */
struct loop_change {
    uint64_t key; /* See sampler/event_loops.h. */
    bool is_running;
};
