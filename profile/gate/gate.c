#include "profile/gate/gate.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/gate/gate_notes.h"
#include "profile/gate/pace.h"

/* These chances are shared among all the functions that are judged. */
#define ALARM_CHANCE 0.01
#define SUSPICION_CHANCE 0.02
#define CURIOSITY_CHANCE 0.5

#define HINT_CHANCE 0.05 /* For one function. */
#define MISS_CHANCE 0.2
#define INTERVAL_TAIL 0.025

/* Of a run's time. Below these, the layout of the code alone makes a difference. */
#define LEAST_JUDGED_SHARE 0.01
#define LEAST_GROWTH_SHARE 0.0025

#define DISTURBED_PCT 6
#define LEAST_RUNS_AGAINST_A_BASELINE 15
#define WHOLE_RUN "[whole run]"

struct judge {
    struct matching matching;
    struct pace pace;
    double tolerance; /* As a difference of logarithms. */
    double whole_ms;  /* Of an old run. */
    double judged_count;
    double alarm_chance; /* In this look. */
    struct comparison *comparison;
};

struct judgement {
    enum finding finding;
    struct difference difference;
    bool wants_more_runs, has_wild_run;
};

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

static double percent_of(double log_ratio)
{
    return 100 * expm1(fmin(log_ratio, 50));
}

static bool is_judged(const struct judge *judge, const struct unit *unit)
{
    return unit->mean_ms[SIDE_OLD] > LEAST_JUDGED_SHARE * judge->comparison->old_ms ||
           unit->mean_ms[SIDE_NEW] > LEAST_JUDGED_SHARE * judge->comparison->new_ms;
}

/* What the change amounts to at the old pace. */
static double gain_ms(const struct judge *judge, const struct unit *unit)
{
    return unit->mean_ms[SIDE_NEW] / (1 + judge->comparison->machine_pct / 100) - unit->mean_ms[SIDE_OLD];
}

/* The pace can be misread, as when the largest functions got faster, and sleep does not follow it at all. So wherever
 * the plain times can be trusted, they must leave room for the growth. */
static bool is_borne_out(const struct judge *judge, const struct unit *unit)
{
    bool can_be_trusted = judge->pace.is_interleaved || judge->matching.snapshots[SIDE_NEW]->mode != CLOCK_MODE_CPU;
    struct difference plain = pace_plain_change(&judge->pace, unit);
    return !can_be_trusted || plain.mean + 2 * plain.error >= judge->tolerance;
}

static struct judgement judge_difference(const struct judge *judge, const struct unit *unit,
                                         struct difference difference)
{
    struct judgement judgement = {.finding = FINDING_UNCHANGED, .difference = difference};
    double gained_ms = fmax(gain_ms(judge, unit), unit->mean_ms[SIDE_OLD] * expm1(difference.mean));
    double least_ms = LEAST_GROWTH_SHARE * judge->whole_ms;
    double chance = difference_p_value(difference), shared_chance = chance * judge->judged_count;
    if (difference.mean < 0) {
        if (difference.mean <= -judge->tolerance && -gained_ms >= least_ms &&
            (1 - chance) * judge->judged_count < judge->alarm_chance)
            judgement.finding = FINDING_FASTER;
        return judgement;
    }
    if (gained_ms < least_ms)
        return judgement;
    judgement.wants_more_runs = difference.mean + 1.5 * difference.error >= judge->tolerance && chance < HINT_CHANCE &&
                                shared_chance < CURIOSITY_CHANCE;
    if (difference.mean < judge->tolerance || !is_borne_out(judge, unit))
        return judgement;
    bool slows_the_whole = gained_ms >= judge->whole_ms * expm1(judge->tolerance);
    if (shared_chance < judge->alarm_chance)
        judgement.finding = FINDING_SLOWER;
    else if (shared_chance < SUSPICION_CHANCE || (slows_the_whole && chance < HINT_CHANCE / 2))
        judgement.finding = FINDING_SUSPECT;
    return judgement;
}

static struct judgement judge_unit(const struct judge *judge, const struct unit *unit)
{
    struct own_change own = pace_own_change(&judge->pace, unit);
    struct judgement judgement = judge_difference(judge, unit, own.difference);
    judgement.has_wild_run = own.has_wild_run;
    return judgement;
}

/* The other end of the call, if it lost time and the call shows that time going to `unit`; or NULL. */
static const struct unit *find_giver(const struct judge *judge, const struct unit *unit, const struct call *call)
{
    const struct unit *caller = &judge->matching.units.items[call->caller];
    const struct unit *callee = &judge->matching.units.items[call->callee];
    if (caller != unit && callee != unit)
        return NULL;
    const struct unit *other = caller == unit ? callee : caller;
    double call_gain_ms = call->ms[SIDE_NEW] / (1 + judge->comparison->machine_pct / 100) - call->ms[SIDE_OLD];
    double lost_ms = -gain_ms(judge, other), moved_ms = fmin(lost_ms, caller == unit ? -call_gain_ms : call_gain_ms);
    bool has_moved = moved_ms > 0 && moved_ms >= lost_ms / 2 && moved_ms >= gain_ms(judge, unit) / 10 &&
                     1 - difference_p_value(pace_own_change(&judge->pace, other).difference) < HINT_CHANCE;
    return has_moved ? other : NULL;
}

/* If the unit did not grow when it is taken together with the neighbours that gave it time, the chief of those. */
static const struct unit *find_source_of_growth(const struct judge *judge, const struct unit *unit)
{
    const struct unit *chief = NULL;
    CLEANUP(unit_deinit) struct unit together;
    unit_init(&together, &judge->matching);
    unit_add(&together, unit, &judge->matching);
    ARRAY_EACH(call, &judge->matching.calls) {
        const struct unit *giver = find_giver(judge, unit, call);
        if (!giver)
            continue;
        unit_add(&together, giver, &judge->matching);
        if (!chief || gain_ms(judge, giver) < gain_ms(judge, chief))
            chief = giver;
    }
    bool is_explained = chief && gain_ms(judge, &together) < gain_ms(judge, unit) / 2 &&
                        judge_unit(judge, &together).finding != FINDING_SLOWER;
    return is_explained ? chief : NULL;
}

static struct estimate estimate_of(const struct judge *judge, const struct unit *unit, struct difference difference)
{
    double margin = student_critical(INTERVAL_TAIL, difference.degrees) * difference.error;
    double least = fmax(judge->tolerance, log1p(LEAST_GROWTH_SHARE * judge->whole_ms / unit->mean_ms[SIDE_OLD]));
    double alarming =
        student_critical(judge->alarm_chance / judge->judged_count, difference.degrees) * difference.error;
    double detectable = fmax(least, alarming) + student_critical(MISS_CHANCE, difference.degrees) * difference.error;
    return (struct estimate){percent_of(difference.mean), percent_of(difference.mean - margin),
                             percent_of(difference.mean + margin),
                             unit->mean_ms[SIDE_OLD] > 0 && detectable < 10 ? percent_of(detectable) : INFINITY};
}

/* A function that is new or gone gets the blame or the credit if it makes most of the difference. */
static void name_change(const struct judge *judge, const struct unit *unit, struct change *change)
{
    const char *old_name = unit->names[SIDE_OLD], *new_name = unit->names[SIDE_NEW];
    double gained_ms = gain_ms(judge, unit);
    const struct guest *guest = &unit->guests[gained_ms > 0 ? SIDE_NEW : SIDE_OLD];
    bool has_changed = change->finding != FINDING_UNCHANGED && change->finding != FINDING_MOVED;
    if (guest->name && has_changed && guest->ms > fabs(gained_ms) / 2) {
        old_name = gained_ms > 0 ? NULL : guest->name;
        new_name = gained_ms > 0 ? guest->name : NULL;
    }
    change->function = new_name ?: old_name;
    change->is_new = !old_name;
    change->is_gone = !new_name;
    if (old_name && new_name && strcmp(old_name, new_name) != 0)
        change->old_name = old_name;
}

static void add_change(struct judge *judge, const struct unit *unit, struct judgement judgement)
{
    struct comparison *comparison = judge->comparison;
    struct change change = {.finding = judgement.finding,
                            .has_wild_run = judgement.has_wild_run,
                            .old_ms = unit->mean_ms[SIDE_OLD],
                            .new_ms = unit->mean_ms[SIDE_NEW],
                            .estimate = estimate_of(judge, unit, judgement.difference)};
    const struct unit *source =
        judgement.wants_more_runs || judgement.finding <= FINDING_SUSPECT ? find_source_of_growth(judge, unit) : NULL;
    if (source && judgement.finding <= FINDING_SUSPECT) {
        change.finding = FINDING_MOVED;
        change.moved_from = source->names[SIDE_NEW];
    }
    comparison->wants_more_runs |= judgement.wants_more_runs && !source;
    name_change(judge, unit, &change);
    ARRAY_PUSH(&comparison->changes, change);
}

static bool has_finding(const struct comparison *comparison, enum finding finding)
{
    ARRAY_EACH(change, &comparison->changes) {
        if (change->finding == finding)
            return true;
    }
    return false;
}

/* Once the whole is known to be slower, it takes less to blame the function that makes most of the difference. */
static bool blame_chief_cause(struct comparison *comparison)
{
    ARRAY_EACH(change, &comparison->changes) {
        if (change->finding != FINDING_MOVED && change->estimate.low_pct > 0 &&
            change->estimate.pct >= comparison->tolerance_pct &&
            change->new_ms - change->old_ms > (comparison->new_ms - comparison->old_ms) / 2) {
            change->finding = FINDING_SLOWER;
            return true;
        }
    }
    return false;
}

/* A little more time in each of many functions shows only in their sum. */
static void judge_whole(struct judge *judge)
{
    CLEANUP(unit_deinit) struct unit whole;
    unit_init(&whole, &judge->matching);
    whole.names[SIDE_OLD] = whole.names[SIDE_NEW] = WHOLE_RUN;
    ARRAY_EACH(unit, &judge->matching.units) {
        unit_add(&whole, unit, &judge->matching);
    }
    struct judgement judgement = judge_difference(judge, &whole, pace_plain_change(&judge->pace, &whole));
    judge->comparison->whole = estimate_of(judge, &whole, judgement.difference);
    if (!judge->pace.is_interleaved || has_finding(judge->comparison, FINDING_SLOWER))
        return;
    judge->comparison->wants_more_runs |= judgement.wants_more_runs;
    if (judgement.finding == FINDING_SUSPECT ||
        (judgement.finding == FINDING_SLOWER && !blame_chief_cause(judge->comparison)))
        add_change(judge, &whole, judgement);
}

/* What functions that make up half of the time would have shown, with or without the allowance for another day. */
static double usual_detectable_pct(const struct judge *judge, bool has_allowance)
{
    AUTO_FREE struct weighted *items = must_zalloc(judge->matching.units.count * sizeof *items);
    size_t count = 0;
    ARRAY_EACH(unit, &judge->matching.units) {
        if (!is_judged(judge, unit))
            continue;
        struct own_change own = pace_own_change(&judge->pace, unit);
        if (!has_allowance)
            own.difference.error = own.noise;
        items[count++] =
            (struct weighted){estimate_of(judge, unit, own.difference).detectable_pct, unit->mean_ms[SIDE_OLD]};
    }
    return count ? weighted_median(items, count) : judge->comparison->whole.detectable_pct;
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
        judge->judged_count += is_judged(judge, unit);
    }
    judge->judged_count = fmax(1, judge->judged_count + judge->pace.is_interleaved);
    ARRAY_EACH(unit, &judge->matching.units) {
        if (is_judged(judge, unit))
            add_change(judge, unit, judge_unit(judge, unit));
    }
    judge_whole(judge);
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
    if (!gate_notes_check_evidence(comparison))
        return;
    struct judge judge = {.tolerance = log1p(options->tolerance_pct / 100),
                          .whole_ms = comparison->old_ms,
                          .alarm_chance = ALARM_CHANCE / (double)(options->looks ?: 1),
                          .comparison = comparison};
    matching_init(&judge.matching, before, after);
    pace_init(&judge.pace, &judge.matching, comparison->is_interleaved);
    if (!comparison->is_interleaved)
        comparison->machine_pct = percent_of(judge.pace.shift);
    judge_functions(&judge);

    double needed_pct = gate_needed_detectable_pct(comparison);
    bool is_blind = usual_detectable_pct(&judge, false) > needed_pct || comparison->detectable_pct > 2 * needed_pct;
    bool has_suspect = has_finding(comparison, FINDING_SUSPECT);
    if (has_finding(comparison, FINDING_SLOWER))
        comparison->verdict = VERDICT_FAIL;
    else if (!is_blind && !has_suspect)
        comparison->verdict = VERDICT_PASS;
    /* A disturbance that has lasted all the runs so far may yet pass. */
    bool is_disturbed = comparison->machine_pct > DISTURBED_PCT;
    bool is_hasty = !comparison->is_interleaved && after->run_count < LEAST_RUNS_AGAINST_A_BASELINE;
    comparison->wants_more_runs = comparison->verdict == VERDICT_FAIL ? is_disturbed || is_hasty
                                                                      : comparison->wants_more_runs || is_disturbed ||
                                                                            comparison->verdict != VERDICT_PASS;
    gate_notes_add(comparison, &judge.pace);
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
}
