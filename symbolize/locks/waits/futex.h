/* Tells what a futex is part of, from how a thread waits on it and from the memory around it. This needs no symbols,
 * but it is a guess: the functions that wait (functions.h) can overrule it. */
#pragma once

#include "profile/lock_kind.h"
#include "profile/wakes.h"
#include "symbolize/remote_cache.h"

/* What is known of a futex that a thread sleeps on. */
struct futex_clues {
    struct remote_cache *memory;
    uint64_t runtime_address;
    uint32_t expected;            /* The value that made the thread wait. */
    const struct map *inner_tids; /* Its keys are the process's threads, in their own PID namespace. */
    int operation;                /* With its flags. */
    uint64_t stack_pointer;
    bool is_interpreter; /* The process runs one. */
};

struct futex_guess {
    enum wait_kind wait;
    enum lock_kind kind;      /* LOCK_OTHER unless the wait is for a lock or a semaphore that we can point to. */
    uint64_t runtime_address; /* Of that object, or else of the futex. */
};

/* For a futex at which lock_from_futex() has found no lock. WAIT_FUTEX if it cannot be told. */
struct futex_guess futex_guess(const struct futex_clues *futex);
