/* Decides, in memory mode, which threads a tick stops and how many bytes each capture stands for.
 *
 * The growth of the process's resident memory is shared among its threads by their page faults. A thread's present
 * stack may have nothing to do with those faults, so the thread is "owed" its share until a stop "catches" it: finds it
 * on its way back from a fault, or still faulting as it is asked to stop.
 *
 * This module reads neither the clock nor /proc. The caller hands both in. */
#pragma once

#include "sampler/arch/system.h"
#include "sampler/capture/backend.h"
#include "sampler/capture/ptrace/thread_table.h"

/* Set the members up to `update_threads`, and leave the rest zero. */
struct growth_watch {
    struct backend_context *context;
    const struct host *host; /* For its clock. */
    struct thread_table *threads;
    void (*update_threads)(struct thread_table *threads, unsigned thread_count); /* As thread_table_update(). */
    bool has_baseline;
    uint64_t resident_bytes, fault_count; /* The process's, as far as they have been shared out. */
    uint64_t looked_ns;
    bool is_late;         /* The last look came late, so the threads may have done many things since the one before. */
    int64_t stray_faults; /* The process's faults, since its size last changed, that no known thread accounts for. */
};

/* In these two, `process` is a fresh reading of the whole process. Its `resident_bytes` is 0 if that failed. */

/* Growth counts from now on; in a command that has yet to exec, from nothing. The threads must be up to date. */
void growth_watch_start(struct growth_watch *watch, const struct proc_stat *process, bool awaits_exec);

/* Shares out what has grown since the last look. `stopping_tid` is the thread that is slow to stop, or 0. */
void growth_watch_look(struct growth_watch *watch, const struct proc_stat *process, pid_t stopping_tid);

/* Reports all the growth that still waits for a stack, without one. */
void growth_watch_flush(struct growth_watch *watch);

/* Whether the thread should be stopped now. */
bool growth_is_due(const struct watched_thread *thread);

/* To be called as the thread is asked to stop. */
void growth_note_request(struct watched_thread *thread, uint64_t asked_ns);

/* To be called while the thread is stopped, with its `stat` read anew. */
void growth_note_stop(struct watched_thread *thread, const struct stopped_thread *stopped);

/* Gives the capture of that stop its weight, which may be none. */
void growth_pay(struct watched_thread *thread, struct capture *capture, uint64_t now_ns);
