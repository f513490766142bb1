#include "profile/analysis/stats.h"

#include "base/memory.h"
#include "profile/names/frame_names.h"

#define NO_FUNCTION UINT32_MAX

/* A stack that samples reach. STACK_EMPTY ends each list. */
struct stats_node {
    double total;
    uint32_t first_callee, next_sibling;
};

/* What a stack's weight counts towards, or NO_FUNCTION. */
typedef uint32_t stack_key(const struct stats *stats, uint32_t stack, uint32_t subject);

static void name_functions(struct stats *stats, bool has_full_paths)
{
    const struct profile *profile = stats->profile;
    struct view_options options = view_of_functions(has_full_paths);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    stats->function_of_frame = must_zalloc((interner_count(&profile->frames) + 1) * sizeof(uint32_t));
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
        AUTO_FREE char *name = frame_names_text(&names, id, &options);
        stats->function_of_frame[id] = interner_add_text(&stats->names, name);
    }
}

static uint32_t function_of(const struct stats *stats, uint32_t stack)
{
    return stack == STACK_EMPTY ? NO_FUNCTION : stats->function_of_frame[stats->profile->stacks.items[stack].frame];
}

static uint32_t leaf_key(const struct stats *stats, uint32_t stack, uint32_t subject)
{
    (void)subject;
    return function_of(stats, stack);
}

static uint32_t caller_key(const struct stats *stats, uint32_t stack, uint32_t subject)
{
    uint32_t caller = stats->profile->stacks.items[stack].caller;
    return function_of(stats, stack) == subject ? function_of(stats, caller) : NO_FUNCTION;
}

static uint32_t callee_key(const struct stats *stats, uint32_t stack, uint32_t subject)
{
    uint32_t caller = stats->profile->stacks.items[stack].caller;
    return function_of(stats, caller) == subject ? function_of(stats, stack) : NO_FUNCTION;
}

/* For each key, the weight of the stacks that have it and are below no other that has it. The walk is a loop, because
 * the input decides how deep it goes. */
static double *add_up_outermost(const struct stats *stats, size_t key_count, stack_key *key_of, uint32_t subject)
{
    const struct stats_node *nodes = stats->nodes;
    double *totals = must_zalloc(key_count * sizeof *totals);
    AUTO_FREE uint32_t *open_counts = must_zalloc(key_count * sizeof *open_counts);
    for (uint32_t stack = nodes[STACK_EMPTY].first_callee; stack != STACK_EMPTY;) {
        uint32_t key = key_of(stats, stack, subject), next = nodes[stack].first_callee;
        if (key != NO_FUNCTION && open_counts[key]++ == 0)
            totals[key] += nodes[stack].total;
        for (; next == STACK_EMPTY && stack != STACK_EMPTY; stack = stats->profile->stacks.items[stack].caller) {
            key = key_of(stats, stack, subject);
            if (key != NO_FUNCTION)
                open_counts[key]--;
            next = nodes[stack].next_sibling;
        }
        stack = next;
    }
    return totals;
}

static int compare_by_total(const void *first, const void *second)
{
    const struct function_total *a = first, *b = second;
    int order = COMPARE(b->total, a->total);
    order = order ?: COMPARE(b->self, a->self);
    return order ?: strcmp(a->name, b->name);
}

static int compare_by_self(const void *first, const void *second)
{
    const struct function_total *a = first, *b = second;
    return COMPARE(b->self, a->self) ?: compare_by_total(a, b);
}

static function_list list_functions(const struct stats *stats, const double *totals, const double *selves)
{
    function_list functions = {0};
    for (uint32_t id = 0; id < interner_count(&stats->names); id++)
        if (totals[id] > 0)
            ARRAY_PUSH(&functions, (struct function_total){interner_get(&stats->names, id), id, selves ? selves[id] : 0,
                                                           totals[id]});
    ARRAY_SORT(&functions, compare_by_self);
    return functions;
}

static struct stats_node *link_stacks(const struct profile *profile)
{
    struct stats_node *nodes = must_zalloc(profile->stacks.count * sizeof *nodes);
    ARRAY_EACH(sample, &profile->samples) {
        nodes[sample->stack].total += sample->weight;
    }
    for (uint32_t stack = (uint32_t)profile->stacks.count - 1; stack != STACK_EMPTY; stack--) {
        if (nodes[stack].total == 0)
            continue;
        struct stats_node *caller = &nodes[profile->stacks.items[stack].caller];
        caller->total += nodes[stack].total;
        nodes[stack].next_sibling = caller->first_callee;
        caller->first_callee = stack;
    }
    return nodes;
}

double *stats_totals_by(const struct profile *profile, const uint32_t *key_of_frame, size_t key_count)
{
    AUTO_FREE struct stats_node *nodes = link_stacks(profile);
    struct stats stats = {.profile = profile, .function_of_frame = (uint32_t *)key_of_frame, .nodes = nodes};
    return add_up_outermost(&stats, key_count, leaf_key, NO_FUNCTION);
}

void stats_init(struct stats *stats, const struct profile *profile, bool has_full_paths)
{
    *stats = (struct stats){.profile = profile, .total = profile_total_weight(profile), .nodes = link_stacks(profile)};
    uint32_t unknown = interner_add_text(&stats->names, FRAME_NAME_UNKNOWN);
    name_functions(stats, has_full_paths);

    AUTO_FREE double *selves = must_zalloc(interner_count(&stats->names) * sizeof *selves);
    AUTO_FREE double *totals = add_up_outermost(stats, interner_count(&stats->names), leaf_key, NO_FUNCTION);
    ARRAY_EACH(sample, &profile->samples) {
        selves[sample->stack == STACK_EMPTY ? unknown : function_of(stats, sample->stack)] += sample->weight;
        totals[unknown] += sample->stack == STACK_EMPTY ? sample->weight : 0;
    }
    stats->functions = list_functions(stats, totals, selves);
}

void stats_deinit(struct stats *stats)
{
    free(stats->functions.items);
    interner_deinit(&stats->names);
    free(stats->function_of_frame);
    free(stats->nodes);
}

function_list stats_callers(const struct stats *stats, uint32_t function)
{
    AUTO_FREE double *totals = add_up_outermost(stats, interner_count(&stats->names), caller_key, function);
    return list_functions(stats, totals, NULL);
}

function_list stats_callees(const struct stats *stats, uint32_t function)
{
    AUTO_FREE double *totals = add_up_outermost(stats, interner_count(&stats->names), callee_key, function);
    return list_functions(stats, totals, NULL);
}

void function_list_sort_by_total(function_list *functions)
{
    ARRAY_SORT(functions, compare_by_total);
}

bool stats_have_unsampled_time(const struct profile *profile)
{
    const struct mode_traits *mode = mode_traits(profile->mode);
    return ARRAY_ANY(sample, &profile->samples,
                     sample->state == THREAD_RUNNING ? !mode->has_running : !mode->has_off_cpu);
}

static int compare_threads(const void *first, const void *second)
{
    const struct thread_total *a = first, *b = second;
    int order = COMPARE(b->total, a->total);
    order = order ?: COMPARE(b->running, a->running);
    order = order ?: COMPARE(a->thread->tid, b->thread->tid);
    return order ?: COMPARE(a->thread, b->thread);
}

thread_total_list stats_threads(const struct profile *profile)
{
    thread_total_list threads = {0};
    if (!profile_tells_threads(profile))
        return threads;
    AUTO_FREE struct thread_total *by_id = must_zalloc((profile->threads.count + 1) * sizeof *by_id);
    ARRAY_EACH(sample, &profile->samples) {
        by_id[sample->thread].total += sample->is_suspended ? 0 : sample->weight;
        by_id[sample->thread].running += sample->state == THREAD_RUNNING ? sample->weight : 0;
    }
    for (size_t id = 0; id < profile->threads.count; id++) {
        by_id[id].thread = &profile->threads.items[id];
        if (by_id[id].total > 0)
            ARRAY_PUSH(&threads, by_id[id]);
    }
    ARRAY_SORT(&threads, compare_threads);
    return threads;
}
