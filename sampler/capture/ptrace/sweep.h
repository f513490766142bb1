/* Samples every thread of a process. A sleeper is read through /proc and not woken, and not read again until it has
 * run. */
#pragma once

#include "sampler/capture/ptrace/traced_process.h"

/* Says whether it got every thread. */
bool sweep_process(struct traced_process *traced);

/* Has each thread captured anew at the next sweep. */
void sweep_forget_captures(struct traced_process *traced);
