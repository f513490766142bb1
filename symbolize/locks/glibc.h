/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The memory layout of glibc's pthread_mutex_t and pthread_rwlock_t in a 64-bit process. The build host's headers are
 * no guide to it, as the target may use another version. This compiles for BPF too. */
#pragma once

#include <linux/types.h>

#include "symbolize/arch/glibc.h"

enum {
    LOCK_MAX_TID = 1 << 22, /* The kernel's limit, so a larger number in a lock is no thread's id. */

    MUTEX_CONTENDED = 2, /* The value of `lock` while a thread may be asleep on it. */
    MUTEX_TID_MASK = 0x3fffffff,
    /* The bits of a mutex's `kind`. */
    MUTEX_TYPE_MASK = 3,
    MUTEX_TYPE_RECURSIVE = 1,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
    MUTEX_PROTECTS_PRIORITY = 64,
    MUTEX_SHARED_OR_ELIDED = 128 | 256 | 512,
    MUTEX_MAX_KIND = 0x3ff,

    SEMAPHORE_SIZE = 32,

    RWLOCK_SIZE = 56,
    /* The low bits of a rwlock's `readers` are its state, and the rest count the readers. */
    RWLOCK_STATE_MASK = 3,
    RWLOCK_AWAITS_READERS = 2,
    RWLOCK_WRITE_LOCKED = 3,
    RWLOCK_READER_SHIFT = 3,
};

union lock_words {
    struct {
        __u32 lock, count, owner, users, kind, spins;
        __u64 robust_list[2];
    } mutex;
    struct {
        __u32 readers, writers, phase_futex, writers_futex, padding[2], writer, shared;
        __u8 elision;
        __u64 reserved;
        __u32 flags;
    } rwlock;
    /* Before glibc 2.25. From `writer` on, it is the same as the later one. */
    struct {
        __u32 lock, readers, readers_futex, writers_futex, queued_readers, queued_writers, writer, shared;
    } old_rwlock;
};

#define MUTEX_OWNER_OFFSET __builtin_offsetof(union lock_words, mutex.owner)

/* The owner's thread id. 0 if the mutex is free, or the memory is no mutex, as after it has been freed. */
static inline __u32 glibc_mutex_owner(const union lock_words *words)
{
    /* A robust or priority-inheriting mutex has the tid in its lock word too, and a priority-protecting one its
     * ceiling. */
    const __u32 ceiling_mask = words->mutex.kind & MUTEX_PROTECTS_PRIORITY ? 0xfff80000 : 0;
    __u32 word = words->mutex.lock & ~ceiling_mask;
    int is_locked = word && (word <= MUTEX_CONTENDED || (word & MUTEX_TID_MASK) == words->mutex.owner);
    return is_locked && words->mutex.users && words->mutex.kind <= MUTEX_MAX_KIND ? words->mutex.owner : 0;
}

/* The writer's thread id, in either layout. 0 if there is no writer, or the memory is no rwlock. */
static inline __u32 glibc_rwlock_writer(const union lock_words *words)
{
    int is_written = (words->rwlock.readers & RWLOCK_STATE_MASK) == RWLOCK_WRITE_LOCKED && !words->rwlock.padding[0];
    int is_old_written = words->old_rwlock.lock <= MUTEX_CONTENDED && !words->old_rwlock.readers;
    return is_written || is_old_written ? words->rwlock.writer : 0;
}
