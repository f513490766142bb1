#include "sampler/runtimes/python/heap/owner_tree.h"

#include "base/hash.h"
#include "base/memory.h"

/* Beyond these, objects count at the last node on their way. */
enum {
    MAX_DEPTH = 16,
    MAX_STEPS = 1 << 19
};

static uint32_t add_node(struct owner_tree *tree, struct owner_node node, uint32_t caller, const char *name)
{
    struct profile *profile = &tree->census->profile;
    struct frame frame = {.name = profile_add_string(profile, name), .kind = FRAME_IMPORTED};
    node.stack = profile_add_stack(profile, caller, profile_add_frame(profile, &frame));
    ARRAY_PUSH(&tree->nodes, node);
    return (uint32_t)tree->nodes.count - 1;
}

uint32_t owner_tree_add_owner(struct owner_tree *tree, const char *name)
{
    return add_node(tree, (struct owner_node){.parent = (uint32_t)tree->nodes.count}, STACK_EMPTY, name);
}

static uint32_t find_step(struct owner_tree *tree, uint32_t parent, uint64_t attribute, const struct object_kind *kind)
{
    const struct owner_node *nodes = tree->nodes.items;
    /* A list in a list is no loop, so the first few steps are always new. */
    for (uint32_t id = parent; nodes[id].depth > (attribute ? 0 : 3); id = nodes[id].parent)
        if (nodes[id].kind == kind && nodes[id].attribute == attribute)
            return id;
    if (nodes[parent].depth == MAX_DEPTH)
        return parent;
    AUTO_FREE char *name = attribute ? python_read_name(tree->reader, attribute) : NULL;
    AUTO_FREE char *label = name ? must_format(".%s: %s", name, kind->name) : must_strdup(kind->name);
    struct owner_node node = {.parent = parent, .depth = nodes[parent].depth + 1, .kind = kind, .attribute = attribute};
    return add_node(tree, node, nodes[parent].stack, label);
}

uint32_t owner_tree_step(struct owner_tree *tree, uint32_t parent, uint64_t attribute, const struct object_kind *kind)
{
    uint64_t key = hash_u64(attribute) ^ map_key_of_pair(parent, kind->number);
    if (tree->steps.count >= MAX_STEPS && !map_get(&tree->steps, key))
        return parent;
    return (uint32_t)MAP_GET_OR_PUT(&tree->steps, key, find_step(tree, parent, attribute, kind) + UINT64_C(1)) - 1;
}

void owner_tree_finish(struct owner_tree *tree)
{
    ARRAY_FREE(node, &tree->nodes, census_add_stack(tree->census, node->stack, node->count, node->bytes));
    map_deinit(&tree->steps);
}
