/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Runs the Python walk in BPF, and sends what it finds to the ring. */
#pragma once

#include "bpf/ring.h"

enum {
    ITEMS_PER_PIECE = 128
};

struct python_walker {
    struct python_walk walk;
    __u64 copy_next, copy_end;
    struct piece_record piece; /* The items follow it directly. */
    struct runtime_item items[ITEMS_PER_PIECE];
};

/* Too large for the BPF stack. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct python_walker);
} python_walkers SEC(".maps");

/* The fingerprints whose code has been sent, and when. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, __u64);
} sent_code SEC(".maps");

/* By tid. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, __u64);
} thread_states SEC(".maps");

#define WALKER_FUNCTION static __always_inline
#define WALKER_LARGE_FUNCTION CHECKED_ONCE
#define WALKER_REPEAT(count, step, walker) \
    do { \
        struct python_walker *loop_context = (walker); \
        bpf_loop(count, step, &loop_context, 0); \
    } while (0)

WALKER_FUNCTION bool walker_read(struct python_walker *walker, __u64 address, void *buffer, __u64 size)
{
    (void)walker;
    return bpf_probe_read_user(buffer, size, (const void *)address) == 0;
}

CHECKED_ONCE int flush_items(struct python_walker *walker)
{
    struct writer *writer = own_writer();
    if (!walker || !writer)
        return 0;
    __u64 size = walker->piece.size;
    barrier_var(size);
    walker->piece.header = (struct record_header){RECORD_RUNTIME_ITEMS, writer->id, writer->record_count++};
    if (size > sizeof walker->items ||
        bpf_ringbuf_output(&ring, &walker->piece, sizeof walker->piece + size, BPF_RB_NO_WAKEUP) != 0)
        writer->is_full = true;
    walker->piece.size = 0;
    return 0;
}

WALKER_FUNCTION void walker_emit(struct python_walker *walker, enum runtime_item_kind kind, __u64 value, __s32 offset)
{
    walker->items[walker->piece.size / sizeof *walker->items % ITEMS_PER_PIECE] =
        (struct runtime_item){value, offset, kind};
    walker->piece.size += sizeof *walker->items;
    if (walker->piece.size == sizeof walker->items)
        flush_items(walker);
}

static long send_code_piece(__u32 index, struct python_walker **context)
{
    (void)index;
    struct python_walker *walker = *context;
    __u64 size = walker->copy_end - walker->copy_next;
    if (size > PIECE_MAX_SIZE)
        size = PIECE_MAX_SIZE;
    if (!size || !send_memory(RECORD_RUNTIME_CODE_BYTES, walker->copy_next, size))
        return 1;
    walker->copy_next += size;
    return 0;
}

CHECKED_ONCE int send_code(struct python_walker *walker)
{
    const __u32 max_pieces = 128;
    const __u64 now_ns = bpf_ktime_get_ns();
    struct writer *writer = own_writer();
    if (!walker || !writer)
        return 0;
    struct code_record *record = record_reserve(writer, RECORD_RUNTIME_CODE, sizeof *record);
    if (!record)
        return 0;
    record->code = walker->walk.code;
    record_submit(writer, record);
    for (int i = 0; i < CODE_PART_COUNT; i++) {
        walker->copy_next = walker->walk.code.parts[i].address;
        walker->copy_end = walker->copy_next + walker->walk.code.parts[i].size;
        WALKER_REPEAT(max_pieces, send_code_piece, walker);
        if (walker->copy_next != walker->copy_end)
            return 0;
    }
    __u64 fingerprint = walker->walk.code.fingerprint;
    bpf_map_update_elem(&sent_code, &fingerprint, &now_ns, BPF_ANY);
    return 1;
}

WALKER_FUNCTION bool walker_keep_code(struct python_walker *walker)
{
    __u64 fingerprint = walker->walk.code.fingerprint;
    const __u64 *sent_ns = bpf_map_lookup_elem(&sent_code, &fingerprint);
    return (sent_ns && (!settings.recall_ns || bpf_ktime_get_ns() < *sent_ns + settings.recall_ns)) ||
           send_code(walker);
}

#include "bpf/runtimes/python/walk.h"

static __always_inline void send_python_frames(const struct python_process *python, struct thread_identity *thread,
                                               const __u64 *registers, bool wants_guards, struct runtime_result *result)
{
    __u32 zero = 0;
    struct python_walker *walker = bpf_map_lookup_elem(&python_walkers, &zero);
    if (!walker)
        return;
    struct python_walk *walk = &walker->walk;
    __u64 *last_state = bpf_map_lookup_elem(&thread_states, &thread->tid), hint = last_state ? *last_state : 0;
    walk->layout = python->layout;
    walk->runtime = python->runtime;
    walk->pthread = thread->pthread;
    walk->inner_tid = thread->inner_tid;
    walk->wants_guards = wants_guards;
    bpf_probe_read_kernel(walk->registers, sizeof walk->registers, registers);
    walk->stack_start = bpf_get_current_task_btf()->mm->start_stack;
    bpf_probe_read_kernel(&walk->stack_pointer, sizeof walk->stack_pointer, &registers[SAVED_STACK_POINTER]);
    walk->thread = hint;
    walker->piece.size = 0;

    if (python_walk_thread(walker))
        flush_items(walker);
    if (walk->thread != hint)
        bpf_map_update_elem(&thread_states, &thread->tid, &walk->thread, BPF_ANY);
    *result = walk->result;
}
