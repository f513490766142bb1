/* The work that a target leaves to its children. */
#pragma once

#include "sampler/target/proc.h"

/* The CPU time so far of all that descend from these processes, alive or waited for, apart from the processes
 * themselves. One that outlives its parent drops out. */
uint64_t offspring_cpu_ns(const pid_list *pids);
