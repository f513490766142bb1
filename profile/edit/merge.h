/* Adds profiles up, one at a time, so that only the sum and one more are ever in memory.
 *
 * Weights of time are brought to the finest unit among them. Recordings that ran at once on one machine, of different
 * processes, keep their true times; any other is laid after those before it. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Set the first two members and leave the rest zero. */
struct merger {
    struct profile *sum; /* Starts as the first profile, and is unchanged until another is added. */
    bool wants_timeline; /* The sum has a timeline if this is set and every profile has one. */

    bool has_begun;
    uint16_t last_tick; /* Of the profile that was added last. */
    bool has_unknown_rate, has_several_rates;
    bool has_several_commands, has_lost_timeline;
};

/* Fails, leaving the sum as it was, if the two do not count the same thing. The caller still releases `next`, whose
 * contents are then undefined. A profile with no samples, holds or events adds nothing, not even its notes. */
MUST_CHECK struct error *merger_add(struct merger *merger, struct profile *next);

/* Completes the sum, with a note for each thing that adding up has changed. */
void merger_finish(struct merger *merger);
