#include "profile/gate/judge.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

double percent_of(double log_ratio)
{
    return 100 * expm1(fmin(log_ratio, 50));
}

bool judge_is_large_enough(const struct judge *judge, const struct unit *unit)
{
    return unit->mean_ms[SIDE_OLD] > LEAST_JUDGED_SHARE * judge->comparison->old_ms ||
           unit->mean_ms[SIDE_NEW] > LEAST_JUDGED_SHARE * judge->comparison->new_ms;
}

/* The time that the unit gained, with the machine's change taken out. */
static double gain_ms(const struct judge *judge, const struct unit *unit)
{
    return unit->mean_ms[SIDE_NEW] / (1 + judge->comparison->machine_pct / 100) - unit->mean_ms[SIDE_OLD];
}

/* The pace can be misread, as when the largest functions got faster, and sleep does not follow it at all. So wherever
 * the plain times can be trusted, they must leave room for the growth. A program that spins until a time has passed
 * gains nothing from a faster machine, so there they must show it. */
bool judge_plain_times_agree(const struct judge *judge, const struct unit *unit)
{
    const struct pace *pace = &judge->pace;
    struct difference plain = pace_plain_change(pace, unit);
    if (pace->is_calibrated) {
        plain.mean -= pace->general.in_slow_runs;
        if (!pace->general.follows_loops && pace->general.machine - pace->general.in_slow_runs <= -judge->tolerance)
            return plain.mean >= judge->tolerance + plain.error / 2;
    }
    bool can_be_trusted = pace->is_interleaved || pace->is_calibrated || !matching_counts_cpu_time(&judge->matching) ||
                          unit == &judge->matching.whole;
    return !can_be_trusted || plain.mean + 2 * plain.error >= judge->tolerance;
}

struct judgement judge_difference(const struct judge *judge, const struct unit *unit, struct difference difference)
{
    struct judgement judgement = {.finding = FINDING_UNCHANGED, .difference = difference};
    double gained_ms = fmax(gain_ms(judge, unit), unit->mean_ms[SIDE_OLD] * expm1(difference.mean));
    double least_ms = LEAST_GROWTH_SHARE * judge->whole_ms;
    double p_value = difference_p_value(difference), adjusted_p = p_value * judge->judged_count;
    if (difference.mean < 0) {
        if (difference.mean <= -judge->tolerance && -gained_ms >= least_ms &&
            (1 - p_value) * judge->judged_count < judge->slower_alpha)
            judgement.finding = FINDING_FASTER;
        return judgement;
    }
    if (gained_ms < least_ms)
        return judgement;
    judgement.wants_more_runs = difference.mean + 1.5 * difference.error >= judge->tolerance && p_value < HINT_ALPHA &&
                                adjusted_p < MORE_RUNS_ALPHA;
    if (difference.mean < judge->tolerance || !judge_plain_times_agree(judge, unit))
        return judgement;
    bool slows_the_whole = gained_ms >= judge->whole_ms * expm1(judge->tolerance);
    if (adjusted_p < judge->slower_alpha)
        judgement.finding = FINDING_SLOWER;
    else if (adjusted_p < SUSPECT_ALPHA || (slows_the_whole && p_value < HINT_ALPHA / 2))
        judgement.finding = FINDING_SUSPECT;
    return judgement;
}

struct judgement judge_unit(const struct judge *judge, const struct unit *unit)
{
    struct own_change own = pace_own_change(&judge->pace, unit);
    struct judgement judgement = judge_difference(judge, unit, own.difference);
    judgement.has_outlier = own.has_outlier;
    return judgement;
}

/* The function at the other end of the call, if it lost time and the call shows that time going to `unit`; or NULL. */
static const struct unit *find_donor(const struct judge *judge, const struct unit *unit, const struct call *call)
{
    const struct unit *caller = &judge->matching.units.items[call->caller];
    const struct unit *callee = &judge->matching.units.items[call->callee];
    if (caller != unit && callee != unit)
        return NULL;
    const struct unit *other = caller == unit ? callee : caller;
    double call_gain_ms = call->ms[SIDE_NEW] / (1 + judge->comparison->machine_pct / 100) - call->ms[SIDE_OLD];
    double lost_ms = -gain_ms(judge, other), moved_ms = fmin(lost_ms, caller == unit ? -call_gain_ms : call_gain_ms);
    bool has_moved = moved_ms > 0 && moved_ms >= lost_ms / 2 && moved_ms >= gain_ms(judge, unit) / 10 &&
                     1 - difference_p_value(pace_own_change(&judge->pace, other).difference) < HINT_ALPHA;
    return has_moved ? other : NULL;
}

/* If the unit's growth vanishes once it is added to the callers and callees that lost time to it, returns the one of
 * those that lost most. Otherwise NULL. */
static const struct unit *find_source_of_growth(const struct judge *judge, const struct unit *unit)
{
    const struct unit *largest = NULL;
    CLEANUP(unit_deinit) struct unit together;
    unit_init(&together, &judge->matching);
    unit_add(&together, unit, &judge->matching);
    ARRAY_EACH(call, &judge->matching.calls) {
        const struct unit *donor = find_donor(judge, unit, call);
        if (!donor)
            continue;
        unit_add(&together, donor, &judge->matching);
        if (!largest || gain_ms(judge, donor) < gain_ms(judge, largest))
            largest = donor;
    }
    bool is_explained = largest && gain_ms(judge, &together) < gain_ms(judge, unit) / 2 &&
                        judge_unit(judge, &together).finding != FINDING_SLOWER;
    return is_explained ? largest : NULL;
}

struct estimate judge_estimate(const struct judge *judge, const struct unit *unit, struct difference difference)
{
    double margin = student_critical(INTERVAL_TAIL, difference.degrees) * difference.error;
    double least = fmax(judge->tolerance, log1p(LEAST_GROWTH_SHARE * judge->whole_ms / unit->mean_ms[SIDE_OLD]));
    double significant =
        student_critical(judge->slower_alpha / judge->judged_count, difference.degrees) * difference.error;
    double detectable = fmax(least, significant) + student_critical(MISS_CHANCE, difference.degrees) * difference.error;
    return (struct estimate){percent_of(difference.mean), percent_of(difference.mean - margin),
                             percent_of(difference.mean + margin),
                             unit->mean_ms[SIDE_OLD] > 0 && detectable < 10 ? percent_of(detectable) : INFINITY};
}

/* A function that is new or gone gets the blame or the credit if it makes most of the difference. */
static void name_change(const struct judge *judge, const struct unit *unit, struct change *change)
{
    const char *old_name = unit->names[SIDE_OLD], *new_name = unit->names[SIDE_NEW];
    double gained_ms = gain_ms(judge, unit);
    const struct one_sided *one_sided = &unit->one_sided[gained_ms > 0 ? SIDE_NEW : SIDE_OLD];
    bool has_changed = change->finding != FINDING_UNCHANGED && change->finding != FINDING_MOVED;
    if (one_sided->name && has_changed && one_sided->ms > fabs(gained_ms) / 2) {
        old_name = gained_ms > 0 ? NULL : one_sided->name;
        new_name = gained_ms > 0 ? one_sided->name : NULL;
    }
    change->function = new_name ?: old_name;
    change->is_new = !old_name;
    change->is_gone = !new_name;
    if (old_name && new_name && strcmp(old_name, new_name) != 0)
        change->old_name = old_name;
}

void judge_add_change(struct judge *judge, const struct unit *unit, struct judgement judgement)
{
    struct comparison *comparison = judge->comparison;
    struct change change = {.finding = judgement.finding,
                            .has_outlier = judgement.has_outlier,
                            .old_ms = unit->mean_ms[SIDE_OLD],
                            .new_ms = unit->mean_ms[SIDE_NEW],
                            .estimate = judge_estimate(judge, unit, judgement.difference)};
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

bool judge_has_finding(const struct judge *judge, enum finding finding)
{
    return ARRAY_ANY(change, &judge->comparison->changes, change->finding == finding);
}
