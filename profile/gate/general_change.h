/* The change that most functions share, split into the machine's part, which the calibration loops show, and the
 * program's. Private to the gate. All differences are of the logarithms of times. */
#pragma once

#include "profile/gate/series.h"

struct general_change {
    bool is_split;             /* Both sides have calibrations, and are not interleaved. Otherwise `machine` is 0. */
    double machine;            /* The machine's part: how much longer the same work takes. */
    struct difference program; /* The program's part, with lost samples counted as time. */
    double in_slow_runs;       /* The part of `machine` that only the slower runs show, and the loops do not confirm. */
    double crowding;           /* The part of `machine` that rests on slopes fitted to loops timed during the runs. */
    bool follows_loops;        /* The runs themselves show that the program takes longer when the loops do. */
};

/* The change of the clock rate, which every function follows; 0 unless both sides have calibrations. */
double general_change_of_clock(const struct matching *matching);

/* The change of the loop that was slowed most, and at least 0. */
double general_change_at_worst(const struct matching *matching);

/* `shared` is the series that stands for all the functions together. */
struct general_change general_change_find(const struct matching *matching, const struct series *shared,
                                          bool is_interleaved, bool is_same_cpu);
