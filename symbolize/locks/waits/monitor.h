/* Finds the monitor that a thread of the HotSpot JVM waits to enter, for `synchronized`. The thread sleeps on a futex
 * of its own, but the functions that wait have the monitor's address in their frames. */
#pragma once

#include <sys/types.h>

#include "symbolize/stack_copy.h"

/* Returns its address, or 0. `tid` is any live thread of the process. */
uint64_t monitor_find(pid_t tid, const struct stack_copy *stack, uint64_t stack_pointer);
