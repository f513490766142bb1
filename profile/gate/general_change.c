#include "profile/gate/general_change.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* Standard deviations of an unchanged program against the loops, between two days. No number of runs shrinks them. */
#define SAME_SETUP_DRIFT 0.02
#define OTHER_SAMPLING_DRIFT 0.06 /* Another backend or rate costs the program what the loops feel only in part. */
#define OTHER_CPU_DRIFT 0.1

/* A disturbance of most runs of one side slows its fastest runs too, by up to this share of it, as measured. */
#define FASTEST_RUNS_SHARE 0.4

/* The runs confirm a slope if it is this many standard errors, and its error is at most half the prior's. */
#define SHOWN_SLOPE_ERRORS 3

/* Noise in a covariate flattens the slope that is fitted to it. So the slope is divided by their correlation, as in a
 * reduced major axis, but by no less than this: a weak correlation may as well come from noise in the program. */
#define LEAST_CORRELATION 0.6

/* A weighted mean of calibration loops. Every program follows the clock rate; the slope is how far it also follows the
 * covariate's change beyond the clock rate's. */
struct covariate {
    double weights[CALIBRATION_LOOP_COUNT]; /* They add up to 1. */
    double slope, deviation;                /* The prior mean and standard deviation of the slope. */
    double slope_error;                     /* The share by which a fitted slope may be off, however many the runs. */
};

/* Another program on the same core has been seen to slow the parallel loop by a quarter, the mixed one by half, an
 * interpreter by up to as much again, and a chain of multiplications hardly at all. */
static const struct covariate after_runs[] = {
    {{[CALIBRATION_PARALLEL] = 1}, 0.7, 0.6, 0.5},
    {{[CALIBRATION_BRANCHES] = 1}, 0.2, 0.3, 0.5},
    {{[CALIBRATION_FAULTS] = 1}, 0.05, 0.1, 0.5},
    {{[CALIBRATION_MEMORY] = 1}, 0.03, 0.06, 0.5},
};
static const struct covariate during_runs[] = {
    {{[CALIBRATION_MIXED_DURING] = 0.75, [CALIBRATION_PARALLEL] = 0.25}, 0.8, 0.6, 0.08},
    {{[CALIBRATION_MEMORY] = 1}, 0.03, 0.06, 0.5},
};

/* The calibration loops by which two snapshots are compared. */
struct loop_model {
    enum calibration_loop clock;
    const struct covariate *covariates;
    size_t covariate_count;
    /* Loops after a run may have missed what disturbed it. Disturbances only add time, so the fastest runs of the
     * program are then set against the fastest of each loop. */
    bool is_after_runs;
};

static int count_common_loops(const struct matching *matching)
{
    return MIN(calibration_count_loops(&matching->snapshots[SIDE_OLD]->calibrations),
               calibration_count_loops(&matching->snapshots[SIDE_NEW]->calibrations));
}

static struct loop_model choose_model(const struct matching *matching)
{
    if (count_common_loops(matching) == CALIBRATION_LOOP_COUNT)
        return (struct loop_model){CALIBRATION_CHAIN_DURING, during_runs, COUNT_OF(during_runs), false};
    return (struct loop_model){CALIBRATION_CHAIN, after_runs, COUNT_OF(after_runs), true};
}

static struct series series_of_loop(const struct matching *matching, enum calibration_loop loop)
{
    struct series series = series_new(matching);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < series.counts[side]; run++)
            series.values[side][run] = log(matching->snapshots[side]->calibrations.items[run].ms[loop]);
    return series;
}

static struct series series_of_covariate(const struct matching *matching, const struct covariate *covariate)
{
    struct series sum = series_new(matching);
    for (int loop = 0; loop < count_common_loops(matching); loop++) {
        CLEANUP(series_deinit) struct series series = series_of_loop(matching, loop);
        series_add(&sum, &series, covariate->weights[loop]);
    }
    return sum;
}

static double change_of_loop(const struct matching *matching, enum calibration_loop loop)
{
    CLEANUP(series_deinit) struct series series = series_of_loop(matching, loop);
    return series_difference(&series, false).mean;
}

double general_change_of_clock(const struct matching *matching)
{
    return count_common_loops(matching) ? change_of_loop(matching, choose_model(matching).clock) : 0;
}

double general_change_at_worst(const struct matching *matching)
{
    double worst = 0;
    for (int loop = 0; loop < count_common_loops(matching); loop++)
        worst = fmax(worst, change_of_loop(matching, loop));
    return worst;
}

static double drift_between(const struct snapshot *before, const struct snapshot *after, bool is_same_cpu)
{
    bool is_sampled_alike =
        before->rate_hz == after->rate_hz && strcmp(before->facts.backend, after->facts.backend) == 0;
    return hypot(is_same_cpu ? SAME_SETUP_DRIFT : OTHER_CPU_DRIFT, is_sampled_alike ? 0 : OTHER_SAMPLING_DRIFT);
}

static struct difference compare_sides(const struct loop_model *model, const struct series *series)
{
    return model->is_after_runs ? series_difference_of_fastest(series) : series_difference(series, false);
}

static struct slope fit_slope(const struct loop_model *model, const struct covariate *covariate,
                              const struct series *program, const struct series *loop)
{
    double flattening = model->is_after_runs ? 1 : fmax(series_correlation(program, loop), LEAST_CORRELATION);
    struct slope prior = {flattening * covariate->slope, pow(flattening * covariate->deviation, 2)};
    struct slope fitted = series_fit_slope(program, loop, prior);
    return (struct slope){fitted.mean / flattening, fitted.variance / pow(flattening, 2)};
}

/* Sets the program's part of the change. The slopes are fitted to all the runs, within each side. */
static void take_out_loops(const struct matching *matching, const struct series *shared, double drift,
                           struct general_change *change)
{
    struct loop_model model = choose_model(matching);
    CLEANUP(series_deinit) struct series clock = series_of_loop(matching, model.clock);
    CLEANUP(series_deinit) struct series rest = series_new(matching);
    series_add(&rest, shared, 1);
    series_add(&rest, &clock, -1);
    struct difference net = compare_sides(&model, shared), of_clock = compare_sides(&model, &clock);
    change->in_slow_runs = series_difference(shared, false).mean - net.mean;
    net.mean -= of_clock.mean;
    double day_variance = pow(drift, 2) + pow(FASTEST_RUNS_SHARE * change->in_slow_runs, 2) + pow(of_clock.error, 2);
    for (size_t i = 0; i < model.covariate_count; i++) {
        const struct covariate *covariate = &model.covariates[i];
        CLEANUP(series_deinit) struct series loop = series_of_covariate(matching, covariate);
        double beyond = compare_sides(&model, &loop).mean - of_clock.mean;
        series_add(&loop, &clock, -1);
        struct slope slope = fit_slope(&model, covariate, &rest, &loop);
        series_add(&rest, &loop, -slope.mean);
        net.mean -= slope.mean * beyond;
        change->crowding += model.is_after_runs ? 0 : slope.mean * beyond;
        day_variance += beyond * beyond * (slope.variance + pow(covariate->slope_error * slope.mean, 2));
        double slope_error = sqrt(slope.variance);
        change->follows_loops |= !model.is_after_runs && slope.mean > SHOWN_SLOPE_ERRORS * slope_error &&
                                 slope_error < covariate->deviation / 2;
    }
    change->program = difference_widened(model.is_after_runs ? net : series_difference(&rest, false), day_variance);
    change->program.degrees = fmax(change->program.degrees, series_least_degrees(shared));
}

/* By how much the samples that were lost make the runs seem shorter than they were. */
static double lost_part(const struct snapshot *snapshot)
{
    return log1p((double)snapshot->lost / fmax(1, snapshot_sample_count(snapshot)));
}

struct general_change general_change_find(const struct matching *matching, const struct series *shared,
                                          bool is_interleaved, bool is_same_cpu)
{
    const struct snapshot *before = matching->snapshots[SIDE_OLD], *after = matching->snapshots[SIDE_NEW];
    struct difference plain = series_difference(shared, is_interleaved);
    struct general_change change = {.is_split = !is_interleaved && count_common_loops(matching), .program = plain};
    if (change.is_split)
        take_out_loops(matching, shared, drift_between(before, after, is_same_cpu), &change);
    change.program.mean += lost_part(after) - lost_part(before);
    change.machine = change.is_split ? plain.mean - change.program.mean : 0;
    return change;
}
