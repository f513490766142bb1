#include "profile/gate/gate.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/gate/judge.h"
#include "profile/snapshot/snapshot_names.h"

#define DISTURBED_PCT 6
#define LEAST_RUNS_AGAINST_A_BASELINE 15
#define NOTEWORTHY_FAULT_SHARE 0.01

#define ADD_NOTE(comparison, ...) ARRAY_PUSH(&(comparison)->notes, must_format(__VA_ARGS__))

/* What stands in the way of a pass. */
enum doubt {
    DOUBT_NONE,
    DOUBT_UNPROVEN_MACHINE, /* Most functions took longer, and nothing shows that the machine is the cause. */
    DOUBT_SUSPECT,
    DOUBT_NOISY_FUNCTIONS,
    DOUBT_NOISY_WHOLE,
};

/* A check cannot pass if its noise would have hidden this much growth in a function. */
static double needed_detectable_pct(const struct comparison *comparison)
{
    return 2 * comparison->tolerance_pct + 20;
}

/* A check cannot pass unless it rules out this much growth in all functions together. The limit is looser across CPU
 * models, where the calibration loops are less exact. */
static double excluded_general_pct(const struct comparison *comparison, const struct pace *pace)
{
    return needed_detectable_pct(comparison) - (pace->is_same_cpu ? 10 : 0);
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_PASS] = "pass", [VERDICT_INCONCLUSIVE] = "inconclusive", [VERDICT_FAIL] = "fail"};
    return names[verdict];
}

static struct error *check_same_filters(const struct snapshot *before, const struct snapshot *after)
{
    const char *old = snapshot_filters(before), *new = snapshot_filters(after);
    if (strcmp(old, new) == 0)
        return NULL;
    return error_hint(error_new("cannot compare different parts of a program: the baseline has %s, and the new runs %s",
                                *old ? old : "no filter", *new ? new : "no filter"),
                      "Measure both with the same --focus, --ignore and --span, or make a new baseline with --update.");
}

struct error *gate_check_comparable(const struct snapshot *before, const struct snapshot *after)
{
    AUTO_FREE char *old_clock = snapshot_describe_clock(before), *new_clock = snapshot_describe_clock(after);
    if (strcmp(old_clock, new_clock) == 0)
        return check_same_filters(before, after);
    return error_hint(error_new("cannot compare different clock modes: the baseline counts %s, and the new runs %s",
                                old_clock, new_clock),
                      "Measure both with the same options (the baseline's: %s), or make a new baseline with --update.",
                      *before->facts.options ? before->facts.options : "none");
}

/* The growth that would be detected in functions that make up half of the time, with or without the between-day
 * variance. */
static double usual_detectable_pct(const struct judge *judge, bool has_day_variance)
{
    AUTO_FREE struct weighted *items = must_zalloc(judge->matching.units.count * sizeof *items);
    size_t count = 0;
    ARRAY_EACH(unit, &judge->matching.units) {
        if (!judge_is_large_enough(judge, unit))
            continue;
        struct own_change own = pace_own_change(&judge->pace, unit);
        if (!has_day_variance)
            own.difference.error = own.noise;
        items[count++] =
            (struct weighted){judge_estimate(judge, unit, own.difference).detectable_pct, unit->mean_ms[SIDE_OLD]};
    }
    return count ? weighted_median(items, count) : judge->comparison->whole.detectable_pct;
}

static enum doubt find_doubt(const struct judge *judge)
{
    const struct comparison *comparison = judge->comparison;
    if (whole_run_blames_unmeasured_machine(judge))
        return DOUBT_UNPROVEN_MACHINE;
    if (judge_has_finding(judge, FINDING_SUSPECT))
        return DOUBT_SUSPECT;
    double needed_pct = needed_detectable_pct(comparison);
    if (usual_detectable_pct(judge, false) > needed_pct || comparison->detectable_pct > 2 * needed_pct)
        return DOUBT_NOISY_FUNCTIONS;
    return whole_run_most_growth_pct(judge) > excluded_general_pct(comparison, &judge->pace) ? DOUBT_NOISY_WHOLE
                                                                                             : DOUBT_NONE;
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first, *b = second;
    int order = COMPARE(a->finding, b->finding);
    if (a->finding == FINDING_UNCHANGED)
        order = order ?: COMPARE(b->new_ms, a->new_ms);
    order = order ?: COMPARE(fabs(b->new_ms - b->old_ms), fabs(a->new_ms - a->old_ms));
    return order ?: strcmp(a->function, b->function);
}

static void judge_functions(struct judge *judge)
{
    ARRAY_EACH(unit, &judge->matching.units) {
        judge->judged_count += judge_is_large_enough(judge, unit);
    }
    judge->judged_count = fmax(1, judge->judged_count + judge->pace.is_interleaved);
    ARRAY_EACH(unit, &judge->matching.units) {
        if (judge_is_large_enough(judge, unit))
            judge_add_change(judge, unit, judge_unit(judge, unit));
    }
    whole_run_judge(judge);
    ARRAY_SORT(&judge->comparison->changes, compare_changes);
    judge->comparison->detectable_pct = usual_detectable_pct(judge, true);
}

/* Whether there is anything to compare. If not, a note says why. */
static bool check_evidence(struct comparison *comparison)
{
    if (comparison->old_runs < 2 || comparison->new_runs < 2)
        ADD_NOTE(comparison, "It takes two runs of each side to tell a change from noise. Use --runs 10.");
    else if (comparison->old_ms == 0 && comparison->new_ms == 0)
        ADD_NOTE(comparison, "Neither side has any samples. Give the command more work to do, or if it mostly "
                             "sleeps, use --idle.");
    else
        return true;
    return false;
}

static void explain_doubt(struct comparison *comparison, const struct pace *pace, enum doubt doubt)
{
    const char *advice = comparison->is_interleaved ? "Use more --runs, a longer command or a quieter machine."
                                                    : "Use more --runs, a longer command, or --against.";
    if (!comparison->is_interleaved && !pace->is_same_cpu)
        advice = "Make the baseline on the machine that checks, or use --against.";
    if (doubt == DOUBT_UNPROVEN_MACHINE && pace->general.is_split)
        ADD_NOTE(comparison, "Most functions took longer. The machine may be the cause, but time off the CPU need not "
                             "follow its pace. Use --against.");
    else if (doubt == DOUBT_UNPROVEN_MACHINE)
        ADD_NOTE(comparison,
                 "Most functions took longer, and nothing tells whether the machine or the program is the cause. Use "
                 "--against, or measure the %s again with this perfspy, and with no --duration that cuts a run short.",
                 pace->matching->snapshots[SIDE_OLD]->calibrations.count ? "new build" : "old build");
    else if (doubt == DOUBT_SUSPECT)
        ADD_NOTE(comparison, "%s looks slower, but the runs vary too much to be sure. %s",
                 comparison->changes.items[0].function, advice);
    else if (doubt == DOUBT_NOISY_WHOLE)
        ADD_NOTE(comparison, "The runs cannot rule out that every function grew by %.0f%%. %s",
                 excluded_general_pct(comparison, pace), advice);
    else
        ADD_NOTE(comparison,
                 "The runs vary too much, or have too few samples, to show that a function grew by %.0f%%. %s",
                 needed_detectable_pct(comparison), advice);
}

/* Never "-0.0". */
static double rounded_pct(double log_ratio)
{
    return round(1000 * expm1(log_ratio)) / 10 + 0.0;
}

static void explain_pace(struct comparison *comparison, const struct pace *pace)
{
    const struct general_change *general = &pace->general;
    if (pace->is_calibrated)
        ADD_NOTE(
            comparison,
            "By perfspy's own loops, the machine changed times by %+.1f%% against the baseline. That alone is taken "
            "out of each change.",
            rounded_pct(general->machine));
    else if (general->is_split && pace->weight > 0)
        ADD_NOTE(
            comparison,
            "Against the baseline, most functions' times changed by %+.1f%%, which is taken out of each change. By "
            "perfspy's own loops, the machine accounts for %+.1f%%, give or take %.1f points.",
            rounded_pct(pace->shift), rounded_pct(general->machine), rounded_pct(2 * general->program.error));
    else if (pace->weight > 0)
        ADD_NOTE(comparison,
                 "Against the baseline, most functions' times changed by %+.1f%%, which is taken out of each change. "
                 "One side has no measure of the machine's pace, so a general slowdown can only be inconclusive.",
                 rounded_pct(pace->shift));
    else
        ADD_NOTE(comparison, "Too few functions changed alike to tell the machine's speed from the program's, so times "
                             "are compared as measured, with a wider margin. --against needs no such margin.");
    if (!pace->is_same_cpu)
        ADD_NOTE(comparison,
                 "The baseline is from another CPU (%s), which favours other functions, so the margins are wider.",
                 pace->matching->snapshots[SIDE_OLD]->facts.cpu);
}

static void report_outliers(struct comparison *comparison)
{
    const char *first = NULL;
    size_t count = 0;
    ARRAY_EACH(change, &comparison->changes) {
        if (change->has_outlier && !count++)
            first = change->function;
    }
    if (first)
        ADD_NOTE(comparison,
                 "In a few runs, %s%s took far longer than in the rest. Such a run counts as the slowest of the rest, "
                 "which hides a slowdown that strikes one run in ten or fewer.",
                 first, count > 1 ? " and others" : "");
}

static void report_faults(struct comparison *comparison, const struct snapshot *snapshot, const char *side)
{
    double samples = snapshot_sample_count(snapshot);
    double lost = (double)snapshot->lost, truncated = (double)snapshot->truncated, guessed = (double)snapshot->guessed;
    if (lost + truncated + guessed > NOTEWORTHY_FAULT_SHARE * samples)
        ADD_NOTE(comparison, "The %s runs have %.0f samples: %.0f more were lost, %.0f truncated and %.0f guessed.",
                 side, samples, lost, truncated, guessed);
}

/* For a comparison that has its verdict. `before` and `after` are the snapshots as they were given. */
static void add_notes(struct comparison *comparison, const struct snapshot *before, const struct snapshot *after,
                      const struct pace *pace, enum doubt doubt)
{
    if (comparison->verdict == VERDICT_INCONCLUSIVE)
        explain_doubt(comparison, pace, doubt);
    if (!comparison->is_interleaved)
        explain_pace(comparison, pace);
    report_outliers(comparison);
    if (strcmp(before->facts.options, after->facts.options) != 0)
        ADD_NOTE(comparison, "The options differ: the baseline has '%s', and the new runs '%s'.", before->facts.options,
                 after->facts.options);
    if (strcmp(before->facts.backend, after->facts.backend) != 0)
        ADD_NOTE(comparison, "The baseline was sampled with %s, and the new runs with %s.", before->facts.backend,
                 after->facts.backend);
    report_faults(comparison, before, "old");
    report_faults(comparison, after, "new");
    bool has_merged = comparison->sides[SIDE_OLD].functions.count < before->functions.count ||
                      comparison->sides[SIDE_NEW].functions.count < after->functions.count;
    if (has_merged && (before->has_short_names || after->has_short_names))
        ADD_NOTE(comparison, "A snapshot of version 1 has no folders, so functions with one name are compared as their "
                             "sum. Measure it again to tell them apart.");
}

void gate_compare(const struct snapshot *before, const struct snapshot *after, const struct gate_options *options,
                  struct comparison *comparison)
{
    *comparison = (struct comparison){
        .verdict = VERDICT_INCONCLUSIVE,
        .is_interleaved = options->is_interleaved && before->run_count == after->run_count,
        .old_runs = before->run_count,
        .new_runs = after->run_count,
        .tolerance_pct = options->tolerance_pct,
        .old_ms = snapshot_total_ms(before),
        .new_ms = snapshot_total_ms(after),
        .whole.detectable_pct = INFINITY,
        .detectable_pct = INFINITY,
    };
    snapshot_label_pair(before, after, comparison->sides);
    if (!check_evidence(comparison))
        return;
    struct judge judge = {.tolerance = log1p(options->tolerance_pct / 100),
                          .whole_ms = comparison->old_ms,
                          .slower_alpha = SLOWER_ALPHA / (double)(options->looks ?: 1),
                          .comparison = comparison};
    matching_init(&judge.matching, &comparison->sides[SIDE_OLD], &comparison->sides[SIDE_NEW]);
    pace_init(&judge.pace, &judge.matching, comparison->is_interleaved);
    if (!comparison->is_interleaved)
        comparison->machine_pct = percent_of(judge.pace.is_calibrated ? judge.pace.general.machine : judge.pace.shift);
    judge_functions(&judge);

    enum doubt doubt = find_doubt(&judge);
    if (judge_has_finding(&judge, FINDING_SLOWER))
        comparison->verdict = VERDICT_FAIL;
    else if (doubt == DOUBT_NONE)
        comparison->verdict = VERDICT_PASS;
    /* A machine that has been slow for all the runs so far may yet recover. */
    bool is_disturbed = !comparison->is_interleaved && percent_of(judge.pace.shift) > DISTURBED_PCT;
    bool has_few_runs = !comparison->is_interleaved && after->run_count < LEAST_RUNS_AGAINST_A_BASELINE;
    comparison->wants_more_runs = comparison->verdict == VERDICT_FAIL ? is_disturbed || has_few_runs
                                                                      : comparison->wants_more_runs || is_disturbed ||
                                                                            comparison->verdict != VERDICT_PASS;
    add_notes(comparison, before, after, &judge.pace, doubt);
    pace_deinit(&judge.pace);
    matching_deinit(&judge.matching);
}

void comparison_deinit(struct comparison *comparison)
{
    ARRAY_FREE(note, &comparison->notes, free(*note));
    free(comparison->changes.items);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        snapshot_deinit(&comparison->sides[side]);
}
