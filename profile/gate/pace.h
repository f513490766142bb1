/* Separates a function's own change from the pace: the factor by which all functions of a run are slow or fast
 * together, which differs from run to run and from day to day. Private to the gate.
 *
 * The pace is estimated from control functions: those that changed alike between the two sides, and that ran under the
 * same conditions as the function being judged. general_change.h decides whether a change of pace is the machine's or
 * the program's. All differences are of the logarithms of times. */
#pragma once

#include "profile/gate/general_change.h"

/* A control function: one with enough samples to estimate the pace from. */
struct control {
    const struct unit *unit;
    struct series series;
    double change;
    double counting_variance; /* What the small number of samples alone explains. */
    double variance;          /* From run to run, once the pace is taken out. */
    double weight;            /* In the estimate of the pace; 0 if it did not change like the others. */
};

struct pace {
    const struct matching *matching;
    bool is_interleaved, is_same_cpu;
    ARRAY(struct control) controls;
    double weight;    /* The sum of their weights. If it is 0, the pace is not known. */
    double shift;     /* The change of pace, or 0. */
    bool has_shifted; /* The shift is significant. Between interleaved runs, the program has caused it. */
    struct general_change general;
    bool is_calibrated; /* The calibration loops stand in for the pace, which is unknown or slowed by the program. */
};

struct own_change {
    struct difference difference; /* Its error includes the between-day variance. */
    double noise;                 /* The error without that variance: the part that more runs would shrink. */
    bool has_outlier;             /* Some run took far longer than the rest, and counts as the slowest of the rest. */
};

void pace_init(struct pace *pace, const struct matching *matching, bool is_interleaved);
void pace_deinit(struct pace *pace);

/* The change as it was measured, with the pace left in. */
struct difference pace_plain_change(const struct pace *pace, const struct unit *unit);

/* The change with the pace taken out. */
struct own_change pace_own_change(const struct pace *pace, const struct unit *unit);
