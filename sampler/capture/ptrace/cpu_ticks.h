/* Decides which threads a tick of the CPU clock samples, and what each sample weighs.
 *
 * /proc calls a thread running even while it only waits for a CPU, so sampling all of them alike would over-count those
 * that compete. Instead each thread's samples are paid for out of the CPU time that the kernel has charged it. Time
 * that is written off here is in no sample, so the pipeline counts it as lost. */
#pragma once

#include "sampler/capture/ptrace/stops.h"

/* Writes off what the thread is owed for work that we missed: during a gap, or in many ticks that never caught it. */
void cpu_tick_write_off(struct watched_thread *thread, int64_t period_ns, bool follows_gap);

/* Whether the thread may be on a CPU, or was until we displaced it. */
bool cpu_tick_may_be_running(const struct watched_thread *thread);

bool cpu_tick_is_due(const struct watched_thread *thread, int64_t period_ns);

/* Gives the capture of a stop its weight, which may be none, and takes that off what the thread is owed. */
void cpu_tick_pay(struct watched_thread *thread, const struct stop *stop, struct capture *capture, int64_t period_ns);
