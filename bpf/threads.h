/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Who a thread is, and whether we follow its process. */
#pragma once

#include "bpf/ring.h"

/* By pid. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, struct process_settings);
} followed SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} sampled_cgroup SEC(".maps");

/* All zeros, for any process that is sampled and not followed. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct process_settings);
} stranger SEC(".maps");

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
    return (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
}

/* The thread's id in perfspy's PID namespace, or 0 if it has none there. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
    if (state.pid_level == 0)
        return task->pid;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    if (BPF_CORE_READ(pid, level) < state.pid_level)
        return 0;
    struct upid *upid = upid_at(pid, state.pid_level);
    return (__u64)BPF_CORE_READ(upid, ns) == state.pid_namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline struct upid *innermost_upid(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    return upid_at(pid, BPF_CORE_READ(pid, level));
}

static __always_inline enum whereabouts whereabouts_of(struct task_struct *task)
{
    if (task->flags & PF_KTHREAD)
        return IN_KERNEL_THREAD;
    if (task->flags & PF_EXITING)
        return IN_EXIT;
    if (task->flags & PF_IO_WORKER)
        return IN_KERNEL_WORKER;
    return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) ? IN_EXEC : IN_PROGRAM;
}

static __always_inline void identify_thread(struct task_struct *task, struct thread_identity *thread)
{
    struct upid *upid = innermost_upid(task);
    thread->pid = visible_id(task->group_leader);
    thread->tid = visible_id(task);
    thread->inner_tid = BPF_CORE_READ(upid, nr);
    thread->whereabouts = settings.strangers && !thread->pid ? IN_OTHER_NAMESPACE : whereabouts_of(task);
    thread->cgroup = settings.reads_cgroups ? BPF_CORE_READ(task, group_leader, cgroups, dfl_cgrp, kn, id) : 0;
    thread->pthread = TASK_PTHREAD(task);
    bpf_probe_read_kernel(thread->name, sizeof thread->name, task->comm);
}
