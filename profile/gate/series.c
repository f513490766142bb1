#include "profile/gate/series.h"

#include <math.h>

#include "base/memory.h"

#define USUAL_DEGREES 9 /* Of ten runs. */
#define OUTLIER_DEVIATIONS 3
#define LEAST_RUNS_WITH_OUTLIERS 8

static double period_ms(const struct matching *matching, enum side side)
{
    return 1000.0 / matching->snapshots[side]->rate_hz;
}

struct series series_new(const struct matching *matching)
{
    struct series series;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        series.counts[side] = matching->snapshots[side]->run_count;
        series.values[side] = must_zalloc(series.counts[side] * sizeof(double));
    }
    return series;
}

struct series series_of_unit(const struct matching *matching, const struct unit *unit)
{
    /* The time of one sample is added, as a run may have none and 0 has no logarithm. */
    double least_ms = fmax(period_ms(matching, SIDE_OLD), period_ms(matching, SIDE_NEW));
    struct series series = series_new(matching);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < series.counts[side]; run++)
            series.values[side][run] = log(unit->ms[side][run] + least_ms);
    return series;
}

void series_deinit(struct series *series)
{
    free(series->values[SIDE_OLD]);
    free(series->values[SIDE_NEW]);
}

void series_add(struct series *sum, const struct series *part, double factor)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < sum->counts[side]; run++)
            sum->values[side][run] += factor * part->values[side][run];
}

static double greatest_inlier(const double *values, size_t count, double least_variance)
{
    AUTO_FREE double *sorted = sorted_copy(values, count);
    size_t inliers = count < LEAST_RUNS_WITH_OUTLIERS ? count : count - (count + 5) / 10;
    while (inliers < count && sorted[inliers] - mean_of(sorted, inliers) <=
                                  OUTLIER_DEVIATIONS * sqrt(fmax(least_variance, variance_of(sorted, inliers))))
        inliers++;
    return sorted[inliers - 1];
}

bool series_clamp_outliers(struct series *series, double least_variance)
{
    bool has_any = false;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double *values = series->values[side];
        double limit = greatest_inlier(values, series->counts[side], least_variance);
        for (size_t run = 0; run < series->counts[side]; run++) {
            has_any |= values[run] > limit;
            values[run] = fmin(values[run], limit);
        }
    }
    return has_any;
}

struct difference series_difference(const struct series *series, bool is_paired)
{
    const double *before = series->values[SIDE_OLD], *after = series->values[SIDE_NEW];
    return is_paired ? difference_of_pairs(before, after, series->counts[SIDE_OLD])
                     : difference_of_samples(before, series->counts[SIDE_OLD], after, series->counts[SIDE_NEW]);
}

struct difference series_difference_of_fastest(const struct series *series)
{
    return difference_of_fastest(series->values[SIDE_OLD], series->counts[SIDE_OLD], series->values[SIDE_NEW],
                                 series->counts[SIDE_NEW]);
}

static double series_degrees(const struct series *series)
{
    return (double)(series->counts[SIDE_OLD] + series->counts[SIDE_NEW] - SIDE_COUNT);
}

double series_least_degrees(const struct series *series)
{
    return fmin(series_degrees(series), USUAL_DEGREES);
}

static double series_covariance(const struct series *a, const struct series *b)
{
    double sum = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double a_mean = mean_of(a->values[side], a->counts[side]), b_mean = mean_of(b->values[side], b->counts[side]);
        for (size_t run = 0; run < a->counts[side]; run++)
            sum += (a->values[side][run] - a_mean) * (b->values[side][run] - b_mean);
    }
    return sum / series_degrees(a);
}

double series_variance(const struct series *series)
{
    return series_covariance(series, series);
}

double series_correlation(const struct series *a, const struct series *b)
{
    double scale = sqrt(series_variance(a) * series_variance(b));
    return scale > 0 ? series_covariance(a, b) / scale : 0;
}

struct slope series_fit_slope(const struct series *y, const struct series *x, struct slope prior)
{
    double x_variance = series_variance(x), covariance = series_covariance(y, x);
    double fitted_variance = x_variance > 0 ? covariance * covariance / x_variance : 0;
    double evidence = series_degrees(x) / fmax(series_variance(y) - fitted_variance, 1e-9);
    double variance = 1 / (1 / prior.variance + evidence * x_variance);
    return (struct slope){variance * (prior.mean / prior.variance + evidence * covariance), variance};
}

double series_counting_variance(const struct matching *matching, const struct unit *unit)
{
    double variance = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        variance += 1 / (1 + unit->mean_ms[side] / period_ms(matching, side)) / SIDE_COUNT;
    return variance;
}
