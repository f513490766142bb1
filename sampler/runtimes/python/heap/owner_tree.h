/* The ways from each owner to its objects, by their types and the names of attributes. Keys and indexes are data, so
 * they make no difference. A way that comes to a step that it has taken before goes back to that one, so a linked list
 * of any length is a node or two. */
#pragma once

#include "profile/census.h"
#include "sampler/runtimes/python/heap/kinds.h"

struct owner_node {
    uint32_t parent; /* Its own index if it is an owner. */
    uint32_t depth;
    const struct object_kind *kind;
    uint64_t attribute;
    uint32_t stack; /* In the census's profile. */
    uint64_t count, bytes;
};

/* Set the first two, and leave the rest zero. */
struct owner_tree {
    struct census *census;
    struct python_reader *reader;
    ARRAY(struct owner_node) nodes;
    struct map steps;
};

/* These return the index of a node. */
uint32_t owner_tree_add_owner(struct owner_tree *tree, const char *name);
uint32_t owner_tree_step(struct owner_tree *tree, uint32_t parent, uint64_t attribute, const struct object_kind *kind);

/* Adds the nodes' totals to the census, and frees them. */
void owner_tree_finish(struct owner_tree *tree);
