#include "sampler/locks/shared_locks.h"

void shared_locks_review(struct followed *followed, event_list *events)
{
    (void)followed;
    (void)events;
}
