/* Watches a process's threads through /proc, without stopping any: which are running, and what CPU time each has used.
 * In a process with many threads, those that have long been asleep are parked, and cost nothing until one wakes. */
#pragma once

#include "base/map.h"
#include "sampler/event.h"
#include "sampler/pacer.h"

/* The kernel updates a running thread's CPU time at least this often. */
#define MAX_SCHEDULER_TICK_NS (10 * NS_PER_MS)

struct schedule {
    uint64_t run_ns;  /* Up to a scheduler tick stale while the thread runs. */
    uint64_t wait_ns; /* Time spent waiting for a CPU. A wait is added when it ends. */
    uint64_t slices;  /* How often it has been put on a CPU. */
};

struct sleep_site {
    uint64_t stack_pointer, pc;
};

/* A sweep takes threads group by group, in this order. A thread that waits for a CPU can take milliseconds to stop. */
enum sweep_group {
    SWEEP_ASLEEP,
    SWEEP_WAITING_HOLDER,
    SWEEP_ON_CPU,
    SWEEP_WAITING,
    SWEEP_COUNT
};

/* For memory mode. */
struct thread_growth {
    uint64_t fault_count;     /* At the last look. */
    uint64_t unshared_faults; /* Since the process's size last changed. */
    uint64_t faults_before_stop;
    uint64_t counted_ns;                /* When its faults were last read. */
    uint64_t owed_bytes, owed_since_ns; /* Growth that waits for a stack. */
    uint64_t older_bytes;     /* The part of `owed_bytes` from before the last tick, which an earlier function may have
                                 caused. */
    uint64_t follow_up_bytes; /* Growth that directly followed the last capture. */
    bool has_faulted;         /* Between the last two looks. */
    bool is_caught;           /* Its last stop found it in a fault, and it has gone on faulting. */
    bool is_stop_late;        /* It was asked to stop well after its faults were read. */
    bool is_doubtful;         /* Some of what it is owed may be another thread's. */
};

struct watched_thread {
    pid_t tid;
    pid_t pid;
    int stat_fd, schedule_fd; /* Or -1, if descriptors are short. */
    struct proc_stat stat;
    struct schedule schedule;
    uint64_t active_ns;   /* When we last saw that it had run. */
    uint64_t progress_ns; /* The CPU time that the last look found to be new. */
    int64_t owed_ns;      /* CPU time that no sample stands for yet. Negative if samples have run ahead. */
    bool is_new, is_parked, is_gone, is_stopping;
    uint64_t stopped_slices;      /* `schedule.slices` at its last stop. */
    uint64_t checked_fault_count; /* Its faults when the mappings were last read for it. */
    pid_t inner_tid;              /* This and the next two are 0 until a capture needs them. */
    uint64_t pthread, runtime_state;
    struct thread_growth growth;

    /* For sweeps. */
    uint64_t swept_serial;
    enum sweep_group group;
    bool is_captured; /* Its last capture, in `captured_call`, holds until it runs again. */
    bool was_stopped; /* Its last capture took a stop. */
    uint64_t captured_slices;
    long captured_call;
    bool may_be_running; /* It waits for our own CPU, so we may have displaced it. */
    struct sleep_site stopped_sleep;
};

/* Set the first three, and leave the rest zero. */
struct thread_table {
    pid_t pid;
    bool watches_faults;
    bool watches_wakeups; /* Notices a thread that has been woken but has yet to run. */
    ARRAY(struct watched_thread) threads;
    struct map tids;         /* From a tid to its index in `threads` plus one. */
    uint64_t unexplained_ns; /* The process's CPU time less its threads', when all had just been looked at. */
    uint64_t orphaned_bytes; /* Growth that was owed to threads that have gone. */
    struct pacer pacer;
};

void thread_table_deinit(struct thread_table *table);

/* Brings the threads up to date. `thread_count` is what the process is known to have. */
void thread_table_update(struct thread_table *table, unsigned thread_count);

/* Sets each thread's `owed_ns` to 0. At first that is all the CPU time that the thread has ever used. */
void thread_table_restart_accounts(struct thread_table *table);

/* NULL if it has gone. The result lasts until the next update. */
struct watched_thread *thread_table_find(const struct thread_table *table, pid_t tid);

/* Reads the schedule anew, and adds the CPU time used to what is owed. */
void watched_thread_account(struct watched_thread *thread);

/* Reads `stat` anew. False if it has gone. */
bool watched_thread_read_stat(struct watched_thread *thread);

/* Reads both the schedule and `stat` anew. */
void watched_thread_refresh(struct watched_thread *thread);

/* Notes that its last capture holds until it is next put on a CPU. */
void watched_thread_remember_capture(struct watched_thread *thread, long system_call, bool was_stopped);

/* THREAD_RUNNABLE stands for running too. */
enum thread_state watched_thread_state(const struct watched_thread *thread);
