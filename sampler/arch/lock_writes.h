/* Tells from the instruction that hit a watchpoint whether it took the lock. The word itself cannot: a failed attempt
 * writes to it too, and others may have by the time that we look. */
#pragma once

#include "sampler_arch/constants.h"
#include "symbolize/locks/lock_finder.h"

enum write_effect {
    WRITE_ACQUIRES,
    WRITE_FAILS,
    WRITE_OTHER, /* From the holder, that lets go. */
};

/* `registers` are the thread's just after the instruction: the WATCHED_REGISTER_COUNT that perf samples for the
 * architecture's WATCHED_REGISTER_MASK. */
enum write_effect arch_write_effect(pid_t tid, const uint64_t *registers, const struct lock *lock);
