/* The processes that a recording follows: whether each still lives, and how much CPU time they have used. */
#pragma once

#include "base/map.h"
#include "sampler/capture/crowd.h"
#include "sampler/capture/locks/lock_table.h"
#include "sampler/capture/tasks/task_sampler.h"

struct followed_process {
    pid_t pid;
    bool is_root;                   /* The user named it, as opposed to a descendant. */
    int stat_fd;                    /* Or -1, if descriptors are short. */
    struct proc_stat stat;          /* Its main thread's, when last looked at. */
    uint64_t cpu_ns;                /* Includes its ended children, if children are followed. */
    uint64_t ended_children_cpu_ns; /* Our own sum: the kernel's has only the children that were waited for. */
    bool has_passed_on_cpu;         /* It has ended, and its time is in its parent's, or else in `departed_cpu_ns`. */
    bool may_have_ended;            /* Where following is lazy, no other is checked. */
    uint64_t cgroup;                /* The id of the one that the pipeline was last told of, or 0. */
    bool has_been_swept;
    unsigned swept_thread_count;          /* As of the last sweep. */
    uint64_t reported_bytes, reported_ns; /* Its resident memory, as the pipeline was last told. */
    uint64_t died_ns;                     /* When we saw that it had gone, or 0. */
    struct runtime_instance runtime;      /* Only one that we can read. */
    struct go_slot go;
    uint64_t program_ns; /* When it began its present program. */
    bool has_new_code;   /* It has mapped code since its code was last listed. */
    pid_t reader_tid;    /* A live thread, to read its memory through. */
    struct lock_table locks;
    struct task_sampler *tasks; /* Or NULL. */
    void *backend_data;
};

struct followed {
    ARRAY(struct followed_process *) processes; /* Parents before their children. */
    struct map by_pid;
    struct crowd *crowd; /* NULL unless the scope is one. */
    bool is_lazy;        /* A process of the crowd is followed only from its first sample, and not looked at again. */
    bool includes_children;
    bool counts_cpu; /* Optional, as reading CPU time costs the kernel a pass over every thread. */
    bool is_counting;
    uint64_t counting_since_ticks; /* Comparable with `start_ticks` in a proc_stat. */
    uint64_t departed_cpu_ns, baseline_cpu_ns, used_cpu_ns;
};

/* Whether there is more to capturing its threads than copying their stacks. */
static inline bool followed_has_runtime(const struct followed_process *process)
{
    return process->runtime.binary || go_slot_is_known(&process->go);
}

void followed_deinit(struct followed *followed);

/* Always gives an entry; one for a process that has gone already dies at its first check. */
struct followed_process *followed_add(struct followed *followed, pid_t pid, bool is_root);

/* Adds the living descendants of the processes that are followed. */
void followed_add_descendants(struct followed *followed);

/* The latest entry with that pid, or NULL. */
struct followed_process *followed_find(const struct followed *followed, pid_t pid);

/* Updates its `stat` and `died_ns`, and says whether it lives. */
bool followed_check(struct followed_process *process, uint64_t now_ns);

/* Checks each that may have ended. */
void followed_check_all(struct followed *followed);

/* Frees the entry at that index, whose CPU time must have been counted since it died. Later ones move down. */
void followed_remove(struct followed *followed, size_t index);

/* followed_count_cpu() brings `used_cpu_ns` up to date. It grows only between a start and a stop. */
void followed_start_counting(struct followed *followed);
void followed_stop_counting(struct followed *followed);
void followed_count_cpu(struct followed *followed);
