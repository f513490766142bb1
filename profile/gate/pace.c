#include "profile/gate/pace.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

#define LEAST_WITNESS_SAMPLES 15 /* In a run. */
#define LEAST_WITNESS_SHARE 0.005
#define LIKENESS 0.03     /* Changes this close are alike, however exactly they were measured. */
#define LIKENESS_ERRORS 2.5 /* And so are those within this many standard errors. */
#define SHIFT_CHANCE 0.005

/* Standard deviations between the means of two days, which no number of runs on each day averages out: of a function
 * against the others, and of the machine as a whole. */
#define SAME_CPU_DRIFT 0.01
#define OTHER_CPU_DRIFT 0.06
#define SAME_CPU_PACE_DRIFT 0.04
#define OTHER_CPU_PACE_DRIFT 0.3

/* A function that varies this many times more than its sample counts explain is at the mercy of its neighbours on the
 * machine, through the caches say, and they may stay for all the runs of one side. */
#define RESTLESS_FACTOR 2

enum {
    WEIGHING_ROUNDS = 3
};

/* A number for each run of each side. */
struct series {
    double *values[SIDE_COUNT];
};

static void series_deinit(struct series *series)
{
    free(series->values[SIDE_OLD]);
    free(series->values[SIDE_NEW]);
}

static size_t runs_of(const struct pace *pace, enum side side)
{
    return pace->matching->snapshots[side]->run_count;
}

static double period_ms(const struct pace *pace, enum side side)
{
    return 1000.0 / pace->matching->snapshots[side]->rate_hz;
}

/* One sample is added, as a run may have none. */
static double log_time(const struct pace *pace, const struct unit *unit, enum side side, size_t run)
{
    return log(unit->ms[side][run] + fmax(period_ms(pace, SIDE_OLD), period_ms(pace, SIDE_NEW)));
}

/* The variance of a log time that comes from counting samples. */
static double counting_variance(const struct pace *pace, const struct unit *unit, enum side side)
{
    return 1 / (1 + unit->mean_ms[side] / period_ms(pace, side));
}

static double weight_of_others(const struct pace *pace, const struct unit *unit)
{
    double weight = 0;
    ARRAY_EACH(witness, &pace->witnesses) {
        weight += witness->unit == unit ? 0 : witness->weight;
    }
    return weight;
}

/* The log times of `unit`, if there is one, plus `sign` times the weighted mean of the other witnesses'. */
static struct series make_series(const struct pace *pace, const struct unit *unit, double sign)
{
    struct series series;
    double all = weight_of_others(pace, unit);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double *values = series.values[side] = must_zalloc(runs_of(pace, side) * sizeof *values);
        for (size_t run = 0; unit && run < runs_of(pace, side); run++)
            values[run] = log_time(pace, unit, side, run);
        ARRAY_EACH(witness, &pace->witnesses) {
            for (size_t run = 0; sign != 0 && witness->unit != unit && run < runs_of(pace, side); run++)
                values[run] += sign * witness->weight / all * log_time(pace, witness->unit, side, run);
        }
    }
    return series;
}

static struct difference difference_of(const struct pace *pace, const struct series *series)
{
    const double *before = series->values[SIDE_OLD], *after = series->values[SIDE_NEW];
    return pace->is_interleaved ? difference_of_pairs(before, after, runs_of(pace, SIDE_OLD))
                                : difference_of_samples(before, runs_of(pace, SIDE_OLD), after, runs_of(pace, SIDE_NEW));
}

static double variance_within_sides(const struct pace *pace, const struct series *series)
{
    double squares = 0, degrees = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        squares += variance_of(series->values[side], runs_of(pace, side)) * (double)(runs_of(pace, side) - 1);
        degrees += (double)(runs_of(pace, side) - 1);
    }
    return squares / degrees;
}

static double mean_counting_variance(const struct pace *pace, const struct unit *unit)
{
    return (counting_variance(pace, unit, SIDE_OLD) + counting_variance(pace, unit, SIDE_NEW)) / 2;
}

struct difference pace_plain_change(const struct pace *pace, const struct unit *unit)
{
    CLEANUP(series_deinit) struct series series = make_series(pace, unit, 0);
    return difference_of(pace, &series);
}

static void find_candidates(struct pace *pace)
{
    const struct snapshot *const *snapshots = pace->matching->snapshots;
    double least_ms[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        least_ms[side] = fmax(LEAST_WITNESS_SAMPLES * period_ms(pace, side),
                              LEAST_WITNESS_SHARE * snapshot_total_ms(snapshots[side]));
    ARRAY_EACH(unit, &pace->matching->units) {
        if (unit->mean_ms[SIDE_OLD] >= least_ms[SIDE_OLD] && unit->mean_ms[SIDE_NEW] >= least_ms[SIDE_NEW])
            ARRAY_PUSH(&pace->witnesses, (struct witness){unit, 1 / mean_counting_variance(pace, unit)});
    }
}

/* The more steadily a function keeps step with the others, the more its word counts. */
static void weigh_witnesses(struct pace *pace)
{
    AUTO_FREE double *weights = must_zalloc(pace->witnesses.count * sizeof *weights);
    for (int round = 0; round < WEIGHING_ROUNDS && pace->witnesses.count > 1; round++) {
        for (size_t i = 0; i < pace->witnesses.count; i++) {
            const struct unit *unit = pace->witnesses.items[i].unit;
            CLEANUP(series_deinit) struct series series = make_series(pace, unit, -1);
            weights[i] = 1 / fmax(variance_within_sides(pace, &series), mean_counting_variance(pace, unit));
        }
        for (size_t i = 0; i < pace->witnesses.count; i++)
            pace->witnesses.items[i].weight = weights[i];
    }
}

static double error_of_witness(const struct pace *pace, const struct witness *witness)
{
    return sqrt((1 / (double)runs_of(pace, SIDE_OLD) + 1 / (double)runs_of(pace, SIDE_NEW)) / witness->weight);
}

/* Well-measured functions have about one vote each, so that the largest cannot pass its change off as the machine's.
 * On one model of CPU, "no change" has a vote too, which breaks ties. */
static double usual_change(const struct pace *pace)
{
    AUTO_FREE struct weighted *votes = must_zalloc((pace->witnesses.count + 1) * sizeof *votes);
    size_t count = 0;
    double heaviest = 0, second = 0;
    ARRAY_EACH(witness, &pace->witnesses) {
        double weight = 1 / hypot(error_of_witness(pace, witness), LIKENESS);
        votes[count++] = (struct weighted){pace_plain_change(pace, witness->unit).mean, weight};
        second = fmax(second, fmin(heaviest, weight));
        heaviest = fmax(heaviest, weight);
    }
    if (pace->is_same_cpu)
        votes[count++] = (struct weighted){0, fmax(second, heaviest * 0.9)};
    return weighted_median(votes, count);
}

static void keep_those_alike(struct pace *pace)
{
    double usual = usual_change(pace);
    size_t kept = 0;
    ARRAY_EACH(witness, &pace->witnesses) {
        double distance = fabs(pace_plain_change(pace, witness->unit).mean - usual);
        if (distance <= fmax(LIKENESS, LIKENESS_ERRORS * error_of_witness(pace, witness)))
            pace->witnesses.items[kept++] = *witness;
    }
    pace->witnesses.count = kept;
}

void pace_init(struct pace *pace, const struct matching *matching, bool is_interleaved)
{
    const char *old_cpu = matching->snapshots[SIDE_OLD]->facts.cpu, *new_cpu = matching->snapshots[SIDE_NEW]->facts.cpu;
    *pace = (struct pace){
        .matching = matching, .is_interleaved = is_interleaved, .is_same_cpu = strcmp(old_cpu, new_cpu) == 0};
    find_candidates(pace);
    if (pace->witnesses.count < 2) {
        pace->witnesses.count = 0;
        return;
    }
    weigh_witnesses(pace);
    keep_those_alike(pace);
    if (!pace->witnesses.count)
        return;
    CLEANUP(series_deinit) struct series series = make_series(pace, NULL, 1);
    struct difference shift = difference_of(pace, &series);
    double chance = difference_p_value(shift);
    pace->shift = shift.mean;
    pace->has_shifted = fmin(chance, 1 - chance) < SHIFT_CHANCE;
}

void pace_deinit(struct pace *pace)
{
    free(pace->witnesses.items);
}

static double unexplained_variance(const struct pace *pace, const struct unit *unit, const struct series *series)
{
    double explained = mean_counting_variance(pace, unit) + 1 / weight_of_others(pace, unit);
    return fmax(0, variance_within_sides(pace, series) - RESTLESS_FACTOR * explained);
}

struct difference pace_own_change(const struct pace *pace, const struct unit *unit)
{
    struct difference plain = pace_plain_change(pace, unit);
    if (weight_of_others(pace, unit) == 0) {
        if (!pace->is_interleaved)
            plain.error = hypot(plain.error, pace->is_same_cpu ? SAME_CPU_PACE_DRIFT : OTHER_CPU_PACE_DRIFT);
        return plain;
    }
    CLEANUP(series_deinit) struct series series = make_series(pace, unit, -1);
    struct difference own = difference_of(pace, &series);
    if (pace->is_interleaved)
        return pace->has_shifted || plain.error < own.error ? plain : own;
    double drift = pace->is_same_cpu ? SAME_CPU_DRIFT : OTHER_CPU_DRIFT;
    own.error = sqrt(own.error * own.error + drift * drift + unexplained_variance(pace, unit, &series));
    return own;
}
