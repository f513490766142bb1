/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and the backends agree on: settings, the records in the ring, and how much stack to copy. */
#pragma once

#include "bpf/arch/constants.h"
#include "bpf/runtimes/settings.h"
#include "symbolize/go/goroutine.h"

enum {
    STACK_MAX_SIZE = 2 << 20,
    /* A coroutine's stack has no top that we can find, and copying runs on into whatever lies above it. */
    STACK_MAX_SIZE_WITHOUT_TOP = 128 << 10,
    PIECE_MAX_SIZE = 4096, /* The smallest page, so that an aligned piece is readable whole or not at all. */
    KERNEL_MAX_FRAMES = 127,
    WAKE_MAX_FRAMES = 64,
    KERNEL_NAME_SIZE = 64,
    THREAD_NAME_SIZE = 16,
};

/* Which processes are sampled though they are not followed. */
enum strangers {
    STRANGERS_NONE,
    STRANGERS_IN_CGROUP,
    STRANGERS_ALL
};

/* Fixed before the programs load. */
struct settings {
    __u64 recall_ns;   /* Interpreted code is sent again after so long, as it may have been forgotten; or 0. */
    __u64 wakeup_size; /* The reader is woken only when this much waits in the ring. Otherwise it comes by itself. */
    __u32 follows_children;
    __u32 strangers; /* If there are any, only processes that need settings are followed. */
    __u32 reads_cgroups;
    __u32 wakes_at_fork;      /* Sweeps get only the processes that the reader knows of. */
    __u32 times_loops_one_in; /* Of so many samples of CPU time, one also times the loops of pace.h; or 0. */
    __u32 wants_kernel_frames;
    __u32 wants_native_frames; /* Of threads that have interpreted frames. */
    __u32 period_ns;           /* The time to aim for between captures of growth. */
    __u32 page_size;
    __u32 reports_wakes; /* Listing a sleeper arms it, and its next wake is a RECORD_WAKE. */
};

struct process_settings {
    __u64 code_pages, code_change_ns; /* The programs' own: as of the last RECORD_CODE_CHANGE, or 0. */
    struct go_slot go;
    struct runtime_settings runtime;
};

/* What the programs keep between runs. */
struct state {
    __u64 pid_namespace; /* Ours. Every id that crosses the ring is in it. */
    __u64 pid_level;
    __u64 lost_weight, lost_wakes;
    __u64 unfollowed_children;
    struct {
        __u64 count, chain_hz_sum, mixed_hz_sum;
    } loops;
};

/* A sample is any number of pieces and then a `sample_record`. Those of different writers interleave. */
enum record_type {
    RECORD_STACK,
    RECORD_GOROUTINE,
    RECORD_KERNEL_FRAMES,
    RECORD_HELD_LOCK, /* A piece with only an address. */
    RECORD_RUNTIME_ITEMS,
    RECORD_RUNTIME_CODE,       /* It holds even if the sample is lost. */
    RECORD_RUNTIME_CODE_BYTES, /* The parts of that code, one after the other. */
    RECORD_SAMPLE,
    RECORD_WAKE, /* It is part of no sample. */
    /* Nor are these, which only wake the reader. */
    RECORD_EXEC,
    RECORD_FORK,
    RECORD_CODE_CHANGE,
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
    IN_KERNEL_THREAD,
    IN_OTHER_NAMESPACE, /* Its ids are 0. */
};

struct code_record {
    struct record_header header;
    struct runtime_code code;
};

struct goroutine_record {
    struct record_header header;
    struct goroutine goroutine;
};

struct thread_identity {
    __u32 pid, tid;
    __u32 inner_tid; /* In its own PID namespace. */
    __u32 whereabouts;
    __u64 pthread;
    __u64 cgroup; /* Its process's, if the settings ask for it. */
    char name[THREAD_NAME_SIZE];
};

struct sample_record {
    struct record_header header;
    __u64 ts_ns;
    __u64 weight;
    __u64 tick;
    struct thread_identity thread;
    struct runtime_result runtime;
    __u64 stack_top;
    __u64 registers[SAVED_REGISTER_COUNT];
};

/* The current thread is the waker only if the frames say so. */
struct wake_record {
    struct record_header header;
    __u64 ts_ns;
    __u32 pid, tid; /* The sleeper's. */
    __u32 current_pid, current_tid;
    char current_name[THREAD_NAME_SIZE];
    __u32 is_in_kernel_thread, frame_count;
    __u64 frames[WAKE_MAX_FRAMES]; /* In the kernel, leaf first. */
};

enum activity {
    ACTIVITY_UNCHANGED, /* It has not run, and is as it was last listed. Only the header follows. */
    ACTIVITY_ON_CPU,
    ACTIVITY_DISPLACED, /* We took its CPU. */
    ACTIVITY_RUNNABLE,
    ACTIVITY_SLEEPING,
    ACTIVITY_DISK,
    ACTIVITY_STOPPED,
};

struct listing_header {
    __u32 tid;
    __u32 activity;
    __u64 ts_ns; /* After the wake that ended its last sleep, and before any that ends this one. */
};

/* What the task iterator writes for each thread. */
struct thread_listing {
    struct listing_header header;
    struct thread_identity thread;
    __u32 cpu;
    __u16 kernel_frame_count, is_in_io_wait;
    __u64 stack_start;
    __u64 registers[SAVED_REGISTER_COUNT];
    __u64 kernel_frames[KERNEL_MAX_FRAMES]; /* Left out unless they are wanted. */
};

/* Where the stack that `stack_pointer` is in begins, or 0. The main thread's begins at the process's first stack
 * pointer. glibc and musl put the others just under their pthread_t. */
static inline __u64 stack_top_of(__u64 stack_pointer, __u64 stack_start, __u64 pthread, int is_main_thread)
{
    const __u64 max_depth = 120 << 20; /* Less than the gap that the kernel leaves under the main stack. */
    __u64 top = is_main_thread ? stack_start : pthread;
    return top - stack_pointer < max_depth ? top : 0;
}

/* Where a copy that starts at `stack_pointer` should end. */
static inline __u64 stack_copy_end(__u64 stack_pointer, __u64 top)
{
    if (!top)
        return stack_pointer + STACK_MAX_SIZE_WITHOUT_TOP;
    return top - stack_pointer < STACK_MAX_SIZE ? top : stack_pointer + STACK_MAX_SIZE;
}
