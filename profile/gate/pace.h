/* Tells a function's own change from the machine's pace, which differs from run to run and from day to day.
 * The pace is read off the functions that changed alike, as they meet just what the function meets. Whether its change
 * is really the machine's is for general_change.h to say. All differences are of the logarithms of times. */
#pragma once

#include "profile/gate/general_change.h"

/* A function with enough samples to show the pace. */
struct witness {
    const struct unit *unit;
    struct series series;
    double change, counting_variance;
    double variance; /* Of its runs about the pace. */
    double weight;   /* 0 if it did not change like the others. */
};

struct pace {
    const struct matching *matching;
    bool is_interleaved, is_same_cpu;
    ARRAY(struct witness) witnesses;
    double weight;    /* Of them all. If it is 0, the pace is not known. */
    double shift;     /* The change of pace, or 0. */
    bool has_shifted; /* Beyond doubt. Between interleaved runs, that is the program's doing. */
    struct general_change general;
    bool is_calibrated; /* Functions are measured against the loops: the program has slowed the pace, or has none. */
};

struct own_change {
    struct difference difference; /* Its error allows for what these runs cannot say of other days. */
    double noise;                 /* The error without that allowance, which more runs would shrink. */
    bool has_wild_run;            /* One that took far longer than the rest, and counts as the slowest of them. */
};

void pace_init(struct pace *pace, const struct matching *matching, bool is_interleaved);
void pace_deinit(struct pace *pace);

/* The change as it was measured, pace and all. */
struct difference pace_plain_change(const struct pace *pace, const struct unit *unit);

struct own_change pace_own_change(const struct pace *pace, const struct unit *unit);
