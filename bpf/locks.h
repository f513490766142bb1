/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds which of the watched locks the interrupted thread holds. Read any later, a short hold would be over. */
#pragma once

#include "bpf/lock_addresses.h"
#include "bpf/ring.h"
#include "profile/lock_kind.h"
#include "symbolize/locks/glibc.h"

/* By pid. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, struct lock_addresses);
} watched_locks SEC(".maps");

struct lock_search {
    const struct lock_addresses *locks;
    __u64 pthread;
    __u32 inner_tid;
};

/* Stands for the `owner` of each protocol in symbolize/locks/protocols/. */
static __always_inline __u32 read_owner(enum lock_kind kind, __u64 address)
{
    union lock_words words;
    bpf_probe_read_user(&words, MUTEX_SIZE, (const void *)address);
    return kind == LOCK_MUTEX ? glibc_mutex_owner(&words) : kind == LOCK_RWLOCK ? glibc_rwlock_writer(&words) : 0;
}

static __always_inline bool is_owner(const struct lock_search *search, __u32 index)
{
    __u64 owner_address = search->locks->owner_addresses[index], owner = 0;
    if (!owner_address)
        return read_owner(search->locks->kinds[index], search->locks->addresses[index]) == search->inner_tid;
    bpf_probe_read_user(&owner, sizeof owner, (const void *)owner_address);
    return owner && owner == search->pthread;
}

static long check_lock(__u32 index, struct lock_search *search)
{
    __u64 address = search->locks->addresses[index % LOCKS_MAX_COUNT];
    if (!is_owner(search, index % LOCKS_MAX_COUNT))
        return 0;
    struct writer *writer = own_writer();
    struct piece_record *piece = writer ? record_reserve(writer, RECORD_HELD_LOCK, sizeof *piece) : NULL;
    if (piece) {
        piece->address = address;
        record_submit(writer, piece);
    }
    return 0;
}

/* Returns whether the thread's guards are wanted too. */
static __always_inline bool send_held_locks(const struct thread_identity *thread)
{
    struct lock_search search = {bpf_map_lookup_elem(&watched_locks, &thread->pid), thread->pthread, thread->inner_tid};
    if (!search.locks)
        return false;
    bool wants_guards = search.locks->wants_guards;
    bpf_loop(search.locks->count, check_lock, &search, 0);
    return wants_guards;
}
