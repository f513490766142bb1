/* Samples every thread of a process at one instant, and wakes none. A BPF iterator lists them. One that is on a CPU is
 * captured there by an interrupt; one that is not is copied from here, unless it has not run since it last was. */
#pragma once

#include "sampler/capture/ebpf/program.h"
#include "sampler/capture/sweep_clock.h"
#include "sampler/capture/thread_reader.h"

struct sweeper;

MUST_CHECK struct error *sweeper_open(struct backend_context *context, struct program *program,
                                      struct followed_process *process, struct sweeper **sweeper);

/* Accepts NULL. */
void sweeper_close(struct sweeper *sweeper);

/* Appends to `events`, except for the captures that arrive through the ring. Says whether it got every thread. */
bool sweeper_sweep(struct sweeper *sweeper, const struct sweep_clock *clock, event_list *events);

/* Whether the last sweep took the CPU from one of the process's threads. */
bool sweeper_has_displaced(const struct sweeper *sweeper);

/* Has each thread captured anew at the next sweep. */
void sweeper_forget_captures(struct sweeper *sweeper);
