/* Cuts a profile that is still being recorded into segments, and adds segments up again. See window.h. */
#pragma once

#include "profile/profile.h"

struct cut {
    uint64_t start_ns, end_ns;
    uint64_t previous_end_ns; /* Of the cut before, or 0. */
    bool is_last;             /* Nothing stays behind. */
};

/* Initialises `segment` with what `profile` has from before the cut's end, and with its tallies and totals, and takes
 * those out of it. Its ids stay good. Its lasting notes stay too, and so does each counter's value, as of the end. */
void profile_cut(struct profile *profile, const struct cut *cut, struct profile *segment);

/* As segment_add_to(), for what the segment has from `from_ns` to before `to_ns`. Tallies and totals are shared out in
 * proportion, and a hold or a span goes by its end. */
void profile_add_stretch(struct profile *sum, const struct profile *segment, uint64_t from_ns, uint64_t to_ns);
