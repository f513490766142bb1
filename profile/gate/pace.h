/* Tells a function's own change from the machine's pace, which differs from run to run and from day to day.
 * The pace is read off the functions that changed alike. All differences are of the logarithms of times. */
#pragma once

#include "profile/gate/matching.h"
#include "profile/gate/statistics.h"

/* A function that is taken not to have changed. */
struct witness {
    const struct unit *unit;
    double weight;
};

struct pace {
    const struct matching *matching;
    bool is_interleaved, is_same_cpu;
    ARRAY(struct witness) witnesses;

    /* In the same work, if there are at least two witnesses; otherwise 0. */
    double shift;
    bool has_shifted; /* Beyond doubt. Between interleaved runs, that is the program's doing. */
};

void pace_init(struct pace *pace, const struct matching *matching, bool is_interleaved);
void pace_deinit(struct pace *pace);

/* The change as it was measured, pace and all. */
struct difference pace_plain_change(const struct pace *pace, const struct unit *unit);

/* The change that is the unit's own. Its error allows for what the runs cannot show. */
struct difference pace_own_change(const struct pace *pace, const struct unit *unit);
