/* What a sum of segments does about locks that cannot simply be added up. */
#pragma once

#include "profile/edit/copier.h"

/* A hold that goes on is in each segment, a little longer, so the sum keeps only the latest word of it. The first of
 * these goes before a segment's ended holds are added, and the second after. */
void sum_drop_open_holds(struct profile *sum);
void sum_add_open_holds(struct copier *copier, uint64_t until_ns);

/* By pid: for how long the sum has watched a lock of the process or, with none, how long the sum is. */
struct map sum_time_by_pid(const struct profile *sum);

/* A lock that is found by its use was looked for in the earlier segments too, and its shares must be of all that time.
 * The locks from `first_new` on have come with a stretch of `length_ns`, and `earlier_ns_by_pid` is from before it. */
void sum_backdate_locks(struct profile *sum, size_t first_new, uint64_t length_ns, const struct map *earlier_ns_by_pid);
