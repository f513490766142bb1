/* Cuts a profile that is still being recorded into segments, and adds segments up again. See window.h. */
#pragma once

#include "profile/profile.h"

struct cut {
    uint64_t start_ns, end_ns;
    uint64_t previous_end_ns; /* The end of the cut before, or 0. */
    bool is_last;             /* The segment takes everything, even from after its end. */
};

/* Initialises `segment`, and moves into it the tallies, the totals and all that `profile` has from before the cut's
 * end. The profile's ids stay valid. It keeps its lasting notes, and each counter's value and the live heap as of the
 * cut's end. */
void profile_cut(struct profile *profile, const struct cut *cut, struct profile *segment);

/* As segment_add_to(), for what the segment has from `from_ns` to before `to_ns`. Tallies and totals are shared out in
 * proportion, and a hold or a span goes by its end. */
void profile_add_stretch(struct profile *sum, const struct profile *segment, uint64_t from_ns, uint64_t to_ns);

typedef ARRAY(struct counter_value) counter_list;

/* The last value that each counter had by that instant, without arguments, for the caller to date and to free. Where
 * there are too many counters, it keeps the newest. */
counter_list profile_counters_at(const struct profile *profile, uint64_t ts_ns);
