/* The functions of two profiles, told apart by their frames' names alone, with the calls to and from those that only
 * one profile has. Those calls are what shows a rename. */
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

/* A function's callers or callees, each once. Direct recursion is left out. Instead, a function is among its own
 * callees with its self weight. */
struct graph_calls {
    ARRAY(struct graph_call) list;
    double weight; /* The sum over the list. */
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
};

/* The profiles are sums of identity_add_stacks(). */
void call_graph_init(struct call_graph *graph, const struct profile *before, const struct profile *after);
void call_graph_deinit(struct call_graph *graph);

/* Whether only one of the profiles has the function. */
bool call_graph_is_one_sided(const struct call_graph *graph, uint32_t function);
