#include "profile/gate/general_change.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* Standard deviations of an unchanged program against the loops, between two days. No number of runs shrinks them. */
#define SAME_SETUP_DRIFT 0.02
#define OTHER_SAMPLING_DRIFT 0.06 /* Another backend or rate costs the program what the loops feel only in part. */
#define OTHER_CPU_DRIFT 0.1

/* What disturbs most runs of one side leaves its fastest not quite alone: they have been seen to take this share. */
#define FLOOR_LIFT 0.4

/* A slope of this many standard errors, with at most half the error that it began with, is shown by the runs. */
#define SHOWN_SLOPE_ERRORS 3

/* Every program follows the clock rate. A slope is how far it also follows what another loop does beyond that. */
struct influence {
    enum calibration_loop loop;
    double slope, deviation; /* What the slope is taken to be until the runs tell more. */
    double flattening;       /* A loop gives a rough reading of a run, so this much of a fitted slope may be missing. */
};

/* A neighbour on the same core has been seen to slow the parallel loop by a quarter, the mixed one by half, Python by
 * up to as much again, and a chain of multiplications hardly at all. */
static const struct influence after_runs[] = {
    {CALIBRATION_PARALLEL, 0.7, 0.6, 0.5},
    {CALIBRATION_BRANCHES, 0.2, 0.3, 0.5},
    {CALIBRATION_FAULTS, 0.05, 0.1, 0.5},
    {CALIBRATION_MEMORY, 0.03, 0.06, 0.5},
};
static const struct influence during_runs[] = {
    {CALIBRATION_MIXED_DURING, 0.9, 0.6, 0.08},
    {CALIBRATION_MEMORY, 0.03, 0.06, 0.5},
};

/* The loops by which two snapshots are compared. */
struct yardstick {
    enum calibration_loop clock;
    const struct influence *influences;
    size_t influence_count;
    /* Loops after a run may have missed what disturbed it. Disturbances only add time, so the fastest runs of the
     * program are then set against the fastest of each loop. */
    bool is_after_runs;
};

static int count_common_loops(const struct matching *matching)
{
    return MIN(calibration_count_loops(&matching->snapshots[SIDE_OLD]->calibrations),
               calibration_count_loops(&matching->snapshots[SIDE_NEW]->calibrations));
}

static struct yardstick choose_yardstick(const struct matching *matching)
{
    if (count_common_loops(matching) == CALIBRATION_LOOP_COUNT)
        return (struct yardstick){CALIBRATION_CHAIN_DURING, during_runs, COUNT_OF(during_runs), false};
    return (struct yardstick){CALIBRATION_CHAIN, after_runs, COUNT_OF(after_runs), true};
}

static struct series series_of_loop(const struct matching *matching, enum calibration_loop loop)
{
    struct series series = series_new(matching);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < series.counts[side]; run++)
            series.values[side][run] = log(matching->snapshots[side]->calibrations.items[run].ms[loop]);
    return series;
}

static double change_of_loop(const struct matching *matching, enum calibration_loop loop)
{
    CLEANUP(series_deinit) struct series series = series_of_loop(matching, loop);
    return series_difference(&series, false).mean;
}

double general_change_expected(const struct matching *matching)
{
    if (!count_common_loops(matching))
        return 0;
    struct yardstick yardstick = choose_yardstick(matching);
    double clock = change_of_loop(matching, yardstick.clock), change = clock;
    for (size_t i = 0; i < yardstick.influence_count; i++)
        change += yardstick.influences[i].slope * (change_of_loop(matching, yardstick.influences[i].loop) - clock);
    return change;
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

static struct difference compare_sides(const struct yardstick *yardstick, const struct series *series)
{
    return yardstick->is_after_runs ? series_difference_of_floors(series) : series_difference(series, false);
}

/* Sets the program's part of the change. The slopes are fitted to all the runs, within each side. */
static void take_out_loops(const struct matching *matching, const struct series *shared, double drift,
                           struct general_change *change)
{
    struct yardstick yardstick = choose_yardstick(matching);
    CLEANUP(series_deinit) struct series clock = series_of_loop(matching, yardstick.clock);
    CLEANUP(series_deinit) struct series rest = series_new(matching);
    series_add(&rest, shared, 1);
    series_add(&rest, &clock, -1);
    struct difference net = compare_sides(&yardstick, shared), of_clock = compare_sides(&yardstick, &clock);
    change->in_slow_runs = series_difference(shared, false).mean - net.mean;
    net.mean -= of_clock.mean;
    double allowance = pow(drift, 2) + pow(FLOOR_LIFT * change->in_slow_runs, 2) + pow(of_clock.error, 2);
    for (size_t i = 0; i < yardstick.influence_count; i++) {
        const struct influence *influence = &yardstick.influences[i];
        CLEANUP(series_deinit) struct series loop = series_of_loop(matching, influence->loop);
        double beyond = compare_sides(&yardstick, &loop).mean - of_clock.mean;
        series_add(&loop, &clock, -1);
        struct slope slope =
            series_fit_slope(&rest, &loop, (struct slope){influence->slope, pow(influence->deviation, 2)});
        series_add(&rest, &loop, -slope.mean);
        net.mean -= slope.mean * beyond;
        allowance += beyond * beyond * (slope.variance + pow(influence->flattening * slope.mean, 2));
        double slope_error = sqrt(slope.variance);
        change->follows_loops |= !yardstick.is_after_runs && slope.mean > SHOWN_SLOPE_ERRORS * slope_error &&
                                 slope_error < influence->deviation / 2;
    }
    change->program = difference_widened(yardstick.is_after_runs ? net : series_difference(&rest, false), allowance);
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
