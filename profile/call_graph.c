#include "profile/call_graph.h"

#include "base/memory.h"
#include "profile/stats.h"

struct builder {
    struct call_graph *graph;
    enum side side;
    struct map places[DIRECTION_COUNT]; /* By function and neighbour: the place in its list, plus one. */
};

static uint32_t add_function(struct call_graph *graph, const char *name)
{
    uint32_t id = interner_add_text(&graph->names, name);
    if (id == graph->functions.count)
        ARRAY_PUSH(&graph->functions, (struct graph_function){.name = name});
    return id;
}

static struct graph_node *node_of(const struct builder *builder, uint32_t id)
{
    return &builder->graph->functions.items[id].sides[builder->side];
}

static void add_call(struct builder *builder, uint32_t id, enum direction direction, struct graph_call call)
{
    struct graph_calls *calls = &node_of(builder, id)->calls[direction];
    uint64_t key = map_key_of_pair(id, call.function), place = map_get(&builder->places[direction], key);
    calls->weight += call.weight;
    if (place) {
        calls->list.items[place - 1].weight += call.weight;
        return;
    }
    ARRAY_PUSH(&calls->list, call);
    map_put(&builder->places[direction], key, calls->list.count);
}

static double *weigh_stacks(const struct profile *profile)
{
    double *weights = must_zalloc(profile->stacks.count * sizeof *weights);
    ARRAY_EACH(sample, &profile->samples) {
        weights[sample->stack] += sample->weight;
    }
    for (size_t stack = profile->stacks.count - 1; stack != STACK_EMPTY; stack--)
        weights[profile->stacks.items[stack].caller] += weights[stack];
    return weights;
}

static void add_profile(struct call_graph *graph, const struct profile *profile, enum side side)
{
    struct builder builder = {.graph = graph, .side = side};
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, profile, false);
    AUTO_FREE double *totals = must_zalloc(interner_count(&stats.names) * sizeof *totals);
    ARRAY_EACH(function, &stats.functions) {
        totals[function->id] = function->total;
    }
    node_of(&builder, CALL_GRAPH_ROOT)->total = stats.total;

    AUTO_FREE double *weights = weigh_stacks(profile);
    AUTO_FREE uint32_t *ids = must_zalloc(profile->stacks.count * sizeof *ids);
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        if (weights[stack] <= 0)
            continue;
        uint32_t frame = profile->stacks.items[stack].frame, caller = ids[profile->stacks.items[stack].caller];
        uint32_t id = ids[stack] = add_function(graph, profile_string(profile, profile_frame(profile, frame)->name));
        node_of(&builder, id)->total = totals[stats.function_of_frame[frame]];
        if (id == caller)
            continue;
        add_call(&builder, id, TO_CALLERS, (struct graph_call){caller, weights[stack]});
        add_call(&builder, caller, TO_CALLEES, (struct graph_call){id, weights[stack]});
    }
    ARRAY_EACH(sample, &profile->samples) {
        uint32_t id = ids[sample->stack];
        node_of(&builder, id)->self += sample->weight;
        add_call(&builder, id, TO_CALLEES, (struct graph_call){id, sample->weight});
    }
    map_deinit(&builder.places[TO_CALLERS]);
    map_deinit(&builder.places[TO_CALLEES]);
}

void call_graph_init(struct call_graph *graph, const struct profile *before, const struct profile *after)
{
    *graph = (struct call_graph){0};
    add_function(graph, "");
    add_profile(graph, before, SIDE_OLD);
    add_profile(graph, after, SIDE_NEW);
}

void call_graph_deinit(struct call_graph *graph)
{
    ARRAY_EACH(function, &graph->functions) {
        for (enum side side = 0; side < SIDE_COUNT; side++)
            for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
                free(function->sides[side].calls[direction].list.items);
    }
    free(graph->functions.items);
    interner_deinit(&graph->names);
}
