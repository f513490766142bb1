/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies the used part of a thread's user stack to the ring. */
#pragma once

#include "ring.h"

struct stack_cursor {
    struct writer *writer;
    __u64 next, end;
    __u64 must_reach; /* A missing page below this is a hole, as in a large array that was never written. */
};

static long send_stack_page(__u32 iteration, struct stack_cursor *cursor)
{
    (void)iteration;
    __u64 start = cursor->next, end = (start | (PIECE_MAX_SIZE - 1)) + 1;
    if (end > cursor->end)
        end = cursor->end;
    bool was_sent = send_memory(cursor->writer, RECORD_STACK, start, end - start);
    cursor->next = end;
    return end >= cursor->end || cursor->writer->is_full || (!was_sent && end > cursor->must_reach);
}

static __always_inline void send_stack_range(struct writer *writer, __u64 stack_pointer, __u64 top)
{
    struct stack_cursor cursor = {
        .writer = writer,
        .next = stack_pointer - STACK_RED_ZONE_SIZE,
        .end = stack_copy_end(stack_pointer, top),
        .must_reach = top ? top : stack_pointer,
    };
    bpf_loop(STACK_MAX_SIZE / PIECE_MAX_SIZE + 2, send_stack_page, &cursor, 0);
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

/* Returns where the thread's own stack begins, or 0. */
static __always_inline __u64 send_stack(struct writer *writer, struct task_struct *task, __u64 stack_pointer)
{
    struct context_search search = {task->sas_ss_sp, task->sas_ss_size, 0};
    if (stack_pointer - search.alternate_base < search.alternate_size) {
        send_stack_range(writer, stack_pointer, search.alternate_base + search.alternate_size);
        bpf_loop(CONTEXT_MAX_DEPTH / CONTEXT_ALIGNMENT, find_signal_context, &search, 0);
        stack_pointer = search.interrupted_stack_pointer;
    }
    __u64 top = stack_top_of(stack_pointer, task->mm->start_stack, THREAD_POINTER(task), task->pid == task->tgid);
    if (stack_pointer)
        send_stack_range(writer, stack_pointer, top);
    return top;
}
