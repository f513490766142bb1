/* The line on stderr that is redrawn during a recording. */
#pragma once

#include "profile/profile.h"

struct progress {
    bool is_enabled, is_drawn;
    uint64_t next_draw_ns;
    size_t counted; /* How many samples of a timeline are in `weight`. */
    double weight;
};

/* Draws nothing unless `is_wanted` and stderr is a terminal. */
void progress_init(struct progress *progress, bool is_wanted);

/* Cheap to call often. `duration_ns` is 0 for no limit. */
void progress_update(struct progress *progress, const struct profile *profile, uint64_t duration_ns);

void progress_erase(struct progress *progress);
