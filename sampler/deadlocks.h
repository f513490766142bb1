/* Follows an inspection's threads from each waiter to the holder of what it waits for. */
#pragma once

#include "sampler/inspect.h"

/* Sets each thread's blocker, and lists the cycles. */
void inspection_find_deadlocks(struct inspection *inspection);

/* Drops the cycles that `earlier` does not have. */
void inspection_confirm_deadlocks(struct inspection *inspection, const struct inspection *earlier);
