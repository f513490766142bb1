#include "profile/analysis/call_graph.h"

#include "base/memory.h"
#include "profile/analysis/stats.h"

struct builder {
    struct call_graph *graph;
    const struct profile *profile;
    enum side side;
    double *weights;                       /* By stack, with its callees. */
    uint32_t *ids;                         /* By stack: its function. */
    struct map positions[DIRECTION_COUNT]; /* By function and neighbour: the position in its list, plus one. */
};

static struct graph_node *node_of(const struct builder *builder, uint32_t id)
{
    return &builder->graph->functions.items[id].sides[builder->side];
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

static uint32_t add_function(struct call_graph *graph, const char *name)
{
    uint32_t id = interner_add_text(&graph->names, name);
    if (id == graph->functions.count)
        ARRAY_PUSH(&graph->functions, (struct graph_function){.name = name});
    return id;
}

static void add_functions(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    builder->weights = weigh_stacks(profile);
    builder->ids = must_zalloc(profile->stacks.count * sizeof *builder->ids);
    AUTO_FREE uint32_t *of_frame = must_zalloc((interner_count(&profile->frames) + 1) * sizeof *of_frame);
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        uint32_t frame = profile->stacks.items[stack].frame;
        if (builder->weights[stack] > 0 && !of_frame[frame])
            of_frame[frame] =
                add_function(builder->graph, profile_string(profile, profile_frame(profile, frame)->name));
        builder->ids[stack] = builder->weights[stack] > 0 ? of_frame[frame] : CALL_GRAPH_ROOT;
    }
    size_t count = builder->graph->functions.count;
    AUTO_FREE double *totals = stats_totals_by(profile, of_frame, count);
    for (uint32_t id = 0; id < count; id++)
        node_of(builder, id)->total = id == CALL_GRAPH_ROOT ? builder->weights[STACK_EMPTY] : totals[id];
    ARRAY_EACH(sample, &profile->samples) {
        node_of(builder, builder->ids[sample->stack])->self += sample->weight;
    }
}

bool call_graph_is_one_sided(const struct call_graph *graph, uint32_t function)
{
    const struct graph_node *sides = graph->functions.items[function].sides;
    return function != CALL_GRAPH_ROOT && !(sides[SIDE_OLD].total > 0 && sides[SIDE_NEW].total > 0);
}

static void add_call(struct builder *builder, uint32_t id, enum direction direction, uint32_t neighbour, double weight)
{
    if (!call_graph_is_one_sided(builder->graph, id) && !call_graph_is_one_sided(builder->graph, neighbour))
        return;
    struct graph_calls *calls = &node_of(builder, id)->calls[direction];
    uint64_t key = map_key_of_pair(id, neighbour);
    MAP_ITEM(&builder->positions[direction], key, &calls->list, (struct graph_call){.function = neighbour})->weight +=
        weight;
    calls->weight += weight;
}

static void add_calls(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        uint32_t id = builder->ids[stack], caller = builder->ids[profile->stacks.items[stack].caller];
        if (builder->weights[stack] <= 0 || id == caller)
            continue;
        add_call(builder, id, TO_CALLERS, caller, builder->weights[stack]);
        add_call(builder, caller, TO_CALLEES, id, builder->weights[stack]);
    }
    for (uint32_t id = 0; id < builder->graph->functions.count; id++)
        if (node_of(builder, id)->self > 0)
            add_call(builder, id, TO_CALLEES, id, node_of(builder, id)->self);
}

void call_graph_init(struct call_graph *graph, const struct profile *before, const struct profile *after)
{
    *graph = (struct call_graph){0};
    add_function(graph, "");
    struct builder builders[SIDE_COUNT] = {{graph, before, .side = SIDE_OLD}, {graph, after, .side = SIDE_NEW}};
    add_functions(&builders[SIDE_OLD]);
    add_functions(&builders[SIDE_NEW]);
    for (struct builder *builder = builders; builder < builders + SIDE_COUNT; builder++) {
        add_calls(builder);
        free(builder->weights);
        free(builder->ids);
        map_deinit(&builder->positions[TO_CALLERS]);
        map_deinit(&builder->positions[TO_CALLEES]);
    }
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
