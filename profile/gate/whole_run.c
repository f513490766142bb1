#include "profile/gate/judge.h"

#include <math.h>

/* A growth of all functions prevents a pass from this many standard errors, or from this far over the tolerance. */
#define GENERAL_DOUBT_ERRORS 2.5
#define MOST_GENERAL_LEEWAY 0.05

/* How far a program follows the loops differs from one disturbance to the next, so a pass must hold even if this share
 * of what was put down to a sibling thread was the program's own. */
#define UNPROVEN_CROWDING_SHARE 0.2

/* Once the whole is known to be slower, it takes less to blame the function that makes most of the difference. */
static bool blame_largest_change(struct comparison *comparison)
{
    double pace = 1 + comparison->machine_pct / 100;
    ARRAY_EACH(change, &comparison->changes) {
        if (change->finding != FINDING_MOVED && change->estimate.low_pct > 0 &&
            change->estimate.pct >= comparison->tolerance_pct &&
            change->new_ms / pace - change->old_ms > (comparison->new_ms / pace - comparison->old_ms) / 2) {
            change->finding = FINDING_SLOWER;
            return true;
        }
    }
    return false;
}

/* The growth of all functions alike that is blamed on the program. Off the CPU, time need not follow the machine's
 * pace, so there the calibration loops can show a regression but cannot excuse one. */
static struct difference general_growth(const struct judge *judge)
{
    struct difference growth = judge->pace.general.program;
    if (!matching_counts_cpu_time(&judge->matching))
        growth.mean += judge->pace.general.machine;
    return growth;
}

bool whole_run_blames_unmeasured_machine(const struct judge *judge)
{
    const struct pace *pace = &judge->pace;
    if (pace->is_interleaved || (pace->general.is_split && matching_counts_cpu_time(&judge->matching)))
        return false;
    if (general_growth(judge).mean >= judge->tolerance)
        return true;
    return pace->has_shifted && pace->shift > 0 &&
           ARRAY_ANY(unit, &judge->matching.units,
                     judge_is_large_enough(judge, unit) &&
                         judge_difference(judge, unit, pace_plain_change(pace, unit)).finding == FINDING_SLOWER &&
                         pace_own_change(pace, unit).difference.mean < judge->tolerance);
}

/* Noise is no excuse for a general growth that is well over the tolerance. */
static struct judgement judge_general_growth(const struct judge *judge)
{
    const struct pace *pace = &judge->pace;
    struct difference growth = general_growth(judge);
    struct judgement judgement = {.finding = FINDING_UNCHANGED, .difference = growth};
    judgement.wants_more_runs = growth.mean + 2 * growth.error >= judge->tolerance + 2 * MOST_GENERAL_LEEWAY;
    double doubtful =
        fmin(fmax(judge->tolerance, GENERAL_DOUBT_ERRORS * growth.error), judge->tolerance + MOST_GENERAL_LEEWAY);
    if (pace->is_calibrated && pace->weight > 0 && pace->general.program.mean >= judge->tolerance &&
        judge_plain_times_agree(judge, &judge->matching.whole))
        judgement = (struct judgement){.finding = FINDING_SLOWER, .difference = pace->general.program};
    else if (growth.mean >= doubtful || whole_run_blames_unmeasured_machine(judge))
        judgement.finding = FINDING_SUSPECT;
    return judgement;
}

/* The change of the whole run against a stored baseline. Its error includes each function's, as each may have
 * drifted. */
static struct difference change_of_sum(const struct judge *judge)
{
    struct difference sum = pace_own_change(&judge->pace, &judge->matching.whole).difference;
    ARRAY_EACH(unit, &judge->matching.units) {
        double share = unit->mean_ms[SIDE_OLD] / judge->whole_ms;
        if (share > LEAST_JUDGED_SHARE)
            sum.error = hypot(sum.error, share * pace_own_change(&judge->pace, unit).difference.error);
    }
    return sum;
}

/* A little more time in each of many functions shows only in their sum. */
void whole_run_judge(struct judge *judge)
{
    struct comparison *comparison = judge->comparison;
    const struct unit *whole = &judge->matching.whole;
    struct difference plain = pace_plain_change(&judge->pace, whole);
    comparison->whole = judge_estimate(judge, whole, plain);
    if (judge_has_finding(judge, FINDING_SLOWER))
        return;
    struct judgement sum = judge_difference(judge, whole, judge->pace.is_interleaved ? plain : change_of_sum(judge));
    struct judgement general = judge_general_growth(judge);
    comparison->wants_more_runs |= sum.wants_more_runs || general.wants_more_runs;
    struct judgement worse = general.finding < sum.finding ? general : sum;
    if (worse.finding == FINDING_SUSPECT || (worse.finding == FINDING_SLOWER && !blame_largest_change(comparison)))
        judge_add_change(judge, whole, worse);
}

double whole_run_most_growth_pct(const struct judge *judge)
{
    struct difference growth = general_growth(judge);
    const struct general_change *general = &judge->pace.general;
    double unproven = matching_counts_cpu_time(&judge->matching) ? fmax(0, general->in_slow_runs) : 0;
    unproven += UNPROVEN_CROWDING_SHARE * fabs(general->crowding);
    return percent_of(growth.mean + unproven + student_critical(HINT_ALPHA, growth.degrees) * growth.error);
}
