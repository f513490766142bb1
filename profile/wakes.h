/* What sleeping threads wait for, and what ends their waits. A profile has these only if it has a timeline on the wall
 * clock. profile/analysis/causes/wait_ends.h joins them to the samples. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum wait_kind {
    WAIT_NONE, /* The thread does not wait, or the profile does not say. */
    WAIT_LOCK,
    WAIT_SEMAPHORE,
    WAIT_FILE_LOCK,
    WAIT_CONDITION,
    WAIT_FUTEX, /* One that could be a lock or a condition. */
    WAIT_THREAD_EXIT,
    WAIT_CHILD_EXIT,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_SIGNAL,
    WAIT_EVENT, /* epoll, poll, select, an eventfd and the like. */
    WAIT_TIMER,
    WAIT_DISK,
    WAIT_NETWORK,
    WAIT_OTHER,
    WAIT_KIND_COUNT
};

struct wait_traits {
    const char *name; /* As files and JSON spell it. */
    const char *noun; /* In a sentence, such as "a pipe". */
    /* Threads take turns at it. So whoever next wakes any of its waiters is holding them all up, and a thread that
     * waits for it is never merely idle. */
    bool is_lock_like;
    bool outlasts_signals; /* A signal is not what it waits for: a handler runs, and mostly the wait goes on. */
    bool needs_no_thread;  /* No other thread ends such a wait. */
};

const struct wait_traits *wait_traits(enum wait_kind kind);

/* The name of each kind, or NULL from WAIT_KIND_COUNT on. */
const char *wait_kind_name(enum wait_kind kind);

enum wake_source {
    WAKE_BY_THREAD, /* A thread of a program, also where it sent a signal, exited, or sent data over loopback. */
    WAKE_BY_TIMER,  /* Also a timeout, and a timer's signal. */
    WAKE_BY_DISK,
    WAKE_BY_NETWORK,
    WAKE_BY_KERNEL,  /* Any other interrupt, or a kernel thread. Via a socket, it brings data from an unknown sender. */
    WAKE_OWNER_SEEN, /* No wake: at that time the kernel named the "waker" as the owner of the lock. */
    WAKE_SOURCE_COUNT
};

/* As files spell it, or NULL from WAKE_SOURCE_COUNT on. */
const char *wake_source_name(enum wake_source source);

/* The first wake of a thread after a sample found it asleep. Later ones are not recorded until it is sampled again. */
struct wake {
    uint64_t ts_ns;
    uint32_t thread;              /* The one that slept. */
    int32_t waker_pid, waker_tid; /* 0 if no thread woke it, or one outside our PID namespace did. */
    uint32_t waker_name;          /* The kernel's name for the waker, which need not have been sampled. */
    uint8_t source;               /* enum wake_source */
    uint8_t via; /* enum wait_kind: how the waker did it, as by a signal or a pipe; WAIT_NONE if that is not known. */
};
