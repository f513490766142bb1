#include "profile/analysis/diff.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/renames.h"
#include "profile/names/identity.h"
#include "profile/names/identity_names.h"

#define ROUNDING_ERROR 1e-9

/* From these ratios on, the length of the recordings may be what the table shows. */
#define UNLIKE_LENGTHS 1.25
#define UNLIKE_TOTALS 1.5

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

static const char *quantity_of(const struct profile *profile)
{
    return profile_counts_time(profile) ? "time" : profile_unit(profile);
}

static struct error *check_alike(const struct profile *before, const struct profile *after)
{
    if (!profile_units_agree(before, after))
        return error_hint(
            error_new("the old one counts %s, and the new one %s", quantity_of(before), quantity_of(after)),
            "Profiles compare if they count the same thing, or if each tells how much time it counts.");
    if (before->lock_role != after->lock_role)
        return error_hint(error_new("the old one has %s, and the new one %s", lock_role_threads(before->lock_role),
                                    lock_role_threads(after->lock_role)),
                          "Record both with the same lock options, or give --lock-held or --lock-waiting here.");
    if (before->mode != after->mode)
        return error_hint(
            error_new("the old one counts %s, and the new one %s", mode_traits(before->mode)->quantity,
                      mode_traits(after->mode)->quantity),
            "Record both with the same --mode. A format that does not tell its mode is taken to count CPU time.");
    return NULL;
}

/* Frees all but the few figures that the notes need, so that a large diff never holds both inputs and both sums. */
static void release_stacks(struct profile *profile)
{
    struct profile facts;
    profile_init(&facts, false);
    facts.mode = profile->mode;
    facts.duration_ns = profile->duration_ns;
    facts.ns_per_weight = profile->ns_per_weight;
    memcpy(facts.tallies, profile->tallies, sizeof facts.tallies);
    profile_deinit(profile);
    *profile = facts;
}

static void add_sums(struct diff *diff, struct profile *const *sources)
{
    /* A profile without samples does not decide the unit. */
    const struct profile *first = sources[sources[SIDE_OLD]->samples.count ? SIDE_OLD : SIDE_NEW];
    const struct profile *second = sources[SIDE_NEW]->samples.count ? sources[SIDE_NEW] : first;
    bool is_in_ms = profile_counts_time(first) && profile_counts_time(second);
    AUTO_FREE char *unit = must_strdup(is_in_ms ? "ms" : profile_unit(first));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct profile *sum = &diff->sums[side];
        sum->unit = profile_add_string(sum, unit);
        sum->ns_per_weight = is_in_ms ? NS_PER_MS : 0;
        sum->rate_hz = sources[side]->rate_hz;
        identity_add_stacks(sum, sources[side], is_in_ms ? sources[side]->ns_per_weight / NS_PER_MS : 1);
        diff->totals[side] = profile_total_weight(sum);
        release_stacks(sources[side]);
    }
    if (profile_counts_time(first) != profile_counts_time(second))
        profile_add_note(&diff->sums[SIDE_NEW],
                         "The %s profile does not tell its rate, so samples are compared one for one, and not as time.",
                         side_names[profile_counts_time(first) ? SIDE_NEW : SIDE_OLD]);
}

static void label_sums(struct diff *diff)
{
    struct identity_names sets[SIDE_COUNT] = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        identity_names_add_sum(&sets[side], &diff->sums[side]);
    identity_names_match(sets);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        identity_names_apply(&sets[side], &diff->sums[side]);
        identity_names_deinit(&sets[side]);
    }
}

static void note_lengths(struct diff *diff, struct profile *const *sources)
{
    double old_s = (double)sources[SIDE_OLD]->duration_ns / NS_PER_S,
           new_s = (double)sources[SIDE_NEW]->duration_ns / NS_PER_S;
    double totals = log(diff->totals[SIDE_NEW] / diff->totals[SIDE_OLD]);
    if (old_s > 0 && new_s > 0) {
        double lengths = log(new_s / old_s);
        if (lengths * totals > 0 && fmin(fabs(lengths), fabs(totals)) >= log(UNLIKE_LENGTHS))
            profile_add_note(
                &diff->sums[SIDE_NEW],
                "The recordings lasted %.2f s and %.2f s. Unless both are of the same work, use --normalize "
                "to compare shares.",
                old_s, new_s);
    } else if (fabs(totals) >= log(UNLIKE_TOTALS)) {
        profile_add_note(&diff->sums[SIDE_NEW],
                         "One total is %.1f times the other. If the recordings differ in length or "
                         "rate, use --normalize to compare shares.",
                         exp(fabs(totals)));
    }
}

static void add_notes(struct diff *diff, struct profile *const *sources)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (diff->totals[side] == 0)
            profile_add_note(&diff->sums[SIDE_NEW], "The %s profile has no samples.", side_names[side]);
        if (sources[side]->tallies[TALLY_LOST])
            profile_add_note(&diff->sums[SIDE_NEW], "The %s profile lost %" PRIu64 " %s, so its amounts are too low.",
                             side_names[side], sources[side]->tallies[TALLY_LOST], profile_tally_unit(sources[side]));
    }
    if (!diff->is_normalized && diff->totals[SIDE_OLD] > 0 && diff->totals[SIDE_NEW] > 0)
        note_lengths(diff, sources);
}

double diff_change(const double *amounts)
{
    double change = amounts[SIDE_NEW] - amounts[SIDE_OLD];
    return fabs(change) > ROUNDING_ERROR * amounts[SIDE_OLD] ? change : 0;
}

static int compare_rows(const void *first, const void *second)
{
    const struct diff_row *a = first, *b = second;
    int order = COMPARE(fabs(diff_change(b->self)), fabs(diff_change(a->self)));
    order = order ?: COMPARE(fabs(diff_change(b->total)), fabs(diff_change(a->total)));
    return order ?: strcmp(a->name, b->name);
}

static struct diff_row row_of(const struct diff *diff, const struct graph_function *old,
                              const struct graph_function *new)
{
    struct diff_row row = {.name = new->name};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct graph_node *node = &(side == SIDE_OLD ? old : new)->sides[side];
        double scale = diff->is_normalized && diff->totals[side] > 0 ? 100 / diff->totals[side] : 1;
        row.self[side] = node->self * scale;
        row.total[side] = node->total * scale;
    }
    if (old != new) {
        row.presence = PRESENCE_RENAMED;
        row.old_name = old->name;
    } else if (row.total[SIDE_OLD] == 0 || row.total[SIDE_NEW] == 0) {
        row.presence = row.total[SIDE_OLD] == 0 ? PRESENCE_NEW : PRESENCE_GONE;
    }
    return row;
}

static void add_rows(struct diff *diff)
{
    CLEANUP(call_graph_deinit) struct call_graph graph;
    call_graph_init(&graph, &diff->sums[SIDE_OLD], &diff->sums[SIDE_NEW]);
    const struct graph_function *functions = graph.functions.items;
    AUTO_FREE bool *is_renamed = must_zalloc(graph.functions.count);
    AUTO_FREE rename_list renames = renames_find_in(&graph, &diff->sums[SIDE_OLD], &diff->sums[SIDE_NEW]);
    ARRAY_EACH(rename, &renames) {
        uint32_t old = interner_add_text(&graph.names, rename->old_name),
                 new = interner_add_text(&graph.names, rename->new_name);
        is_renamed[old] = is_renamed[new] = true;
        ARRAY_PUSH(&diff->rows, row_of(diff, &functions[old], &functions[new]));
    }
    for (size_t id = CALL_GRAPH_ROOT + 1; id < graph.functions.count; id++)
        if (!is_renamed[id])
            ARRAY_PUSH(&diff->rows, row_of(diff, &functions[id], &functions[id]));
    ARRAY_SORT(&diff->rows, compare_rows);
}

struct error *diff_init(struct diff *diff, struct profile *before, struct profile *after, bool normalizes)
{
    struct profile *sources[SIDE_COUNT] = {before, after};
    *diff = (struct diff){.is_normalized = normalizes};
    profile_init(&diff->sums[SIDE_OLD], false);
    profile_init(&diff->sums[SIDE_NEW], false);
    if (before->samples.count && after->samples.count)
        TRY(check_alike(before, after));
    add_sums(diff, sources);
    label_sums(diff);
    add_notes(diff, sources);
    add_rows(diff);
    return NULL;
}

void diff_deinit(struct diff *diff)
{
    profile_deinit(&diff->sums[SIDE_OLD]);
    profile_deinit(&diff->sums[SIDE_NEW]);
    free(diff->rows.items);
}

double diff_old_scale(const struct diff *diff)
{
    bool is_scaled = diff->is_normalized && diff->totals[SIDE_OLD] > 0 && diff->totals[SIDE_NEW] > 0;
    return is_scaled ? diff->totals[SIDE_NEW] / diff->totals[SIDE_OLD] : 1;
}
