#include "profile/gate/gate.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/gate/gate_notes.h"
#include "profile/gate/judge.h"
#include "profile/snapshot/snapshot_names.h"

#define DISTURBED_PCT 6
#define LEAST_RUNS_AGAINST_A_BASELINE 15

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_PASS] = "pass", [VERDICT_INCONCLUSIVE] = "inconclusive", [VERDICT_FAIL] = "fail"};
    return names[verdict];
}

struct error *gate_check_comparable(const struct snapshot *before, const struct snapshot *after)
{
    AUTO_FREE char *old_clock = snapshot_describe_clock(before), *new_clock = snapshot_describe_clock(after);
    if (strcmp(old_clock, new_clock) == 0)
        return NULL;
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
    double needed_pct = gate_needed_detectable_pct(comparison);
    if (usual_detectable_pct(judge, false) > needed_pct || comparison->detectable_pct > 2 * needed_pct)
        return DOUBT_NOISY_FUNCTIONS;
    return whole_run_most_growth_pct(judge) > gate_excluded_general_pct(comparison, &judge->pace) ? DOUBT_NOISY_WHOLE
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
    if (!gate_notes_check_evidence(comparison))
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
    gate_notes_add(comparison, before, after, &judge.pace, doubt);
    pace_deinit(&judge.pace);
    matching_deinit(&judge.matching);
}

void comparison_deinit(struct comparison *comparison)
{
    ARRAY_EACH(note, &comparison->notes) {
        free(*note);
    }
    free(comparison->notes.items);
    free(comparison->changes.items);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        snapshot_deinit(&comparison->sides[side]);
}
