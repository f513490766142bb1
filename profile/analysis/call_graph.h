/* Who calls whom in two profiles, whose functions are told apart by their frames' names alone. */
#pragma once

#include "profile/profile.h"
#include "profile/side.h"

/* The caller of the outermost frames. Its total is the whole profile's. */
#define CALL_GRAPH_ROOT 0U

enum direction {
    TO_CALLERS,
    TO_CALLEES,
    DIRECTION_COUNT
};

struct graph_call {
    uint32_t function;
    double weight;
};

/* Direct recursion is left out. Instead, a function is among its own callees with its self weight. */
struct graph_calls {
    uint32_t first, count; /* A run of its side's calls. */
    double weight;         /* Of them all. */
};

/* A function in one of the profiles. All zeros if no sample there has it. */
struct graph_node {
    double self, total;
    struct graph_calls calls[DIRECTION_COUNT];
};

struct graph_function {
    const char *name; /* It points into the old profile if that has the function, else into the new one. */
    struct graph_node sides[SIDE_COUNT];
};

struct call_graph {
    ARRAY(struct graph_function) functions; /* The root, and those that samples reach. */
    struct interner names;                  /* Numbered as the functions are. */
    struct graph_call *calls[SIDE_COUNT];
};

typedef struct {
    const struct graph_call *items;
    size_t count;
    double weight;
} graph_call_list;

/* The profiles are sums of identity_add_stacks(). */
void call_graph_init(struct call_graph *graph, const struct profile *before, const struct profile *after);
void call_graph_deinit(struct call_graph *graph);

static inline graph_call_list call_graph_calls(const struct call_graph *graph, uint32_t function, enum side side,
                                               enum direction direction)
{
    const struct graph_calls *calls = &graph->functions.items[function].sides[side].calls[direction];
    return (graph_call_list){graph->calls[side] + calls->first, calls->count, calls->weight};
}
