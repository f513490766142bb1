#include "profile/gate/pace.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/snapshot/snapshot_builder.h"

#define LEAST_WITNESS_SAMPLES 15 /* In a run. */
#define LEAST_WITNESS_SHARE 0.005
#define LIKENESS 0.03       /* Changes this close are alike, however exactly they were measured. */
#define LIKENESS_ERRORS 2.5 /* And so are those within this many standard errors. */
#define SHIFT_CHANCE 0.005
#define GENERAL_CHANCE 0.002 /* That the loops blame an unchanged program, in one look. */

/* Standard deviations between the means of two days, which no number of runs on each day averages out: of a function
 * against the others, and of the machine as a whole. SNAPSHOT_OTHER is mostly the kernel's start of a process. */
#define SAME_CPU_DRIFT 0.005
#define OTHER_CPU_DRIFT 0.06
#define OTHER_TIME_DRIFT 0.1
#define SAME_CPU_PACE_DRIFT 0.04
#define OTHER_CPU_PACE_DRIFT 0.3

/* A function that varies this many times more than its sample counts explain is at the mercy of its neighbours on the
 * machine, through the caches say, and they may stay for all the runs of one side. */
#define RESTLESS_FACTOR 2

/* Functions drift between days as they vary between runs, and the others show how much of that there has been. These
 * are ratios of the two variances, fitted to long series of runs on a shared virtual machine. */
#define LEAST_UNREST 0.03
#define UNREST_MARGIN 2
#define MOST_UNREST_SHOWN 2 /* By one function, which may really have changed. */

/* A slope is how much more than the pace a function changes. A neighbour on the same core has been seen to slow
 * snprintf() by half, and a chain of multiplications by a tenth. These bound the variance of slopes. */
#define LEAST_SLOPE_VARIANCE 0.0025
#define MOST_SLOPE_VARIANCE 1
#define MOST_RAISE 0.03 /* A slope may explain a growth away, but must not make one up. */
#define CALM_SHIFT 0.1  /* Beyond this the new runs were disturbed, perhaps in a way that no run's slope shows. */

/* Allowances grow without bound on a disturbed machine. But no disturbance has been seen to double a function's time
 * against both the other functions and every calibration loop, so such a growth gets no more allowance than this. */
#define GROSS_GROWTH M_LN2
#define MOST_GROSS_DRIFT 0.1

enum {
    FEW_WITNESSES = 3,
    WEIGHING_ROUNDS = 3
};

/* The pace in each run, as the witnesses other than `unit` have it. Their weight may be 0. */
static struct series pace_without(const struct pace *pace, const struct unit *unit, double *weight)
{
    *weight = 0;
    ARRAY_EACH(witness, &pace->witnesses) {
        *weight += witness->unit == unit ? 0 : witness->weight;
    }
    struct series series = series_new(pace->matching);
    ARRAY_EACH(witness, &pace->witnesses) {
        if (witness->unit != unit && witness->weight > 0)
            series_add(&series, &witness->series, witness->weight / *weight);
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

static void find_witnesses(struct pace *pace)
{
    const struct matching *matching = pace->matching;
    double least_ms[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        least_ms[side] = fmax(LEAST_WITNESS_SAMPLES * 1000.0 / matching->snapshots[side]->rate_hz,
                              LEAST_WITNESS_SHARE * snapshot_total_ms(matching->snapshots[side]));
    ARRAY_EACH(unit, &matching->units) {
        if (unit->mean_ms[SIDE_OLD] < least_ms[SIDE_OLD] || unit->mean_ms[SIDE_NEW] < least_ms[SIDE_NEW])
            continue;
        double variance = series_counting_variance(matching, unit);
        ARRAY_PUSH(&pace->witnesses,
                   (struct witness){unit, series_of_unit(matching, unit), pace_plain_change(pace, unit).mean, variance,
                                    variance, 1 / variance});
    }
}

/* The more steadily a function keeps step with the others, the more its word counts. */
static void weigh_witnesses(struct pace *pace)
{
    for (int round = 0; round < WEIGHING_ROUNDS; round++) {
        ARRAY_EACH(witness, &pace->witnesses) {
            double weight;
            CLEANUP(series_deinit) struct series departures = pace_without(pace, witness->unit, &weight);
            series_add(&departures, &witness->series, -1);
            witness->variance = fmax(series_variance(&departures), witness->counting_variance);
        }
        ARRAY_EACH(witness, &pace->witnesses) {
            witness->weight = 1 / witness->variance;
        }
    }
}

/* Of a witness's change, if its runs have that variance. */
static double error_of(const struct witness *witness, double variance)
{
    return sqrt(variance / (double)witness->series.counts[SIDE_OLD] +
                variance / (double)witness->series.counts[SIDE_NEW]);
}

/* Well-measured functions have about one vote each, so that the largest cannot pass its change off as the machine's.
 * On one model of CPU, what the loops expect has a vote too, which breaks ties. SNAPSHOT_OTHER is mostly
 * over before the functions begin, and does not meet what they meet, so it votes only where they are few. */
static double usual_change(const struct pace *pace)
{
    AUTO_FREE struct weighted *votes = must_zalloc((pace->witnesses.count + 1) * sizeof *votes);
    size_t count = 0;
    double heaviest = 0, second = 0, sum = 0;
    ARRAY_EACH(witness, &pace->witnesses) {
        if (is_other(witness->unit) && pace->witnesses.count > FEW_WITNESSES)
            continue;
        double weight = 1 / hypot(error_of(witness, witness->variance), LIKENESS);
        votes[count++] = (struct weighted){witness->change, weight};
        second = fmax(second, fmin(heaviest, weight));
        heaviest = fmax(heaviest, weight);
        sum += weight;
    }
    double tie_breaker = count > FEW_WITNESSES ? sum / (double)count : fmax(second, heaviest * 0.9);
    if (pace->is_same_cpu)
        votes[count++] =
            (struct weighted){pace->is_interleaved ? 0 : general_change_expected(pace->matching), tie_breaker};
    return weighted_median(votes, count);
}

static void choose_witnesses(struct pace *pace)
{
    find_witnesses(pace);
    if (pace->witnesses.count == 1)
        pace->witnesses.items[0].weight = 0;
    if (pace->witnesses.count < 2)
        return;
    weigh_witnesses(pace);
    double usual = usual_change(pace);
    ARRAY_EACH(witness, &pace->witnesses) {
        if (fabs(witness->change - usual) > fmax(LIKENESS, LIKENESS_ERRORS * error_of(witness, witness->variance)))
            witness->weight = 0;
    }
}

/* Where a general change shows best. The start of a process does not grow with the program's work. */
static struct series shared_series(const struct pace *pace)
{
    const struct unit *other = NULL;
    ARRAY_EACH(witness, &pace->witnesses) {
        other = is_other(witness->unit) ? witness->unit : other;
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
        return pace->matching->snapshots[SIDE_NEW]->mode == MODE_CPU;
    return difference_p_value(pace->general.program) < GENERAL_CHANCE;
}

void pace_init(struct pace *pace, const struct matching *matching, bool is_interleaved)
{
    const char *old_cpu = matching->snapshots[SIDE_OLD]->facts.cpu, *new_cpu = matching->snapshots[SIDE_NEW]->facts.cpu;
    *pace = (struct pace){
        .matching = matching, .is_interleaved = is_interleaved, .is_same_cpu = strcmp(old_cpu, new_cpu) == 0};
    choose_witnesses(pace);
    CLEANUP(series_deinit) struct series paces = pace_without(pace, NULL, &pace->weight);
    struct difference shift = series_difference(&paces, is_interleaved);
    pace->shift = shift.mean;
    double chance = difference_p_value(shift);
    pace->has_shifted = fmin(chance, 1 - chance) < SHIFT_CHANCE;

    CLEANUP(series_deinit) struct series shared = shared_series(pace);
    pace->general = general_change_find(matching, &shared, is_interleaved, pace->is_same_cpu);
    pace->is_calibrated = pace->general.is_split && needs_calibrating(pace);
}

void pace_deinit(struct pace *pace)
{
    ARRAY_EACH(witness, &pace->witnesses) {
        series_deinit(&witness->series);
    }
    free(pace->witnesses.items);
}

/* The more the other functions differ in how the shift hit them, the more this one may. */
static double likely_slope_variance(const struct pace *pace, const struct unit *unit, double shift)
{
    double spread = 0, count = 0;
    ARRAY_EACH(witness, &pace->witnesses) {
        if (witness->unit == unit)
            continue;
        double explained = pow(error_of(witness, witness->counting_variance), 2) +
                           RESTLESS_FACTOR * (witness->variance - witness->counting_variance);
        spread += fmax(-LIKENESS * LIKENESS, pow(witness->change - shift, 2) - explained);
        count++;
    }
    return spread > 0 ? fmin(MOST_SLOPE_VARIANCE, LEAST_SLOPE_VARIANCE + 2 * spread / count / (shift * shift))
                      : LEAST_SLOPE_VARIANCE;
}

/* How far the other functions have drifted from the pace, in units of their own variance from run to run. */
static double unrest_without(const struct pace *pace, const struct unit *unit, double shift)
{
    double sum = 0, count = 0;
    ARRAY_EACH(witness, &pace->witnesses) {
        if (witness->unit == unit)
            continue;
        double unexplained = pow(witness->change - shift, 2) - pow(error_of(witness, witness->variance), 2);
        sum += fmin(MOST_UNREST_SHOWN, unexplained / witness->variance);
        count++;
    }
    return LEAST_UNREST + (sum > 0 ? UNREST_MARGIN * sum / count : 0);
}

/* A neighbour that stays for one whole side makes that side steady, so the other one tells. */
static double restless_variance(const struct series *departures, double explained)
{
    double variance = fmax(variance_of(departures->values[SIDE_OLD], departures->counts[SIDE_OLD]),
                           variance_of(departures->values[SIDE_NEW], departures->counts[SIDE_NEW]));
    return UNREST_MARGIN * fmax(0, variance - UNREST_MARGIN * RESTLESS_FACTOR * explained);
}

static struct difference with_allowance(struct difference difference, const struct series *series, double allowance)
{
    difference.error = sqrt(difference.error * difference.error + allowance);
    difference.degrees = fmax(difference.degrees, series_least_degrees(series));
    return difference;
}

static bool is_gross(const struct pace *pace, const struct unit *unit, double own_change)
{
    return own_change >= GROSS_GROWTH &&
           pace_plain_change(pace, unit).mean - general_change_at_worst(pace->matching) >= GROSS_GROWTH;
}

/* `departures` are the unit's from `paces`. The slope is fitted within each side, and drawn towards 0. */
static struct own_change change_across_days(const struct pace *pace, const struct unit *unit, struct series *departures,
                                            const struct series *paces, double pace_weight)
{
    double explained = series_counting_variance(pace->matching, unit) + 1 / pace_weight;
    /* One such run in a baseline would widen the margin of every later check, until it saw nothing. */
    bool has_wild_run = series_lower_wild_values(departures, explained);
    double shift = series_difference(paces, false).mean, unfitted = series_difference(departures, false).mean;
    double likely_variance = likely_slope_variance(pace, unit, shift);
    struct slope slope = series_fit_slope(departures, paces, (struct slope){0, likely_variance});
    series_add(departures, paces, -slope.mean);
    struct difference difference = series_difference(departures, false);
    difference.mean = fmin(difference.mean, unfitted + MOST_RAISE);

    double drift = pace->is_same_cpu ? SAME_CPU_DRIFT : OTHER_CPU_DRIFT;
    if (is_other(unit))
        drift = OTHER_TIME_DRIFT;
    double allowance = drift * drift + restless_variance(departures, explained) +
                       unrest_without(pace, unit, shift) * series_variance(departures) +
                       shift * shift * slope.variance + pow(fmax(0, shift - CALM_SHIFT), 2) * likely_variance;
    if (is_gross(pace, unit, difference.mean))
        allowance = fmin(allowance, pow(MOST_GROSS_DRIFT, 2));
    return (struct own_change){with_allowance(difference, departures, allowance), difference.error, has_wild_run};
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
    } else if (pace->is_calibrated) {
        best = difference_widened(best, pow(pace->general.program.error, 2));
        best.mean -= pace->general.machine;
    } else {
        best = with_allowance(best, &series, pow(pace->is_same_cpu ? SAME_CPU_PACE_DRIFT : OTHER_CPU_PACE_DRIFT, 2));
    }
    return (struct own_change){best, best.error, false};
}
