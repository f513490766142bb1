/* The change that most functions share, split into the machine's part, which the calibration loops show, and the
 * program's. Private to the gate. All differences are of the logarithms of times. */
#pragma once

#include "profile/gate/series.h"

struct general_change {
    bool is_split;  /* Both sides have calibrations, and did not take turns. If not, all of it is the program's. */
    double machine; /* How much more the same work is measured to take. */
    struct difference program; /* It allows for lost samples. */
    double in_slow_runs; /* The part of `machine` that the fastest runs lack, and that the loops do not vouch for. */
    bool follows_loops;  /* The runs themselves show that the program takes longer when the loops do. */
};

/* What the loops alone say that a typical program's change would be; 0 unless both sides have calibrations. */
double general_change_expected(const struct matching *matching);

/* The change of the loop that was slowed most, and at least 0. */
double general_change_at_worst(const struct matching *matching);

/* `shared` is the series in which the change shows. */
struct general_change general_change_find(const struct matching *matching, const struct series *shared,
                                          bool is_interleaved, bool is_same_cpu);
