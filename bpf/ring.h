/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Writes the records of one sample to the ring. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared.h"

const volatile struct settings settings;
struct state state;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct writer {
    __u32 id;
    __u32 record_count;
    bool is_full;                  /* A record did not fit, so the sample is lost. */
    struct thread_identity thread; /* It is here because Linux 6.1 has no room for it on the stack. */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct writer);
} writers SEC(".maps");

/* The verifier checks a function that is not static once, rather than on each path that leads to it, and does not track
 * what is in a map. Together these keep perfspy's start-up short. */
#define CHECKED_ONCE __noinline

static __always_inline struct writer *own_writer(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&writers, &zero);
}

/* `size` must be a constant. */
static __always_inline void *record_reserve(struct writer *writer, enum record_type type, __u64 size)
{
    struct record_header *header = bpf_ringbuf_reserve(&ring, size, 0);
    if (!header) {
        writer->is_full = true;
        return NULL;
    }
    *header = (struct record_header){.type = type, .writer = writer->id, .index = writer->record_count};
    return header;
}

static __always_inline void record_submit(struct writer *writer, void *record)
{
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    writer->record_count++;
}

/* Waking the reader costs the target more than a sample does, so it waits until the ring begins to fill. */
static __always_inline void record_submit_last(void *record)
{
    bool is_due = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= settings.wakeup_size;
    bpf_ringbuf_submit(record, is_due ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline bool send_memory_within(struct writer *writer, enum record_type type, __u64 address, __u64 size,
                                               __u64 capacity)
{
    struct piece_record *piece = record_reserve(writer, type, sizeof *piece + capacity);
    if (!piece)
        return false;
    piece->address = address;
    piece->size = size;
    barrier_var(size);
    if (size > capacity || bpf_probe_read_user(piece + 1, size, (const void *)address) != 0) {
        bpf_ringbuf_discard(piece, BPF_RB_NO_WAKEUP);
        return false;
    }
    record_submit(writer, piece);
    return true;
}

/* Copies up to PIECE_MAX_SIZE bytes of the target straight into the ring. Fails on a page that is not resident. */
CHECKED_ONCE int send_memory(enum record_type type, __u64 address, __u64 size)
{
    struct writer *writer = own_writer();
    if (!writer || writer->is_full)
        return false;
    if (size <= PIECE_MAX_SIZE / 8)
        return send_memory_within(writer, type, address, size, PIECE_MAX_SIZE / 8);
    if (size <= PIECE_MAX_SIZE / 2)
        return send_memory_within(writer, type, address, size, PIECE_MAX_SIZE / 2);
    return send_memory_within(writer, type, address, size, PIECE_MAX_SIZE);
}
