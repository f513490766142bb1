/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Catches the next wake of each thread that is armed. Any other wake on the machine costs one lookup. */
#pragma once

#include "bpf/threads.h"

enum {
    MAX_LISTED_THREADS = 16384
};

struct armed_thread {
    __u32 pid, tid;
    __u64 is_parked; /* Its sweeper must be told too. */
};

/* By the kernel's own id for the thread. Only the thread that sweeps adds to it. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_LISTED_THREADS);
    __type(key, __u32);
    __type(value, struct armed_thread);
} armed_threads SEC(".maps");

/* The tids of those that were parked. */
struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, 2 * MAX_LISTED_THREADS);
    __type(value, __u32);
} woken_threads SEC(".maps");

/* False if there is no room. A wake may be past the tracepoint already, so check is_being_woken() and then the thread's
 * state afterwards. */
static __always_inline bool arm(__u32 key, __u32 pid, __u32 tid, bool is_parked)
{
    struct armed_thread fresh = {pid, tid, false};
    bpf_map_update_elem(&armed_threads, &key, &fresh, BPF_NOEXIST);
    struct armed_thread *armed = bpf_map_lookup_elem(&armed_threads, &key);
    if (armed)
        __sync_lock_test_and_set(&armed->is_parked, is_parked); /* An exchange, as that is a full barrier. */
    return armed;
}

/* A waker holds this lock from before the tracepoint until it has changed the thread's state. */
static __always_inline bool is_being_woken(struct task_struct *task)
{
    __u32 word = 0;
    if (bpf_core_field_size(task->pi_lock) >= sizeof word)
        bpf_core_read(&word, sizeof word, &task->pi_lock);
    return word;
}

/* Says whether the thread was armed, and if so sets `thread`. */
static __always_inline bool disarm(__u32 key, struct armed_thread *thread)
{
    const struct armed_thread *armed = bpf_map_lookup_elem(&armed_threads, &key);
    if (!armed)
        return false;
    *thread = *armed;
    bpf_map_delete_elem(&armed_threads, &key);
    if (thread->is_parked)
        bpf_map_push_elem(&woken_threads, &thread->tid, 0);
    return true;
}

/* As when another of its process's threads exits. It then never gets what it waited for, and nobody released it. */
static __always_inline bool is_being_killed(struct task_struct *task)
{
    const unsigned long sigkill_bit = 1 << (9 - 1);
    return task->pending.signal.sig[0] & sigkill_bit;
}

/* Unlike sched_wakeup, this always runs in the waker. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct armed_thread sleeper;
    if (!disarm(task->pid, &sleeper) || !settings.reports_wakes || is_being_killed(task))
        return 0;
    struct wake_record *wake = bpf_ringbuf_reserve(&ring, sizeof *wake, 0);
    if (!wake) {
        __sync_fetch_and_add(&state.lost_wakes, 1);
        return 0;
    }
    struct task_struct *current = bpf_get_current_task_btf();
    wake->header = (struct record_header){.type = RECORD_WAKE};
    /* Read after disarming, so that it is later than every sample that found the thread armed. */
    wake->ts_ns = bpf_ktime_get_ns();
    wake->pid = sleeper.pid;
    wake->tid = sleeper.tid;
    wake->current_pid = visible_id(current->group_leader);
    wake->current_tid = visible_id(current);
    wake->is_in_kernel_thread = (current->flags & (PF_KTHREAD | PF_IO_WORKER)) != 0;
    bpf_probe_read_kernel(wake->current_name, sizeof wake->current_name, current->comm);
    long size = bpf_get_stack(arguments, wake->frames, sizeof wake->frames, 0);
    wake->frame_count = size > 0 ? (__u32)size / sizeof(__u64) : 0;
    record_submit_last(wake);
    return 0;
}

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, char[KERNEL_NAME_SIZE]);
} kernel_name SEC(".maps");

const char name_format[] SEC(".rodata.formats") = "%ps";

/* perfspy runs this itself, with an address. Wakes pass through a few hundred, and /proc/kallsyms has a hundred
 * thousand lines. */
SEC("raw_tp")
int name_kernel_address(struct bpf_raw_tracepoint_args *context)
{
    __u32 zero = 0;
    __u64 address = context->args[0];
    char *name = bpf_map_lookup_elem(&kernel_name, &zero);
    return name && bpf_snprintf(name, KERNEL_NAME_SIZE, name_format, &address, sizeof address) > 0;
}
