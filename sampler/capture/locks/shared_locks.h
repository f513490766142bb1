/* Makes a lock in shared memory one lock, in all the followed processes that map it and at whatever address. */
#pragma once

#include "sampler/capture/followed.h"

/* Has each process watch the shared locks that another does, and reports those that are new to it. It also reports the
 * time for which one is held by a thread that we do not follow. To be called at each turn of the wall clock. */
void shared_locks_review(struct followed *followed, event_list *events);
