/* Makes a lock in shared memory one lock, in all the followed processes that map it and at whatever address. */
#pragma once

#include "sampler/capture/followed.h"

/* Makes each process watch the shared locks that any other watches, and reports the new ones. Also reports the time
 * for which a lock is held by an outsider: a thread that we do not follow. Call it before each sweep or poll. */
void shared_locks_review(struct followed *followed, event_list *events);
