/* What a dump says about locks, for people. */
#pragma once

#include "sampler/inspect.h"

/* What follows a thread's state, such as ", holds a and b, waits for c"; or "". For the caller to free. */
char *dump_describe_locks(const struct inspection *inspection, const struct inspected_thread *thread);

/* On stdout. Prints nothing if there are none. */
void dump_print_deadlocks(const struct inspection *inspection);
