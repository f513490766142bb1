/* Decides, in memory mode, which threads a tick stops and how many bytes each capture stands for.
 *
 * The process's growth is shared among its threads by their page faults. A thread's present stack may have nothing to
 * do with those, so its share waits for a stop that catches it in the act: on its way back from a fault, or still
 * faulting as it is asked to stop. */
#pragma once

#include "sampler/arch/system.h"
#include "sampler/capture/backend.h"
#include "sampler/capture/ptrace/thread_table.h"

struct growth_watch {
    struct backend_context *context;
    const struct followed_process *process;
    struct thread_table *threads;
    int stat_fd; /* Of the whole process, through the next. */
    pid_t stat_tid;
    bool has_baseline;
    uint64_t resident_bytes, fault_count;
    uint64_t looked_ns;
    bool is_late;         /* The last look was, so the threads may have done many things since the one before. */
    int64_t stray_faults; /* Those that no thread of ours has owned to since the size last changed. */
};

void growth_watch_init(struct growth_watch *watch, struct backend_context *context,
                       const struct followed_process *process, struct thread_table *threads);
void growth_watch_deinit(struct growth_watch *watch);

/* Growth counts from now on; in a command that has yet to exec, from nothing. The threads must be up to date. */
void growth_watch_start(struct growth_watch *watch, bool awaits_exec);

/* Shares out what has grown since the last look. `stopping_tid` is the thread that is slow to stop, or 0. */
void growth_watch_look(struct growth_watch *watch, pid_t stopping_tid);

/* Reports all that still waits for a stack. */
void growth_watch_flush(struct growth_watch *watch);

bool growth_is_due(const struct watched_thread *thread);

/* To be called as the thread is asked to stop. */
void growth_note_request(struct watched_thread *thread, uint64_t asked_ns);

/* To be called while the thread is stopped. */
void growth_note_stop(struct watched_thread *thread, const struct stopped_thread *stopped);

/* Gives the capture of that stop its weight, which may be none. */
void growth_pay(struct watched_thread *thread, struct capture *capture);
