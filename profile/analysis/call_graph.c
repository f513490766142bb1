#include "profile/analysis/call_graph.h"

#include "base/memory.h"
#include "profile/analysis/stats.h"

struct builder {
    struct call_graph *graph;
    const struct profile *profile;
    enum side side;
    double *weights; /* By stack, with its callees. */
    uint32_t *ids;   /* By stack: its function. */
    bool is_counting;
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

static void add_functions(const struct builder *builder)
{
    const struct profile *profile = builder->profile;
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

static void add_call(const struct builder *builder, uint32_t id, enum direction direction, struct graph_call call)
{
    struct graph_calls *calls = &node_of(builder, id)->calls[direction];
    if (!builder->is_counting)
        builder->graph->calls[builder->side][calls->first + calls->count] = call;
    calls->count++;
}

static void add_calls(const struct builder *builder)
{
    const struct profile *profile = builder->profile;
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        uint32_t id = builder->ids[stack], caller = builder->ids[profile->stacks.items[stack].caller];
        if (builder->weights[stack] <= 0 || id == caller)
            continue;
        add_call(builder, id, TO_CALLERS, (struct graph_call){caller, builder->weights[stack]});
        add_call(builder, caller, TO_CALLEES, (struct graph_call){id, builder->weights[stack]});
    }
    for (uint32_t id = 0; id < builder->graph->functions.count; id++)
        if (node_of(builder, id)->self > 0)
            add_call(builder, id, TO_CALLEES, (struct graph_call){id, node_of(builder, id)->self});
}

/* Gives each list room for the calls that were counted. */
static void place_lists(const struct builder *builder)
{
    uint32_t next = 0;
    for (uint32_t id = 0; id < builder->graph->functions.count; id++) {
        for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++) {
            struct graph_calls *calls = &node_of(builder, id)->calls[direction];
            calls->first = next;
            next += TAKE_VALUE(calls->count, 0);
        }
    }
    builder->graph->calls[builder->side] = must_zalloc(((size_t)next + 1) * sizeof(struct graph_call));
}

/* `places` is by function, and all zeros before and after. */
static void merge_repeats(struct graph_calls *calls, struct graph_call *list, uint32_t *places)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < calls->count; i++) {
        struct graph_call call = list[i];
        calls->weight += call.weight;
        if (places[call.function]) {
            list[places[call.function] - 1].weight += call.weight;
            continue;
        }
        list[kept++] = call;
        places[call.function] = kept;
    }
    calls->count = kept;
    for (uint32_t i = 0; i < kept; i++)
        places[list[i].function] = 0;
}

static void add_profile(struct call_graph *graph, const struct profile *profile, enum side side)
{
    AUTO_FREE double *weights = weigh_stacks(profile);
    AUTO_FREE uint32_t *ids = must_zalloc(profile->stacks.count * sizeof *ids);
    struct builder builder = {graph, profile, side, weights, ids, .is_counting = true};
    add_functions(&builder);
    add_calls(&builder);
    place_lists(&builder);
    builder.is_counting = false;
    add_calls(&builder);
    AUTO_FREE uint32_t *places = must_zalloc(graph->functions.count * sizeof *places);
    for (uint32_t id = 0; id < graph->functions.count; id++) {
        for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++) {
            struct graph_calls *calls = &node_of(&builder, id)->calls[direction];
            merge_repeats(calls, graph->calls[side] + calls->first, places);
        }
    }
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
    free(graph->calls[SIDE_OLD]);
    free(graph->calls[SIDE_NEW]);
    free(graph->functions.items);
    interner_deinit(&graph->names);
}
