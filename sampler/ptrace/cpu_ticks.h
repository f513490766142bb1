/* Decides which threads a tick of the CPU clock samples, and what each sample weighs.
 *
 * /proc calls a thread running even while it only waits for a CPU, so sampling all of them alike would over-count those
 * that compete. Instead each thread's samples are paid for out of the CPU time that the kernel has charged it. */
#pragma once

#include "sampler/ptrace/thread_table.h"

bool cpu_tick_is_due(const struct watched_thread *thread, int64_t period_ns);

/* How many periods a capture stands for, which may be none. They are taken off what the thread is owed. */
uint32_t cpu_tick_pay(struct watched_thread *thread, const struct capture *capture, int64_t period_ns);
