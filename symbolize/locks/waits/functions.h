/* Tells what a thread on a futex waits for from the functions on its stack, and which of them asked for the wait. */
#pragma once

#include "profile/profile.h"
#include "symbolize/locks/waits/futex.h"

struct waiting_function {
    const char *part, *other_part; /* Its name has both. The second may be NULL. */
    enum wait_kind wait;
    enum lock_kind kind; /* LOCK_OTHER if the futex does not lead to the lock, or there is no lock. */
    enum {
        WEIGHT_HINT,     /* It counts only where the futex itself tells nothing. */
        WEIGHT_DECISIVE, /* It overrules a guess from the futex. */
        WEIGHT_WRAPPER,  /* It is built on another kind of wait, whose functions it overrules too. */
    } weight;
    uint8_t futex_offset; /* From the start of the lock. */
    bool needs_mutex_value;
    bool enters_monitor; /* See monitor.h. */
    const char *file;    /* For an interpreted function: how the path of its source ends. */
};

/* The function near the leaf that says most, or NULL. `cache` starts empty, and lasts as long as the ids of frames. */
const struct waiting_function *waiting_function_find(const struct profile *profile, uint32_t stack, struct map *cache);

/* The name of the innermost function that is no part of a C library or of a lock, or NULL. */
const char *waiting_function_caller(const struct profile *profile, uint32_t stack);
