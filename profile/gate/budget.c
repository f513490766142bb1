#include "profile/gate/budget.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "base/text.h"
#include "profile/analysis/holds.h"
#include "profile/names/identity.h"
#include "profile/names/identity_names.h"
#include "profile/names/identity_parts.h"

/* Sums of the same weights in another order differ in their last bits. */
#define ROUNDING 1e-9

/* The closest way in which any function matches is the one that counts. */
enum match {
    MATCH_NONE,
    MATCH_GLOB,
    MATCH_SHORT,
    MATCH_EXACT
};

struct search {
    const char *typed;
    const struct identity_names *labels;
    enum match *matches; /* By the id of a name. */
    enum match best;
    struct spelling spelling;
    const char *nearest; /* The label of the function whose spelling is nearest. */
};

void budget_list_deinit(budget_list *budgets)
{
    ARRAY_EACH(budget, budgets) {
        free(budget->name);
        free(budget->finding);
    }
    free(budgets->items);
}

/* Frees the sentence. */
static void conclude(struct budget *budget, enum verdict verdict, char *sentence)
{
    free(budget->finding);
    budget->verdict = verdict;
    budget->finding = text_printable(sentence);
    free(sentence);
}

/* The length of the name without its " (FILE)" or its template arguments. */
static size_t bare_length(const char *name)
{
    size_t length = strlen(name);
    const char *file = strrchr(name, '(');
    if (file && file > name && file[-1] == ' ' && name[length - 1] == ')')
        return (size_t)(file - 1 - name);
    size_t depth = 0;
    for (size_t i = length; i-- > 1 && (depth || name[i] == '>');) {
        depth += (size_t)(name[i] == '>') - (size_t)(name[i] == '<');
        if (!depth)
            return i;
    }
    return length;
}

static enum match closer(enum match a, enum match b)
{
    return a > b ? a : b;
}

static enum match match_spelling(struct search *search, const char *spelled, bool is_whole, const char *label)
{
    size_t distance = search->spelling.nearest ? search->spelling.distance : SIZE_MAX;
    spelling_consider(&search->spelling, spelled);
    if (search->spelling.nearest && search->spelling.distance < distance)
        search->nearest = search->spelling.nearest = label; /* `spelled` does not last. */
    if (strcmp(search->typed, spelled) == 0)
        return is_whole ? MATCH_EXACT : MATCH_SHORT;
    return fnmatch(search->typed, spelled, FNM_NOESCAPE) == 0 ? MATCH_GLOB : MATCH_NONE;
}

/* Tries "a::b::c<T>", "b::c<T>" and "c<T>", each also without its template arguments or file. */
static enum match match_name(struct search *search, const char *name, const char *label)
{
    AUTO_FREE char *bare = must_strndup(name, bare_length(name));
    enum match best = MATCH_NONE;
    int depth = 0;
    for (size_t i = 0; bare[i]; i++) {
        if (!i || (depth <= 0 && (bare[i - 1] == '.' || (i >= 2 && bare[i - 1] == ':' && bare[i - 2] == ':')))) {
            best = closer(best, match_spelling(search, name + i, !i, label));
            best = closer(best, match_spelling(search, bare + i, false, label));
        }
        depth += (strchr("<([", bare[i]) != NULL) - (strchr(">)]", bare[i]) != NULL);
    }
    return best;
}

/* Matches "NAME (PATH)", with as many of the path's last folders as the user typed. */
static enum match match_place(struct search *search, const char *name, const char *path, const char *label)
{
    const char *typed_place = search->typed + bare_length(search->typed), *start = path + strlen(path);
    if (*typed_place != ' ' || !*path)
        return MATCH_NONE;
    for (const char *slash = typed_place; slash && start > path; slash = strchr(slash + 1, '/'))
        start = memrchr(path, '/', (size_t)(start - path)) ?: path;
    AUTO_FREE char *spelled = must_format("%s (%s)", name, start + (*start == '/'));
    return match_name(search, spelled, label);
}

/* A function can always be chosen by its file or binary, although its label shows those only if it has a namesake. */
static enum match match_identity(struct search *search, const char *identity)
{
    const char *label = identity_names_get(search->labels, identity);
    AUTO_FREE char *short_name = identity_short_name(identity);
    CLEANUP(identity_parts_deinit) struct identity_parts parts = identity_parts_read(identity);
    enum match best = match_name(search, short_name, label);
    if (strcmp(label, short_name) != 0)
        best = closer(best, match_name(search, label, label));
    best = closer(best, match_place(search, parts.name, parts.file, label));
    return closer(best, match_place(search, parts.name, parts.module, label));
}

static void match_frames(struct search *search, const struct profile *stacks)
{
    for (uint32_t id = 0; id < interner_count(&stacks->frames); id++) {
        uint32_t name = profile_frame(stacks, id)->name;
        search->matches[name] = match_identity(search, profile_string(stacks, name));
        search->best = closer(search->best, search->matches[name]);
    }
}

/* A sample counts once, however many of its frames match. */
static double matching_ms(const struct search *search, const struct profile *stacks)
{
    AUTO_FREE bool *is_inside = must_zalloc(stacks->stacks.count * sizeof *is_inside);
    for (size_t i = 1; i < stacks->stacks.count; i++) {
        const struct stack_node *node = &stacks->stacks.items[i];
        is_inside[i] =
            is_inside[node->caller] || search->matches[profile_frame(stacks, node->frame)->name] == search->best;
    }
    return ARRAY_SUM(double, sample, &stacks->samples, is_inside[sample->stack] ? sample->weight : 0);
}

static char *name_matches(const struct search *search, const struct profile *stacks)
{
    CLEANUP(interner_deinit) struct interner labels = {0};
    const char *first = search->typed;
    for (uint32_t id = 0; id < interner_count(&stacks->strings); id++) {
        const char *label = identity_names_get(search->labels, profile_string(stacks, id));
        if (search->matches[id] == search->best && interner_add_text(&labels, label) == 0)
            first = label;
    }
    size_t count = interner_count(&labels);
    return count == 1 ? must_strdup(first) : must_format("%s (%zu functions, such as %s)", search->typed, count, first);
}

/* With enough decimals that a figure over its limit does not read as equal to it. */
static int decimals_for(double measured, double limit)
{
    int decimals = 1;
    while (decimals < 6 && measured > limit && measured - limit < pow(10, -decimals))
        decimals++;
    return decimals;
}

void budget_judge_function(struct budget *budget, const struct snapshot *snapshot)
{
    const struct profile *stacks = &snapshot->stacks;
    AUTO_FREE enum match *matches = must_zalloc(interner_count(&stacks->strings) * sizeof *matches);
    struct identity_names sets[SIDE_COUNT] = {0};
    identity_names_add_sum(&sets[SIDE_NEW], stacks);
    identity_names_match(sets);
    CLEANUP(identity_names_deinit) struct identity_names labels = sets[SIDE_NEW]; /* The other set is empty. */
    struct search search = {
        .typed = budget->name, .labels = &labels, .matches = matches, .spelling = {.typed = budget->name}};
    match_frames(&search, stacks);
    double total_ms = profile_total_weight(stacks);
    if (search.best == MATCH_NONE || total_ms <= 0) {
        AUTO_FREE char *advice = search.nearest ? must_format("Did you mean %s?", search.nearest)
                                                : must_strdup("Check the name, and that the command calls it.");
        conclude(budget, VERDICT_INCONCLUSIVE, must_format("%s is in no stack. %s", budget->name, advice));
        return;
    }
    bool is_share = budget->kind == BUDGET_SHARE;
    budget->measured = matching_ms(&search, stacks) * (is_share ? 100 / total_ms : 1);
    bool is_over = budget->measured > budget->limit * (1 + ROUNDING);
    AUTO_FREE char *subject = name_matches(&search, stacks);
    const struct mode_traits *mode = mode_traits(snapshot->mode);
    const char *unit = is_share ? "%" : budget->kind == BUDGET_BYTES ? " MB" : " ms";
    double scale = budget->kind == BUDGET_BYTES ? 1e6 : 1, measured = budget->measured / scale,
           limit = budget->limit / scale;
    AUTO_FREE char *whole = mode->weighs_bytes ? must_format("of the %s", mode->quantity)
                                               : must_strdup(is_share ? "of the time" : "in a run");
    conclude(budget, is_over ? VERDICT_FAIL : VERDICT_PASS,
             must_format("%s takes %.*f%s %s, %s its budget of %.10g%s.", subject,
                         is_over ? decimals_for(measured, limit) : 1, measured, unit, whole,
                         is_over ? "over" : "within", limit, unit));
}

/* Half the limit, so that a hold that comes near it is still reported. */
uint64_t budget_hold_threshold_ns(const struct budget *budget)
{
    return (uint64_t)ceil(budget->limit * NS_PER_MS / 2);
}

static char *holder_of(const struct profile *profile, const struct hold *hold)
{
    if (hold->stack == STACK_EMPTY)
        return NULL;
    AUTO_FREE char *identity = identity_of_frame(profile, profile_leaf(profile, hold_own_stack(profile, hold, false)));
    return identity_short_name(identity);
}

struct longest_hold budget_longest_hold(const struct profile *profile)
{
    const struct hold *longest = NULL;
    ARRAY_EACH(hold, &profile->holds) {
        if (!longest || hold->duration_ns > longest->duration_ns)
            longest = hold;
    }
    struct longest_hold result = {0};
    if (longest)
        result = (struct longest_hold){(double)longest->duration_ns / NS_PER_MS, (double)longest->error_ns / NS_PER_MS,
                                       .function = holder_of(profile, longest)};
    bool is_any_watched = false, is_any_awaited = false;
    ARRAY_EACH(lock, &profile->locks) {
        is_any_watched |= lock->is_watched;
        is_any_awaited |= lock->waited_ns > 0;
        result.is_lower_bound |= lock_is_by_releaser(lock);
        result.is_unseen |= lock_kind_is_guarded(lock->kind) && lock->has_releasers && !profile->has_wakes;
    }
    result.is_unseen |= is_any_awaited && !is_any_watched;
    return result;
}

static int compare_holds(const void *a, const void *b)
{
    return COMPARE(((const struct longest_hold *)a)->ms, ((const struct longest_hold *)b)->ms);
}

static char *describe_hold(const struct budget *budget, const struct longest_hold *hold)
{
    if (hold->ms == 0)
        return must_format("under %.10g ms", (double)budget_hold_threshold_ns(budget) / NS_PER_MS);
    int decimals = hold->ms < 10 ? 2 : 1;
    return must_format("%.*f ms (±%.*f)%s%s", decimals, hold->ms, decimals, hold->error_ms,
                       hold->function ? " by " : "", hold->function ?: "");
}

void budget_judge_hold(struct budget *budget, struct longest_hold *runs, size_t run_count, bool was_seen)
{
    if (!was_seen || !run_count) {
        conclude(budget, VERDICT_INCONCLUSIVE,
                 must_format("The lock %s was found in no run. Check the name, and that the command uses it.",
                             budget->name));
        return;
    }
    bool is_unseen = false, is_lower_bound = false;
    for (size_t i = 0; i < run_count; i++) {
        is_unseen |= runs[i].is_unseen;
        is_lower_bound |= runs[i].is_lower_bound;
    }
    array_sort(runs, run_count, sizeof *runs, compare_holds);
    /* The lower of two middle runs, so that it takes a majority to fail. */
    const struct longest_hold *median = &runs[(run_count - 1) / 2];
    bool is_over = median->ms - median->error_ms > budget->limit;
    if (is_unseen && !is_over) {
        conclude(
            budget, VERDICT_INCONCLUSIVE,
            must_format("The holds of %s could not be timed. A lock that records no owner takes eBPF.", budget->name));
        return;
    }
    budget->measured = median->ms;
    const char *within = median->ms > budget->limit ? "within its error of" : "within";
    AUTO_FREE char *usual = describe_hold(budget, median);
    AUTO_FREE char *worst = describe_hold(budget, &runs[run_count - 1]);
    conclude(budget, is_over ? VERDICT_FAIL : VERDICT_PASS,
             must_format("The longest hold of %s in the median run is %s, %s the budget of %.10g ms. "
                         "In the worst run it is %s.%s",
                         budget->name, usual, is_over ? "over" : within, budget->limit, worst,
                         is_lower_bound ? " It records no owner, so a hold counts only while a thread waits." : ""));
}
