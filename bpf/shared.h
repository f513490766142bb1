/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and the backends agree on: settings, the records in the ring, and how much stack to copy. */
#pragma once

#include <linux/types.h>

enum {
    STACK_MAX_SIZE = 2 << 20,
    /* A coroutine's stack has no top that we can find, and copying runs on into whatever lies above it. */
    STACK_MAX_SIZE_WITHOUT_TOP = 128 << 10,
    /* Below the stack pointer, where an epilogue's unwind rules still look for registers that it has popped. */
    STACK_RED_ZONE_SIZE = 128,
    PIECE_MAX_SIZE = 4096,
    KERNEL_MAX_FRAMES = 127,
    SAVED_REGISTER_COUNT = 21, /* As the kernel saves them on entry, which is how user_regs_struct begins. */
    THREAD_NAME_SIZE = 16,
};

/* Fixed before the programs load. */
struct settings {
    __u64 wakeup_size; /* The reader is woken only when this much waits in the ring. Otherwise it comes by itself. */
    __u32 follows_children;
    __u32 wants_kernel_frames;
};

/* What the programs keep between runs. */
struct state {
    __u64 pid_namespace; /* Ours. Every id that crosses the ring is in it. */
    __u64 pid_level;
    __u64 lost_samples;
    __u64 unfollowed_children;
};

/* A sample is any number of pieces and then a `sample_record`. Those of different writers interleave. */
enum record_type {
    RECORD_STACK,
    RECORD_KERNEL_FRAMES,
    RECORD_SAMPLE,
};

struct record_header {
    __u16 type;
    __u16 writer; /* The CPU. */
    __u32 index;  /* How many records of this sample came before. */
};

struct piece_record {
    struct record_header header;
    __u64 address;
    __u64 size; /* Of the bytes that follow. The record may be longer. */
};

/* Whether a thread has a user stack to unwind, and if not, why. */
enum whereabouts {
    IN_PROGRAM,
    IN_EXEC,
    IN_EXIT,
    IN_KERNEL_WORKER,
};

struct sample_record {
    struct record_header header;
    __u64 ts_ns;
    __u32 pid, tid;
    __u32 whereabouts;
    char name[THREAD_NAME_SIZE];
    __u64 stack_top;
    __u64 registers[SAVED_REGISTER_COUNT];
};

/* Where the stack that `stack_pointer` is in begins, or 0. The main thread's begins at the process's first stack
 * pointer. glibc and musl put the others just under the thread pointer. */
static inline __u64 stack_top_of(__u64 stack_pointer, __u64 stack_start, __u64 thread_pointer, int is_main_thread)
{
    const __u64 max_depth = 120 << 20; /* Less than the gap that the kernel leaves under the main stack. */
    __u64 top = is_main_thread ? stack_start : thread_pointer;
    return top - stack_pointer < max_depth ? top : 0;
}

/* Where a copy that starts at `stack_pointer` should end. */
static inline __u64 stack_copy_end(__u64 stack_pointer, __u64 top)
{
    if (!top)
        return stack_pointer + STACK_MAX_SIZE_WITHOUT_TOP;
    return top - stack_pointer < STACK_MAX_SIZE ? top : stack_pointer + STACK_MAX_SIZE;
}
