/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The locks of one process whose owners the BPF programs read at each sample. */
#pragma once

#include <linux/types.h>

enum {
    LOCKS_MAX_COUNT = 2048
};

struct lock_addresses {
    __u64 count;
    __u64 wants_guards; /* Some other locks are known only by their guards: see sampler/runtimes/object_locks.h. */
    __u64 addresses[LOCKS_MAX_COUNT];
    __u64 owner_addresses[LOCKS_MAX_COUNT]; /* As in `struct lock`. */
    __u8 kinds[LOCKS_MAX_COUNT];            /* enum lock_kind */
};
