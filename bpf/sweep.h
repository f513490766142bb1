/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Lists a process's threads with their saved registers, so that user space can copy those that are not running. */
#pragma once

#include "bpf/probes_pc.h"
#include "bpf/wakes.h"

enum {
    TASK_INTERRUPTIBLE = 0x1,
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_STOPPED_OR_TRACED = 0xc,
    TASK_NOLOAD = 0x400, /* With TASK_UNINTERRUPTIBLE: it is idle. */
    TASK_RTLOCK_WAIT = 0x1000,
    TASK_FROZEN = 0x8000,
};

struct listed_thread {
    __u64 task;
    __u64 switch_count;
    __u32 activity, pid;
};

/* By tid: how each thread was when it was last listed in full. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_LISTED_THREADS);
    __type(key, __u32);
    __type(value, struct listed_thread);
} listed_threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct thread_listing);
} listing_scratch SEC(".maps");

/* It would be running, had the thread that sweeps not taken its CPU: one began to wait as the other arrived. */
static __always_inline bool was_displaced(struct task_struct *task)
{
    struct task_struct *sweeper = bpf_get_current_task_btf();
    return bpf_core_field_exists(task->sched_info) && task->thread_info.cpu == sweeper->thread_info.cpu &&
           task->sched_info.last_queued == sweeper->sched_info.last_arrival;
}

static __always_inline enum activity activity_of(struct task_struct *task)
{
    if (BPF_CORE_READ_BITFIELD(task, on_cpu))
        return ACTIVITY_ON_CPU;
    __u32 bits = task->__state;
    if (bits & (TASK_STOPPED_OR_TRACED | TASK_FROZEN))
        return ACTIVITY_STOPPED;
    if (bits & (TASK_INTERRUPTIBLE | TASK_NOLOAD))
        return ACTIVITY_SLEEPING;
    if (bits & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT))
        return ACTIVITY_DISK;
    return was_displaced(task) ? ACTIVITY_DISPLACED : ACTIVITY_RUNNABLE;
}

static __always_inline bool is_asleep(enum activity activity)
{
    return activity == ACTIVITY_SLEEPING || activity == ACTIVITY_DISK;
}

static __always_inline __u64 switch_count_of(struct task_struct *task)
{
    return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/* Arms a thread that was found asleep. If its wake may have slipped past meanwhile, it is not listed as asleep. */
static __always_inline void expect_wake(struct task_struct *task, __u32 tid, struct listed_thread *now)
{
    __u32 key = task->pid;
    if (is_asleep(now->activity) && !bpf_map_lookup_elem(&armed_threads, &key)) {
        bool has_room = arm(key, now->pid, tid, false);
        if (is_being_woken(task) || !is_asleep(activity_of(task)) || switch_count_of(task) != now->switch_count)
            now->activity = ACTIVITY_RUNNABLE;
        else if (!has_room)
            __sync_fetch_and_add(&state.lost_wakes, 1);
    }
    /* A thread that is preempted on its way to sleep looks asleep, and may then go on with no wake. */
    if (!is_asleep(now->activity) && now->activity != ACTIVITY_STOPPED)
        disarm(key, &(struct armed_thread){0});
}

static __always_inline long list_in_full(struct seq_file *output, struct task_struct *task,
                                         struct listing_header header)
{
    __u32 zero = 0;
    struct thread_listing *listing = bpf_map_lookup_elem(&listing_scratch, &zero);
    if (!listing)
        return -1;
    listing->header = header;
    listing->cpu = task->thread_info.cpu;
    listing->is_in_io_wait = BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
    listing->stack_start = task->mm->start_stack;
    identify_thread(task, &listing->thread);
    bpf_probe_read_kernel(listing->registers, sizeof listing->registers, (const void *)bpf_task_pt_regs(task));
    undo_uprobe(task, listing->registers, false);
    if (!settings.wants_kernel_frames)
        return bpf_seq_write(output, listing, __builtin_offsetof(struct thread_listing, kernel_frames));
    long size = bpf_get_task_stack(task, listing->kernel_frames, sizeof listing->kernel_frames, 0);
    listing->kernel_frame_count = size > 0 ? (__u32)size / sizeof(__u64) : 0;
    return bpf_seq_write(output, listing, sizeof *listing);
}

SEC("iter/task")
int list_thread(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || !task->mm)
        return 0;
    /* The count goes first: if the thread runs while we look, the next look will tell. */
    struct listed_thread now = {.task = (__u64)task, .switch_count = task->nvcsw + task->nivcsw};
    barrier();
    now.activity = activity_of(task);
    now.pid = visible_id(task->group_leader);
    __u32 tid = visible_id(task);
    __u64 ts_ns = bpf_ktime_get_ns();
    if (settings.reports_wakes)
        expect_wake(task, tid, &now);
    struct listed_thread *before = bpf_map_lookup_elem(&listed_threads, &tid);
    if (before && before->task == now.task && before->switch_count == now.switch_count &&
        before->activity == now.activity && now.activity != ACTIVITY_ON_CPU) {
        bpf_seq_write(context->meta->seq, &(struct listing_header){tid, ACTIVITY_UNCHANGED, ts_ns},
                      sizeof(struct listing_header));
        return 0;
    }
    /* When the output is full, the kernel runs us again for the same thread. */
    if (list_in_full(context->meta->seq, task, (struct listing_header){tid, now.activity, ts_ns}) == 0)
        bpf_map_update_elem(&listed_threads, &tid, &now, BPF_ANY);
    return 0;
}

static __always_inline struct listed_thread *listed_as(const struct bpf_raw_tracepoint_args *context)
{
    __u32 tid = (__u32)context->args[0];
    return bpf_map_lookup_elem(&listed_threads, &tid);
}

static __always_inline bool is_as_listed(const struct listed_thread *listed)
{
    struct task_struct *task = (struct task_struct *)listed->task;
    return !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) && switch_count_of(task) == listed->switch_count;
}

/* perfspy itself runs the next three, with the tid of a thread that has been listed. */

SEC("raw_tp")
int has_stood_still(struct bpf_raw_tracepoint_args *context)
{
    struct listed_thread *listed = listed_as(context);
    return listed && is_as_listed(listed);
}

SEC("raw_tp")
int count_threads(struct bpf_raw_tracepoint_args *context)
{
    struct listed_thread *listed = listed_as(context);
    struct task_struct *task = listed ? (struct task_struct *)listed->task : NULL;
    return BPF_CORE_READ(task, signal, nr_threads);
}

SEC("raw_tp")
int park_thread(struct bpf_raw_tracepoint_args *context)
{
    struct listed_thread *listed = listed_as(context);
    if (!listed)
        return 0;
    struct task_struct *task = (struct task_struct *)listed->task;
    __u32 key = BPF_CORE_READ(task, pid);
    /* One that has run may have exited, and would then stay armed for ever. */
    if (!is_as_listed(listed) || !arm(key, listed->pid, (__u32)context->args[0], true))
        return 0;
    /* Checked again now, so that any wake is seen by one or the other. */
    return !is_being_woken(task) && (BPF_CORE_READ(task, __state) & (TASK_INTERRUPTIBLE | TASK_STOPPED_OR_TRACED)) &&
           is_as_listed(listed);
}
