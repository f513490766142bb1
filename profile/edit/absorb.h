/* Copies what one profile holds into another, under that one's ids. Private to the merger. */
#pragma once

#include "profile/profile.h"

/* Copies the samples, holds, locks, events and notes. `shift_ns` is added to times, modulo 2^64. A thread or a lock
 * that `sum` has already is continued, so with a timeline its samples must all come later. */
void profile_absorb(struct profile *sum, const struct profile *part, uint64_t shift_ns);
