#include "profile/gate/general_change.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* Standard deviations of an unchanged program against the loops, between two days. No number of runs shrinks them. */
#define SAME_SETUP_DRIFT 0.02
#define OTHER_SAMPLING_DRIFT 0.06 /* Another backend or rate costs the program what the loops feel only in part. */
#define OTHER_CPU_DRIFT 0.1

/* What disturbs most runs of one side leaves its fastest not quite alone: they have been seen to take this share. */
#define FLOOR_LIFT 0.4

/* A loop gives a rough reading of a whole run, which flattens a fitted slope. This much of it may be missing. */
#define SLOPE_FLATTENING 0.5

/* Every program follows the clock rate. A slope is how far it also follows what another loop does beyond that, and is
 * taken to be this until the runs tell more. A neighbour on the same core has been seen to slow the parallel loop by a
 * quarter, Python by half, and a chain of multiplications hardly at all. */
static const struct influence {
    enum calibration_loop loop;
    double slope, deviation;
} influences[] = {
    {CALIBRATION_PARALLEL, 0.7, 0.6},
    {CALIBRATION_BRANCHES, 0.2, 0.3},
    {CALIBRATION_FAULTS, 0.05, 0.1},
    {CALIBRATION_MEMORY, 0.03, 0.06},
};

static struct series series_of_loop(const struct matching *matching, enum calibration_loop loop)
{
    struct series series = series_new(matching);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < series.counts[side]; run++)
            series.values[side][run] = log(matching->snapshots[side]->calibrations.items[run].ms[loop]);
    return series;
}

static bool has_calibrations(const struct matching *matching)
{
    return matching->snapshots[SIDE_OLD]->calibrations.count && matching->snapshots[SIDE_NEW]->calibrations.count;
}

static double change_of_loop(const struct matching *matching, enum calibration_loop loop)
{
    CLEANUP(series_deinit) struct series series = series_of_loop(matching, loop);
    return series_difference(&series, false).mean;
}

double general_change_expected(const struct matching *matching)
{
    if (!has_calibrations(matching))
        return 0;
    double clock = change_of_loop(matching, CALIBRATION_CHAIN), change = clock;
    for (size_t i = 0; i < COUNT_OF(influences); i++)
        change += influences[i].slope * (change_of_loop(matching, influences[i].loop) - clock);
    return change;
}

double general_change_at_worst(const struct matching *matching)
{
    double worst = 0;
    for (int loop = 0; loop < CALIBRATION_LOOP_COUNT && has_calibrations(matching); loop++)
        worst = fmax(worst, change_of_loop(matching, loop));
    return worst;
}

static double drift_between(const struct snapshot *before, const struct snapshot *after, bool is_same_cpu)
{
    bool is_sampled_alike =
        before->rate_hz == after->rate_hz && strcmp(before->facts.backend, after->facts.backend) == 0;
    return hypot(is_same_cpu ? SAME_SETUP_DRIFT : OTHER_CPU_DRIFT, is_sampled_alike ? 0 : OTHER_SAMPLING_DRIFT);
}

/* The fastest runs of the program are set against the fastest of each loop. The slopes are fitted to all the runs. */
static struct difference net_of_loops(const struct matching *matching, const struct series *shared, double allowance)
{
    CLEANUP(series_deinit) struct series clock = series_of_loop(matching, CALIBRATION_CHAIN);
    CLEANUP(series_deinit) struct series rest = series_new(matching);
    series_add(&rest, shared, 1);
    series_add(&rest, &clock, -1);
    struct difference net = series_difference_of_floors(shared), of_clock = series_difference_of_floors(&clock);
    net.mean -= of_clock.mean;
    allowance += of_clock.error * of_clock.error;
    for (size_t i = 0; i < COUNT_OF(influences); i++) {
        CLEANUP(series_deinit) struct series loop = series_of_loop(matching, influences[i].loop);
        double beyond = series_difference_of_floors(&loop).mean - of_clock.mean;
        series_add(&loop, &clock, -1);
        struct slope slope =
            series_fit_slope(&rest, &loop, (struct slope){influences[i].slope, pow(influences[i].deviation, 2)});
        series_add(&rest, &loop, -slope.mean);
        net.mean -= slope.mean * beyond;
        allowance += beyond * beyond * (slope.variance + pow(SLOPE_FLATTENING * slope.mean, 2));
    }
    net = difference_widened(net, allowance);
    net.degrees = fmax(net.degrees, series_least_degrees(shared));
    return net;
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
    struct general_change change = {.is_split = !is_interleaved && has_calibrations(matching), .program = plain};
    if (change.is_split) {
        change.in_slow_runs = plain.mean - series_difference_of_floors(shared).mean;
        double drift = hypot(drift_between(before, after, is_same_cpu), FLOOR_LIFT * change.in_slow_runs);
        change.program = net_of_loops(matching, shared, drift * drift);
    }
    change.program.mean += lost_part(after) - lost_part(before);
    change.machine = change.is_split ? plain.mean - change.program.mean : 0;
    return change;
}
