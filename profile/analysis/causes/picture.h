/* Turns the causes of waits into a profile, which any format of stacks can draw. */
#pragma once

#include "profile/analysis/causes/causes.h"

/* Initialises `picture` with a sample for each that causes_find() explains. It has the victim's weight, and
 * the thread, stack and state of the root cause; or a marker frame, where that is no sampled thread. */
void causes_to_profile(struct profile *picture, const struct profile *profile, const struct cause_query *query);
