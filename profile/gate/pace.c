#include "profile/gate/pace.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/snapshot/snapshot_builder.h"

#define LEAST_CONTROL_SAMPLES 15 /* In a run. */
#define LEAST_CONTROL_SHARE 0.005
#define ALIKE_CHANGE 0.03 /* Changes this close are alike, however exactly they were measured. */
#define ALIKE_ERRORS 2.5  /* And so are those within this many standard errors. */
#define SHIFT_ALPHA 0.005
#define GENERAL_ALPHA 0.002 /* The significance level at which the calibration loops blame the program. */

/* Drift is the standard deviation between the means of two days, which no number of runs on each day averages out. The
 * first three are of a function against the others, and the last two of the machine as a whole. SNAPSHOT_OTHER is
 * mostly the time that the kernel takes to start a process. */
#define SAME_CPU_DRIFT 0.005
#define OTHER_CPU_DRIFT 0.06
#define OTHER_TIME_DRIFT 0.1
#define SAME_CPU_PACE_DRIFT 0.04
#define OTHER_CPU_PACE_DRIFT 0.3

/* A function is overdispersed if it varies this many times more than its sample counts explain. It is then sensitive to
 * other programs on the machine, through the caches say, and those may stay for all the runs of one side. */
#define OVERDISPERSION_FACTOR 2

/* A function's between-day variance is taken to be a multiple of its between-run variance, and the other functions show
 * how large that ratio is. These bounds were fitted to long series of runs on a shared virtual machine. */
#define LEAST_DRIFT_RATIO 0.03
#define DRIFT_MARGIN 2
#define MOST_DRIFT_RATIO 2 /* The most that one function adds, as it may really have changed. */

/* A function's slope is how much more than the pace it changes. Another program on the same core has been seen to slow
 * snprintf() by half, and a chain of multiplications by a tenth. These bound the prior variance of slopes. */
#define LEAST_SLOPE_VARIANCE 0.0025
#define MOST_SLOPE_VARIANCE 1
#define MOST_SLOPE_GAIN 0.03  /* Correcting for a slope may explain a growth away, but must not make one up. */
#define UNDISTURBED_SHIFT 0.1 /* Beyond this shift the new runs were disturbed, perhaps in a way that slopes miss. */

/* The between-day variance grows without bound on a disturbed machine. But no disturbance has been seen to double a
 * function's time against both the other functions and every calibration loop, so for such a growth it is capped. */
#define GROSS_GROWTH M_LN2
#define MOST_GROSS_DRIFT 0.1

enum {
    FEW_CONTROLS = 3,
    WEIGHING_ROUNDS = 3
};

/* The pace in each run: the weighted mean of the controls other than `unit`. `weight` gets their total, which may be
 * 0. */
static struct series pace_without(const struct pace *pace, const struct unit *unit, double *weight)
{
    *weight = ARRAY_SUM(double, control, &pace->controls, control->unit == unit ? 0 : control->weight);
    struct series series = series_new(pace->matching);
    ARRAY_EACH(control, &pace->controls) {
        if (control->unit != unit && control->weight > 0)
            series_add(&series, &control->series, control->weight / *weight);
    }
    return series;
}

struct difference pace_plain_change(const struct pace *pace, const struct unit *unit)
{
    CLEANUP(series_deinit) struct series series = series_of_unit(pace->matching, unit);
    return series_difference(&series, pace->is_interleaved);
}

static bool is_other(const struct unit *unit)
{
    return unit->names[SIDE_NEW] && strcmp(unit->names[SIDE_NEW], SNAPSHOT_OTHER) == 0;
}

static void find_controls(struct pace *pace)
{
    const struct matching *matching = pace->matching;
    double least_ms[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        least_ms[side] = fmax(LEAST_CONTROL_SAMPLES * 1000.0 / matching->snapshots[side]->rate_hz,
                              LEAST_CONTROL_SHARE * snapshot_total_ms(matching->snapshots[side]));
    ARRAY_EACH(unit, &matching->units) {
        if (unit->mean_ms[SIDE_OLD] < least_ms[SIDE_OLD] || unit->mean_ms[SIDE_NEW] < least_ms[SIDE_NEW])
            continue;
        double variance = series_counting_variance(matching, unit);
        ARRAY_PUSH(&pace->controls,
                   (struct control){unit, series_of_unit(matching, unit), pace_plain_change(pace, unit).mean, variance,
                                    variance, 1 / variance});
    }
}

/* Inverse-variance weights: the more closely a control follows the others, the more it counts. */
static void weigh_controls(struct pace *pace)
{
    for (int round = 0; round < WEIGHING_ROUNDS; round++) {
        ARRAY_EACH(control, &pace->controls) {
            double weight;
            CLEANUP(series_deinit) struct series residuals = pace_without(pace, control->unit, &weight);
            series_add(&residuals, &control->series, -1);
            control->variance = fmax(series_variance(&residuals), control->counting_variance);
        }
        ARRAY_EACH(control, &pace->controls) {
            control->weight = 1 / control->variance;
        }
    }
}

/* The standard error of a control's change, if its runs have that variance. */
static double error_of(const struct control *control, double variance)
{
    return sqrt(variance / (double)control->series.counts[SIDE_OLD] +
                variance / (double)control->series.counts[SIDE_NEW]);
}

/* The weighted median of the controls' changes. Well-measured functions have about one vote each, so that the largest
 * cannot pass its change off as the machine's. On one model of CPU, the change of the clock rate has a vote too, which
 * breaks ties in favour of the functions that neighbours disturb least. SNAPSHOT_OTHER is mostly over before the
 * functions begin, and so runs under other conditions: it votes only where they are few. */
static double median_change(const struct pace *pace)
{
    AUTO_FREE struct weighted *votes = must_zalloc((pace->controls.count + 1) * sizeof *votes);
    size_t count = 0;
    double heaviest = 0, second = 0, sum = 0;
    ARRAY_EACH(control, &pace->controls) {
        if (is_other(control->unit) && pace->controls.count > FEW_CONTROLS)
            continue;
        double weight = 1 / hypot(error_of(control, control->variance), ALIKE_CHANGE);
        votes[count++] = (struct weighted){control->change, weight};
        second = fmax(second, fmin(heaviest, weight));
        heaviest = fmax(heaviest, weight);
        sum += weight;
    }
    double tie_breaker = count > FEW_CONTROLS ? sum / (double)count : fmax(second, heaviest * 0.9);
    if (pace->is_same_cpu)
        votes[count++] =
            (struct weighted){pace->is_interleaved ? 0 : general_change_of_clock(pace->matching), tie_breaker};
    return weighted_median(votes, count);
}

static void choose_controls(struct pace *pace)
{
    find_controls(pace);
    if (pace->controls.count == 1)
        pace->controls.items[0].weight = 0;
    if (pace->controls.count < 2)
        return;
    weigh_controls(pace);
    double usual = median_change(pace);
    ARRAY_EACH(control, &pace->controls) {
        if (fabs(control->change - usual) > fmax(ALIKE_CHANGE, ALIKE_ERRORS * error_of(control, control->variance)))
            control->weight = 0;
    }
}

/* The series in which a change of all functions shows best. It leaves out the start of the process, which does not grow
 * with the program's work. */
static struct series shared_series(const struct pace *pace)
{
    const struct unit *other = NULL;
    ARRAY_EACH(control, &pace->controls) {
        other = is_other(control->unit) ? control->unit : other;
    }
    double weight;
    struct series series = pace_without(pace, other, &weight);
    if (weight > 0 && !pace->is_interleaved)
        return series;
    series_deinit(&series);
    return series_of_unit(pace->matching, &pace->matching->whole);
}

/* A program that seems to have got faster everywhere gets no credit for it, which could hide a regression: the baseline
 * may have met a disturbance that missed the loops, or the program may sleep and so not follow a slower machine. */
static bool needs_calibrating(const struct pace *pace)
{
    if (pace->weight == 0)
        return matching_counts_cpu_time(pace->matching);
    return difference_p_value(pace->general.program) < GENERAL_ALPHA;
}

void pace_init(struct pace *pace, const struct matching *matching, bool is_interleaved)
{
    const char *old_cpu = matching->snapshots[SIDE_OLD]->facts.cpu, *new_cpu = matching->snapshots[SIDE_NEW]->facts.cpu;
    *pace = (struct pace){
        .matching = matching, .is_interleaved = is_interleaved, .is_same_cpu = strcmp(old_cpu, new_cpu) == 0};
    choose_controls(pace);
    CLEANUP(series_deinit) struct series paces = pace_without(pace, NULL, &pace->weight);
    struct difference shift = series_difference(&paces, is_interleaved);
    pace->shift = shift.mean;
    double chance = difference_p_value(shift);
    pace->has_shifted = fmin(chance, 1 - chance) < SHIFT_ALPHA;

    CLEANUP(series_deinit) struct series shared = shared_series(pace);
    pace->general = general_change_find(matching, &shared, is_interleaved, pace->is_same_cpu);
    pace->is_calibrated = pace->general.is_split && needs_calibrating(pace);
}

void pace_deinit(struct pace *pace)
{
    ARRAY_FREE(control, &pace->controls, series_deinit(&control->series));
}

/* The prior variance of the unit's slope: the more the controls differ in how the shift hit them, the more it may. */
static double prior_slope_variance(const struct pace *pace, const struct unit *unit, double shift)
{
    double spread = 0, count = 0;
    ARRAY_EACH(control, &pace->controls) {
        if (control->unit == unit)
            continue;
        double explained = pow(error_of(control, control->counting_variance), 2) +
                           OVERDISPERSION_FACTOR * (control->variance - control->counting_variance);
        spread += fmax(-ALIKE_CHANGE * ALIKE_CHANGE, pow(control->change - shift, 2) - explained);
        count++;
    }
    return spread > 0 ? fmin(MOST_SLOPE_VARIANCE, LEAST_SLOPE_VARIANCE + 2 * spread / count / (shift * shift))
                      : LEAST_SLOPE_VARIANCE;
}

/* The ratio of between-day to between-run variance, from how far the controls other than `unit` have drifted from the
 * pace. */
static double drift_ratio_without(const struct pace *pace, const struct unit *unit, double shift)
{
    double sum = 0, count = 0;
    ARRAY_EACH(control, &pace->controls) {
        if (control->unit == unit)
            continue;
        double unexplained = pow(control->change - shift, 2) - pow(error_of(control, control->variance), 2);
        sum += fmin(MOST_DRIFT_RATIO, unexplained / control->variance);
        count++;
    }
    return LEAST_DRIFT_RATIO + (sum > 0 ? DRIFT_MARGIN * sum / count : 0);
}

/* The between-day variance that overdispersion implies. A disturbance that lasts for one whole side makes that side
 * steady, so the side that varies more is used. */
static double overdispersion_variance(const struct series *residuals, double explained)
{
    double variance = fmax(variance_of(residuals->values[SIDE_OLD], residuals->counts[SIDE_OLD]),
                           variance_of(residuals->values[SIDE_NEW], residuals->counts[SIDE_NEW]));
    return DRIFT_MARGIN * fmax(0, variance - DRIFT_MARGIN * OVERDISPERSION_FACTOR * explained);
}

static struct difference with_day_variance(struct difference difference, const struct series *series,
                                           double day_variance)
{
    difference.error = sqrt(difference.error * difference.error + day_variance);
    difference.degrees = fmax(difference.degrees, series_least_degrees(series));
    return difference;
}

static bool is_gross(const struct pace *pace, const struct unit *unit, double own_change)
{
    return own_change >= GROSS_GROWTH &&
           pace_plain_change(pace, unit).mean - general_change_at_worst(pace->matching) >= GROSS_GROWTH;
}

/* `residuals` is the unit's series less `paces`. The slope is fitted within each side, and shrunk towards 0. */
static struct own_change change_across_days(const struct pace *pace, const struct unit *unit, struct series *residuals,
                                            const struct series *paces, double pace_weight)
{
    double explained = series_counting_variance(pace->matching, unit) + 1 / pace_weight;
    /* One outlier in a baseline would widen the margin of every later check, until it detected nothing. */
    bool has_outlier = series_clamp_outliers(residuals, explained);
    double shift = series_difference(paces, false).mean, unfitted = series_difference(residuals, false).mean;
    double prior_variance = prior_slope_variance(pace, unit, shift);
    struct slope slope = series_fit_slope(residuals, paces, (struct slope){0, prior_variance});
    series_add(residuals, paces, -slope.mean);
    struct difference difference = series_difference(residuals, false);
    difference.mean = fmin(difference.mean, unfitted + MOST_SLOPE_GAIN);

    double drift = pace->is_same_cpu ? SAME_CPU_DRIFT : OTHER_CPU_DRIFT;
    if (is_other(unit))
        drift = OTHER_TIME_DRIFT;
    double day_variance = drift * drift + overdispersion_variance(residuals, explained) +
                          drift_ratio_without(pace, unit, shift) * series_variance(residuals) +
                          shift * shift * slope.variance + pow(fmax(0, shift - UNDISTURBED_SHIFT), 2) * prior_variance;
    if (is_gross(pace, unit, difference.mean))
        day_variance = fmin(day_variance, pow(MOST_GROSS_DRIFT, 2));
    return (struct own_change){with_day_variance(difference, residuals, day_variance), difference.error, has_outlier};
}

struct own_change pace_own_change(const struct pace *pace, const struct unit *unit)
{
    double weight;
    CLEANUP(series_deinit) struct series paces = pace_without(pace, unit, &weight);
    CLEANUP(series_deinit) struct series series = series_of_unit(pace->matching, unit);
    struct difference best = series_difference(&series, pace->is_interleaved);
    series_add(&series, &paces, -1);
    if (pace->is_interleaved) {
        struct difference paced = series_difference(&series, true);
        best = pace->has_shifted || best.error < paced.error ? best : paced;
    } else if (weight > 0) {
        struct own_change own = change_across_days(pace, unit, &series, &paces, weight);
        if (pace->is_calibrated) {
            own.difference = difference_widened(own.difference, pow(pace->general.program.error, 2));
            own.difference.mean += series_difference(&paces, false).mean - pace->general.machine;
        }
        return own;
    } else if (pace->is_calibrated || (pace->general.is_split && matching_counts_cpu_time(pace->matching))) {
        best = difference_widened(best, pow(pace->general.program.error, 2));
        best.mean -= pace->general.machine;
    } else {
        best = with_day_variance(best, &series, pow(pace->is_same_cpu ? SAME_CPU_PACE_DRIFT : OTHER_CPU_PACE_DRIFT, 2));
    }
    return (struct own_change){best, best.error, false};
}
