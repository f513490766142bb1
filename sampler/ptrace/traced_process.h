/* Captures the threads of one process by ptrace, one at a time. */
#pragma once

#include "sampler/ptrace/growth.h"
#include "sampler/ptrace/maps_watch.h"
#include "sampler/ptrace/thread_table.h"
#include "sampler/ptrace/tracee.h"
#include "sampler/sweep_clock.h"
#include "sampler/thread_reader.h"

struct traced_process {
    struct backend_context *context;
    struct followed_process *process;
    const struct sweep_clock *sweep_clock; /* NULL unless the mode sweeps. */
    int64_t period_ns;
    struct thread_table threads;
    struct growth_watch growth;
    struct maps_watch maps;
    struct thread_reader reader;
    struct tracee tracee;
    struct tracee dead_main_thread; /* It exited while attached, and cannot be reaped before the other threads. */
    uint64_t tick_ns;               /* When the sample that `tracee` is stopping for was due. */
    uint64_t sampled_weight;
    size_t first_turn; /* The thread that a tick begins with. */
    bool was_refused;
};

struct traced_process *traced_process_new(struct backend_context *context, struct followed_process *process,
                                          const struct sweep_clock *sweep_clock);
void traced_process_free(struct traced_process *traced);

/* Reports what it has mapped. */
void traced_process_look_at_code(struct traced_process *traced);

/* Starts the accounts afresh. */
void traced_process_start(struct traced_process *traced);

/* Brings the threads up to date for the tick that was due at `tick_ns`. False if nothing can be sampled now. */
bool traced_process_begin_tick(struct traced_process *traced, uint64_t tick_ns);

/* Stops the thread and samples it. False if it is slow to stop, which leaves it to traced_process_settle(). */
bool traced_process_stop(struct traced_process *traced, struct watched_thread *thread);

/* Finishes the sample of a thread that was slow to stop, if it stops by the deadline. True if none is left. */
bool traced_process_settle(struct traced_process *traced, uint64_t deadline_ns);

/* A capture of the thread that lacks only its registers and memory. */
struct event *traced_process_new_capture(const struct traced_process *traced, struct watched_thread *thread);

/* Weighs a capture and queues it. Takes over `event`, and says whether it was kept. */
bool traced_process_deliver(struct traced_process *traced, struct watched_thread *thread, struct event *event);

/* A tick of the CPU clock, or of memory mode. */
void traced_process_sample_running(struct traced_process *traced);
