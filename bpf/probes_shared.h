/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the uprobes' BPF programs and sampler/sources/probes agree on. */
#pragma once

#include <linux/types.h>

/* What a hit means. One instruction can have several roles, or none, and then only says where the thread is. */
enum probe_role {
    ROLE_ENTRY = 1 << 0,
    ROLE_RETURN = 1 << 1,
    ROLE_BLIND_JUMP = 1 << 2, /* Perhaps a tail call, to code that has no probes. */
    ROLE_CATCH = 1 << 3,      /* The entry of what a catch block calls first. */
    ROLE_LONGJMP = 1 << 4,    /* The entry of glibc's. The hit has the stack pointer that is jumped to. */
    ROLE_QT5 = 1 << 5,        /* An entry with a receiver and an event. A qt_detail follows the hit. */
    ROLE_QT6 = 1 << 6,
    ROLE_GO = 1 << 7,
    ROLE_IGNORED = 1 << 8,

    /* These are of no instruction. */
    ROLE_THREAD_EXIT = 1 << 9,
    ROLE_OVER_BUDGET = 1 << 10, /* The group's last hit. A budget_detail follows it. */
};

enum {
    /* A call takes two hits, or three with a tail call. */
    GROUP_HITS_PER_S = 5000,
    PROCESS_HITS_PER_S = 20000,
    BURST_S = 2, /* So many seconds' worth may come at once. */

    COOKIE_GROUP_SHIFT = 32, /* A probe's cookie has its group above its roles. */
};

struct probe_hit {
    __u64 ts_ns;
    __u64 stack_pointer; /* In Go, whose stacks move, it counts from the top of the goroutine's. */
    __u64 runtime_address;
    __u64 return_address; /* At an entry. */
    __u64 goroutine;      /* Or 0. */
    __u32 pid, tid;
    __u32 group, roles;
    char thread_name[16];
};

struct qt_detail {
    __u32 event_type;
    __u32 is_python_class; /* Otherwise the name is a mangled C++ one. */
    char class_name[120];
};

struct budget_detail {
    __u64 hit_count, entry_count, elapsed_ns; /* Since its budget was last full. */
    __u64 is_shared;                          /* It was the process's budget that ran out, not the group's. */
};

struct probe_losses {
    __u64 hit_count;
};
