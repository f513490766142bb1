/* What a filter by time or by span does to the figures that are not samples. Private to the filter. */
#pragma once

#include "profile/edit/filter_spans.h"

/* The part of the recording that --from and --to leave. */
struct interval filter_chosen_range(const struct filter *filter, const struct profile *profile);

/* A CPU profile has no samples of the time that the chosen spans waited, and an off-CPU profile none of the time that
 * they ran. Adds that time to their threads as a frame, so that shares are of all of the spans' time. */
void filter_add_unsampled_time(const struct filter *filter, const struct span_choice *choice, struct profile *profile);

/* Cuts each lock's totals down to the chosen times, in step with its samples. Call it before any are dropped. */
void filter_narrow_lock_totals(const struct filter *filter, const struct span_choice *choice, struct profile *profile);
