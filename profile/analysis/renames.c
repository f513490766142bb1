/* Works down from the root. The callees that a function has lost are compared with those that it has gained. Once two
 * are paired, their callees are compared in turn. */
#include "profile/analysis/renames.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* Functions with similar names need less other evidence than those with unrelated names. */
#define MIN_SIMILAR_SAMPLES 3
#define MAX_SIMILAR_RATIO 5.0
#define MIN_UNRELATED_SAMPLES 5
#define MAX_UNRELATED_RATIO 2.5
#define MIN_UNRELATED_SHARE 0.0025 /* This also bounds how many there are, each to be compared with all the others. */

#define MIN_CALLER_OVERLAP 0.5
#define MIN_CALLEE_OVERLAP 0.4
#define SIMILAR_REACH 4
#define ASSUMED_SAMPLES 10000 /* In a profile that does not tell what one weighs. */

struct function {
    const char *name;
    size_t length; /* Without the " (FILE)" of a script's function. */
    uint32_t id;
    enum side side;
    double total;
};

typedef ARRAY(struct function) candidate_list;

struct pairing {
    double cost;
    uint32_t ids[SIDE_COUNT];
};

struct matcher {
    const struct call_graph *graph;
    double sample_weights[SIDE_COUNT];
    uint32_t *partners; /* By function; CALL_GRAPH_ROOT for none. */
    double *shares;     /* By class; all zero between uses. */
    struct map refused; /* The pairs of functions that have been ruled out. */
    ARRAY(struct pairing) pairings;
    ARRAY(uint32_t) callers; /* Old functions whose callees are to be compared. */
};

static double sample_weight(const struct profile *profile)
{
    const char *unit = profile_unit(profile);
    if (strcmp(unit, "samples") == 0)
        return 1;
    if (strcmp(unit, "ms") == 0 && profile->rate_hz)
        return 1000.0 / profile->rate_hz;
    return profile_total_weight(profile) / ASSUMED_SAMPLES;
}

static const struct graph_node *node_of(const struct matcher *matcher, uint32_t id, enum side side)
{
    return &matcher->graph->functions.items[id].sides[side];
}

static bool is_unmatched(const struct matcher *matcher, uint32_t id)
{
    return call_graph_is_one_sided(matcher->graph, id) && !matcher->partners[id];
}

/* To compare two functions' callers or callees, those are put in classes that count as the same: a function and its
 * partner; all that may yet be paired; and, among callees, the function's own time. */
static size_t class_of(const struct matcher *matcher, uint32_t neighbour, uint32_t id)
{
    if (neighbour == id || is_unmatched(matcher, neighbour))
        return matcher->graph->functions.count + (neighbour == id);
    return MAX(neighbour, matcher->partners[neighbour]);
}

/* From 0 to 1: how much of their time two functions share out in the same way. */
static double overlap(struct matcher *matcher, const uint32_t *ids, enum direction direction)
{
    const struct graph_calls *old = &node_of(matcher, ids[SIDE_OLD], SIDE_OLD)->calls[direction];
    const struct graph_calls *new = &node_of(matcher, ids[SIDE_NEW], SIDE_NEW)->calls[direction];
    double common = 0;
    ARRAY_EACH(call, &old->list) {
        matcher->shares[class_of(matcher, call->function, ids[SIDE_OLD])] += call->weight / old->weight;
    }
    ARRAY_EACH(call, &new->list) {
        double *left = &matcher->shares[class_of(matcher, call->function, ids[SIDE_NEW])];
        double taken = MIN(*left, call->weight / new->weight);
        *left -= taken;
        common += taken;
    }
    ARRAY_EACH(call, &old->list) {
        matcher->shares[class_of(matcher, call->function, ids[SIDE_OLD])] = 0;
    }
    return common;
}

static size_t common_ending(const struct function *a, const struct function *b)
{
    size_t length = 0;
    while (length < MIN(a->length, b->length) && a->name[a->length - 1 - length] == b->name[b->length - 1 - length])
        length++;
    return length;
}

static bool starts_a_name(const struct function *function, size_t from_end)
{
    return from_end == function->length || strchr(":.", function->name[function->length - 1 - from_end]);
}

/* Whether the names differ only in their scopes or files. */
static bool have_similar_names(const struct function *a, const struct function *b)
{
    for (size_t length = common_ending(a, b); length; length--)
        if (starts_a_name(a, length) && starts_a_name(b, length))
            return true;
    return false;
}

static double name_likeness(const struct function *a, const struct function *b)
{
    size_t ending = common_ending(a, b), start = 0;
    while (start + ending < MIN(a->length, b->length) && a->name[start] == b->name[start])
        start++;
    return (double)(start + ending) / (double)MAX(1, MAX(a->length, b->length));
}

/* Amounts mislead if the machine or the length of the run has changed, and shares if another function has. */
static double size_distance(const struct matcher *matcher, const struct function *old, const struct function *new)
{
    double of_amounts = log(new->total / old->total);
    double of_wholes =
        log(node_of(matcher, CALL_GRAPH_ROOT, SIDE_NEW)->total / node_of(matcher, CALL_GRAPH_ROOT, SIDE_OLD)->total);
    return MIN(fabs(of_amounts), fabs(of_amounts - of_wholes));
}

static void consider(struct matcher *matcher, const struct function *a, const struct function *b, double max_ratio)
{
    const struct function *old = a->side == SIDE_OLD ? a : b, *new = a->side == SIDE_OLD ? b : a;
    uint64_t key = map_key_of_pair(old->id, new->id);
    double distance = size_distance(matcher, old, new);
    if (a->side == b->side || !(distance <= log(max_ratio)) || map_get(&matcher->refused, key))
        return;
    struct pairing pairing = {.ids = {old->id, new->id}};
    double callers = overlap(matcher, pairing.ids, TO_CALLERS), callees = overlap(matcher, pairing.ids, TO_CALLEES);
    pairing.cost = distance + (1 - callers) + 2 * (1 - callees) + 2 * (1 - name_likeness(old, new));
    if (callers >= MIN_CALLER_OVERLAP && callees >= MIN_CALLEE_OVERLAP)
        ARRAY_PUSH(&matcher->pairings, pairing);
    else
        map_put(&matcher->refused, key, 1);
}

static int compare_pairings(const void *first, const void *second)
{
    const struct pairing *a = first, *b = second;
    int order = COMPARE(a->cost, b->cost);
    order = order ?: COMPARE(a->ids[SIDE_OLD], b->ids[SIDE_OLD]);
    return order ?: COMPARE(a->ids[SIDE_NEW], b->ids[SIDE_NEW]);
}

static void accept_best_pairings(struct matcher *matcher)
{
    ARRAY_SORT(&matcher->pairings, compare_pairings);
    ARRAY_EACH(pairing, &matcher->pairings) {
        uint32_t old = pairing->ids[SIDE_OLD], new = pairing->ids[SIDE_NEW];
        if (matcher->partners[old] || matcher->partners[new])
            continue;
        matcher->partners[old] = new;
        matcher->partners[new] = old;
        ARRAY_PUSH(&matcher->callers, old);
    }
    matcher->pairings.count = 0;
}

static void add_candidates(const struct matcher *matcher, uint32_t caller, enum side side, double min_weight,
                           candidate_list *candidates)
{
    ARRAY_EACH(call, &node_of(matcher, caller, side)->calls[TO_CALLEES].list) {
        const char *name = matcher->graph->functions.items[call->function].name;
        double total = node_of(matcher, call->function, side)->total;
        /* A name in square brackets is not a function's. */
        if (!is_unmatched(matcher, call->function) || total < min_weight || *name == '[')
            continue;
        const char *file = strstr(name, " (");
        size_t length = file ? (size_t)(file - name) : strlen(name);
        ARRAY_PUSH(candidates, (struct function){name, length, call->function, side, total});
    }
}

/* Sorts names by their endings, so that similar ones are neighbours. */
static int compare_endings(const void *first, const void *second)
{
    const struct function *a = first, *b = second;
    size_t same = common_ending(a, b);
    if (same == MIN(a->length, b->length))
        return COMPARE(a->length, b->length) ?: COMPARE(a->id, b->id);
    return COMPARE(a->name[a->length - 1 - same], b->name[b->length - 1 - same]);
}

static void pair_similar_names(struct matcher *matcher, const uint32_t *callers)
{
    AUTO_FREE candidate_list list = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_candidates(matcher, callers[side], side, MIN_SIMILAR_SAMPLES * matcher->sample_weights[side], &list);
    ARRAY_SORT(&list, compare_endings);
    for (size_t i = 0; i < list.count; i++)
        for (size_t j = i + 1; j < list.count && j <= i + SIMILAR_REACH; j++)
            if (have_similar_names(&list.items[i], &list.items[j]))
                consider(matcher, &list.items[i], &list.items[j], MAX_SIMILAR_RATIO);
    accept_best_pairings(matcher);
}

static void pair_unrelated_names(struct matcher *matcher, const uint32_t *callers)
{
    candidate_list lists[SIDE_COUNT] = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double by_share = MIN_UNRELATED_SHARE * node_of(matcher, CALL_GRAPH_ROOT, side)->total;
        double by_samples = MIN_UNRELATED_SAMPLES * matcher->sample_weights[side];
        add_candidates(matcher, callers[side], side, MAX(by_share, by_samples), &lists[side]);
    }
    ARRAY_EACH(old, &lists[SIDE_OLD]) {
        ARRAY_EACH(new, &lists[SIDE_NEW]) {
            consider(matcher, old, new, MAX_UNRELATED_RATIO);
        }
    }
    accept_best_pairings(matcher);
    free(lists[SIDE_OLD].items);
    free(lists[SIDE_NEW].items);
}

static int compare_renames(const void *a, const void *b)
{
    return strcmp(((const struct rename *)a)->old_name, ((const struct rename *)b)->old_name);
}

rename_list renames_find_in(const struct call_graph *graph, const struct profile *before, const struct profile *after)
{
    struct matcher matcher = {.graph = graph, .sample_weights = {sample_weight(before), sample_weight(after)}};
    const struct graph_function *functions = graph->functions.items;
    size_t count = graph->functions.count;
    AUTO_FREE uint32_t *partners = matcher.partners = must_zalloc(count * sizeof *partners);
    AUTO_FREE double *shares = matcher.shares = must_zalloc((count + 2) * sizeof *shares);
    for (uint32_t id = 0; id < count; id++)
        if (!is_unmatched(&matcher, id))
            ARRAY_PUSH(&matcher.callers, id);

    rename_list renames = {0};
    for (size_t i = 0; i < matcher.callers.count; i++) {
        uint32_t id = matcher.callers.items[i], callers[SIDE_COUNT] = {id, partners[id] ?: id};
        if (partners[id])
            ARRAY_PUSH(&renames, (struct rename){functions[id].name, functions[partners[id]].name});
        pair_similar_names(&matcher, callers);
        pair_unrelated_names(&matcher, callers);
    }
    ARRAY_SORT(&renames, compare_renames);
    free(matcher.callers.items);
    free(matcher.pairings.items);
    map_deinit(&matcher.refused);
    return renames;
}

rename_list renames_find(const struct profile *before, const struct profile *after)
{
    CLEANUP(call_graph_deinit) struct call_graph graph;
    call_graph_init(&graph, before, after);
    return renames_find_in(&graph, before, after);
}
