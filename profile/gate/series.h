/* A number for each run of each side, which is mostly the logarithm of a time. */
#pragma once

#include "profile/gate/matching.h"
#include "profile/gate/statistics.h"

struct series {
    double *values[SIDE_COUNT];
    size_t counts[SIDE_COUNT];
};

/* All its numbers are 0. */
struct series series_new(const struct matching *matching);
struct series series_of_unit(const struct matching *matching, const struct unit *unit);
void series_deinit(struct series *series);

void series_add(struct series *sum, const struct series *part, double factor);

/* Winsorizes: on each side, about one value in ten may be an outlier, far above all the rest, whose variance is taken
 * to be at least `least_variance`. Outliers are lowered to the greatest of the rest. Returns whether there were any. */
bool series_clamp_outliers(struct series *series, double least_variance);

struct difference series_difference(const struct series *series, bool is_paired);
struct difference series_difference_of_fastest(const struct series *series);

/* The pooled variance: of each run about the mean of its own side. */
double series_variance(const struct series *series);
double series_correlation(const struct series *a, const struct series *b);

/* The least degrees of freedom for a difference across days. Welch's test gives a short baseline as few as three, which
 * multiply the error, between-day variance included, by 15 or more: enough to hide a function that takes three times as
 * long. But the other side's runs show how the program varies too, so they count, up to what a baseline of the usual
 * length has. */
double series_least_degrees(const struct series *series);

struct slope {
    double mean, variance;
};

/* The regression slope of `y` on `x`, within each side. The less the runs tell, the more it is shrunk towards
 * `prior`. */
struct slope series_fit_slope(const struct series *y, const struct series *x, struct slope prior);

/* The part of the variance of a unit's series that comes from counting samples. */
double series_counting_variance(const struct matching *matching, const struct unit *unit);
