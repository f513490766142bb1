/* Samples the running threads of one process by ptrace, one at a time.
 *
 * /proc calls a thread running even while it only waits for a CPU, so sampling all of them alike would over-count those
 * that compete. Instead each thread's samples are paid for out of the CPU time that the kernel has charged it. */
#pragma once

#include "sampler/backend.h"
#include "sampler/ptrace/maps_watch.h"
#include "sampler/ptrace/thread_table.h"
#include "sampler/ptrace/tracee.h"

struct traced_process {
    struct backend_context *context;
    const struct followed_process *process;
    int64_t period_ns;
    struct thread_table threads;
    struct maps_watch maps;
    struct tracee tracee;
    struct tracee dead_main_thread; /* It exited while attached, and cannot be reaped before the other threads. */
    uint64_t tick_ns;               /* When the sample that `tracee` is stopping for was due. */
    uint64_t sampled_weight;
    bool was_refused;
};

struct traced_process *traced_process_new(struct backend_context *context, const struct followed_process *process);
void traced_process_free(struct traced_process *traced);

/* Starts the accounts afresh. */
void traced_process_start(struct traced_process *traced);

/* Takes the samples that were due at `tick_ns`. A thread that is slow to stop is left to traced_process_settle(). */
void traced_process_sample(struct traced_process *traced, uint64_t tick_ns);

/* Finishes the sample of a thread that was slow to stop, if it stops by the deadline. True if none is left. */
bool traced_process_settle(struct traced_process *traced, uint64_t deadline_ns);
