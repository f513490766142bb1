/* Captures the threads of one process by ptrace. */
#pragma once

#include "sampler/capture/ptrace/exec_guard.h"
#include "sampler/capture/ptrace/growth.h"
#include "sampler/capture/ptrace/maps_watch.h"
#include "sampler/capture/ptrace/stops.h"
#include "sampler/capture/sweep_clock.h"
#include "sampler/capture/thread_reader.h"

struct traced_process {
    struct backend_context *context;
    struct followed_process *process;
    const struct sweep_clock *sweep_clock; /* NULL unless the mode sweeps. */
    int64_t period_ns;
    struct thread_table threads;
    struct growth_watch growth;
    pid_t stat_tid; /* In memory mode, the live thread through which `stat_fd` reads the whole process. */
    int stat_fd;
    struct maps_watch maps;
    struct thread_reader reader;
    struct exec_guard *exec_guard;
    stop_list stops; /* Those under way, oldest first. */
    ARRAY(struct late_sweep) late_sweeps;
    struct tracee dead_main_thread; /* It exited while attached, and cannot be reaped before the other threads. */
    uint64_t tick_ns;               /* When the last tick was due. */
    uint64_t looked_ns;             /* When the threads were last brought up to date. */
    size_t first_index;             /* In `threads`, where a tick of memory mode begins. */
    bool was_refused, has_seen_eintr;
};

struct traced_process *traced_process_new(struct backend_context *context, struct followed_process *process,
                                          const struct sweep_clock *sweep_clock, struct exec_guard *exec_guard);
void traced_process_free(struct traced_process *traced);

static inline bool traced_process_watches_growth(const struct traced_process *traced)
{
    return mode_trigger(traced->context->sampling->mode) == TRIGGER_GROWTH;
}

/* Reports the code that the process has mapped. */
void traced_process_look_at_code(struct traced_process *traced);

/* Counts CPU time and growth from now on. */
void traced_process_start(struct traced_process *traced);

/* Brings the threads up to date for the tick that was due at `tick_ns`. False if nothing can be sampled now. */
bool traced_process_begin_tick(struct traced_process *traced, uint64_t tick_ns);

/* Learns, once, the id by which a lock would name the thread as its owner. */
void traced_process_identify(const struct traced_process *traced, struct watched_thread *thread);

/* A capture of the thread that lacks only its registers and memory. */
struct event *traced_process_new_capture(const struct traced_process *traced, struct watched_thread *thread);

/* Queues a capture that has its weight. Takes over `event`, and says whether it was kept. */
bool traced_process_deliver(struct traced_process *traced, struct watched_thread *thread, struct event *event);

/* A tick of the CPU clock, or of memory mode. */
void traced_process_sample_running(struct traced_process *traced);
