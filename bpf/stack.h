/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies the used part of a thread's user stack to the ring. */
#pragma once

#include "bpf/ring.h"

#define GO_READ(thread, address, pointer) \
    ((void)(thread), bpf_probe_read_user(pointer, sizeof *(pointer), (const void *)(address)))
#include "bpf/goroutines.h"

struct stack_cursor {
    __u64 next, end;
    __u64 must_reach; /* A missing page below this is a hole, as in a large array that was never written. */
};

static long send_stack_page(__u32 iteration, struct stack_cursor *cursor)
{
    (void)iteration;
    __u64 start = cursor->next, end = (start | (PIECE_MAX_SIZE - 1)) + 1;
    if (end > cursor->end)
        end = cursor->end;
    bool was_sent = send_memory(RECORD_STACK, start, end - start);
    cursor->next = end;
    return end >= cursor->end || (!was_sent && end > cursor->must_reach) ? 1 : 0;
}

CHECKED_ONCE int send_stack_range(__u64 stack_pointer, __u64 top)
{
    struct stack_cursor cursor = {
        .next = stack_pointer - STACK_RED_ZONE_SIZE,
        .end = stack_copy_end(stack_pointer, top),
        .must_reach = top ? top : stack_pointer,
    };
    bpf_loop(STACK_MAX_SIZE / PIECE_MAX_SIZE + 2, send_stack_page, &cursor, 0);
    return 0;
}

struct context_search {
    __u64 alternate_base, alternate_size;
    __u64 interrupted_stack_pointer;
};

static long find_signal_context(__u32 iteration, struct context_search *search)
{
    __u64 top = (search->alternate_base + search->alternate_size) & -(__u64)CONTEXT_ALIGNMENT;
    const char *context = (const char *)(top - CONTEXT_MIN_DEPTH - (__u64)iteration * CONTEXT_ALIGNMENT);
    struct {
        __u64 base, flags, size;
    } stack;
    bpf_probe_read_user(&stack, sizeof stack, context + CONTEXT_ALTERNATE_STACK_OFFSET);
    if (stack.base != search->alternate_base || stack.size != search->alternate_size)
        return 0;
    bpf_probe_read_user(&search->interrupted_stack_pointer, sizeof(__u64), context + CONTEXT_STACK_POINTER_OFFSET);
    return 1;
}

/* Linux 6.1 has no room for these on the stack. */
struct go_scratch {
    struct go_thread thread;
    struct go_stacks stacks;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct go_scratch);
} go_scratch SEC(".maps");

/* False if Go's runtime does not know the thread. */
CHECKED_ONCE int send_go_stacks(__u64 stack_pointer, __u64 slot_offset, __u64 slot_offset_address)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct writer *writer = own_writer();
    struct go_scratch *scratch = bpf_map_lookup_elem(&go_scratch, &(__u32){0});
    if (!writer || !scratch)
        return false;
    struct go_thread *thread = &scratch->thread;
    struct go_stacks *stacks = __builtin_memset(&scratch->stacks, 0, sizeof *stacks);
    thread->slot = (struct go_slot){slot_offset, slot_offset_address};
    thread->pthread = TASK_PTHREAD(task);
    thread->stack_start = task->mm->start_stack;
    thread->is_main = task->pid == task->tgid;
    if (!go_find_stacks(thread, stack_pointer, stacks))
        return false;
    send_stack_range(stack_pointer, stacks->top);
    if (stacks->other_start)
        send_stack_range(stacks->other_start, stacks->other_top);
    struct goroutine_record *record = record_reserve(writer, RECORD_GOROUTINE, sizeof *record);
    if (record) {
        record->goroutine = stacks->goroutine;
        record_submit(writer, record);
    }
    return true;
}

/* Returns where the thread's own stack begins, or 0. The last two arguments are a `struct go_slot`. */
CHECKED_ONCE __u64 send_stack(__u64 stack_pointer, __u64 slot_offset, __u64 slot_offset_address)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct context_search search = {task->sas_ss_sp, task->sas_ss_size, 0};
    if (stack_pointer - search.alternate_base < search.alternate_size) {
        send_stack_range(stack_pointer, search.alternate_base + search.alternate_size);
        bpf_loop(CONTEXT_MAX_DEPTH / CONTEXT_ALIGNMENT, find_signal_context, &search, 0);
        stack_pointer = search.interrupted_stack_pointer;
    }
    if ((slot_offset || slot_offset_address) && stack_pointer &&
        send_go_stacks(stack_pointer, slot_offset, slot_offset_address))
        return 0;
    __u64 top = stack_top_of(stack_pointer, task->mm->start_stack, TASK_PTHREAD(task), task->pid == task->tgid);
    if (stack_pointer)
        send_stack_range(stack_pointer, top);
    return top;
}
