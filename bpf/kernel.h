/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The few members of kernel structs that we read. libbpf finds their real offsets by name when it loads us. */
#pragma once

#include "bpf/arch/kernel.h"

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[];
};

struct percpu_counter {
    __s64 count;
    __s32 *counters;
};

struct mm_struct {
    unsigned long start_stack, exec_vm;
    struct percpu_counter rss_stat[4];
    mm_context_t context;
};

struct mm_rss_stat {
    long count[4];
};

struct mm_struct___before_6_2 {
    struct mm_rss_stat rss_stat;
};

struct bpf_array {
    void *pptrs[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    int nr_threads;
};

struct kernfs_node {
    __u64 id;
};

struct cgroup {
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct sched_info {
    unsigned long long last_arrival, last_queued;
};

typedef struct raw_spinlock {
    __u32 raw_lock;
} raw_spinlock_t;

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct sigpending {
    sigset_t signal;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's name
    int on_cpu;
    unsigned long nvcsw, nivcsw;
    struct sched_info sched_info;
    unsigned int flags;
    int pid, tgid;
    unsigned int in_execve : 1, in_iowait : 1;
    raw_spinlock_t pi_lock;
    char comm[16];
    struct mm_struct *mm;
    struct signal_struct *signal;
    struct sigpending pending;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct css_set *cgroups;
    unsigned long sas_ss_sp, sas_ss_size;
    struct robust_list_head *robust_list;
    struct thread_struct thread;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop
