/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the stacks of a thread of a Go program. This compiles both for BPF and for user space. The includer defines
 * GO_READ(thread, address, pointer), which fills `*pointer` from the memory of a `struct go_thread`, or with zeros. */
#pragma once

#include "bpf/shared.h"

enum {
    /* Where the runtime's record of a thread points to the goroutine that it runs. That moved in Go 1.25. */
    GO_CURRENT_OFFSET = 184,
    GO_EARLIER_CURRENT_OFFSET = 192,
    GO_THREAD_RECORD_SIZE = 512,     /* Without cgo, the thread pointer points into it. */
    GO_IDLE_SYSTEM_STACK_SIZE = 192, /* More of it is in use only if C code has called back. */
};

/* How the runtime's record of a goroutine begins. The system stack and the stack for signals each have one too. */
struct go_record {
    __u64 stack_low, stack_high, guards[2], panic, defer;
    __u64 thread;
    __u64 stack_pointer, pc;
};

struct go_thread {
    struct go_slot slot;
    __u64 pthread, stack_start;
    __u32 tid, is_main;
};

/* What to copy: from the stack pointer to `top`, and from `other_start`, unless that is 0, to `other_top`. */
struct go_stacks {
    struct goroutine goroutine;
    __u64 top, other_start, other_top;
};

static inline __attribute__((always_inline)) int go_record_has(const struct go_record *record, __u64 address)
{
    return address - record->stack_low < record->stack_high - record->stack_low;
}

/* Returns the address of the record that the thread's own record points to at `offset`, or 0 if that is no record of
 * this thread. */
static inline __attribute__((always_inline)) __u64 go_follow(const struct go_thread *thread, __u64 thread_record,
                                                             __u64 offset, struct go_record *record)
{
    __u64 address;
    GO_READ(thread, thread_record + offset, &address);
    if (address)
        GO_READ(thread, address, record);
    return address && record->thread == thread_record ? address : 0;
}

/* Returns 0 if Go's runtime does not know the thread. `stacks` starts as all zeros. */
static inline __attribute__((always_inline)) int go_find_stacks(const struct go_thread *thread, __u64 stack_pointer,
                                                                struct go_stacks *stacks)
{
    __u64 offset = thread->slot.offset, running, thread_record = 0;
    if (thread->slot.offset_address)
        GO_READ(thread, thread->slot.offset_address, &offset);
    GO_READ(thread, thread->pthread + offset, &running);
    if (running)
        GO_READ(thread, running + __builtin_offsetof(struct go_record, thread), &thread_record);
    struct go_record record;
    if (!thread_record || !go_follow(thread, thread_record, 0, &record))
        return 0;

    struct goroutine *goroutine = &stacks->goroutine;
    int has_c = thread->pthread - thread_record >= GO_THREAD_RECORD_SIZE;
    int is_called_back = has_c && record.stack_high - record.stack_pointer > GO_IDLE_SYSTEM_STACK_SIZE;
    __u64 system_stack_pointer = record.stack_pointer;
    if (has_c)
        stacks->top = stack_top_of(stack_pointer, thread->stack_start, thread->pthread, (int)thread->is_main);
    else if (go_record_has(&record, stack_pointer))
        stacks->top = record.stack_high;

    __u64 current = go_follow(thread, thread_record, GO_CURRENT_OFFSET, &record)
                        ?: go_follow(thread, thread_record, GO_EARLIER_CURRENT_OFFSET, &record);
    if (!current)
        return 1;
    *goroutine =
        (struct goroutine){record.stack_low, record.stack_high, record.pc, record.stack_pointer, system_stack_pointer};
    if (go_record_has(&record, stack_pointer)) {
        stacks->top = record.stack_high;
        stacks->other_start = is_called_back ? system_stack_pointer : 0;
        stacks->other_top =
            stack_top_of(system_stack_pointer, thread->stack_start, thread->pthread, (int)thread->is_main);
        return 1;
    }
    /* To read the clock, a goroutine borrows the system stack without saving its place. */
    int has_saved = running != current && go_record_has(&record, record.stack_pointer);
    __u64 lowest = record.stack_high - record.stack_low > STACK_MAX_SIZE_WITHOUT_TOP
                       ? record.stack_high - STACK_MAX_SIZE_WITHOUT_TOP
                       : record.stack_low;
    stacks->other_start = has_saved ? record.stack_pointer : lowest;
    stacks->other_top = record.stack_high;
    return 1;
}
