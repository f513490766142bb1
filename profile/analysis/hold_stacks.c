#include "profile/analysis/hold_stacks.h"

#include "base/memory.h"

/* A call with its line left out. It is interned by its bytes. */
struct call {
    uint32_t caller;
    uint32_t name, module, file;
};

static struct call call_of(const struct profile *profile, uint32_t stack, uint32_t caller)
{
    const struct frame *frame = profile_leaf(profile, stack);
    return (struct call){caller, frame->name, frame->module, frame->file};
}

uint32_t *stacks_without_lines(const struct profile *profile)
{
    uint32_t *firsts = must_zalloc(profile->stacks.count * sizeof *firsts);
    CLEANUP(interner_deinit) struct interner calls = {0};
    AUTO_FREE uint32_t *first_of_call = must_zalloc(profile->stacks.count * sizeof *first_of_call);
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        struct call call = call_of(profile, stack, firsts[profile->stacks.items[stack].caller]);
        uint32_t *first = &first_of_call[interner_add(&calls, &call, sizeof call)];
        firsts[stack] = *first = *first ?: stack;
    }
    return firsts;
}

uint32_t stacks_commonest(const uint32_t *stacks, size_t count)
{
    CLEANUP(map_deinit) struct map counts = {0};
    uint32_t commonest = STACK_EMPTY;
    for (size_t i = 0; i < count; i++) {
        map_increase(&counts, stacks[i], 1);
        if (map_get(&counts, stacks[i]) > map_get(&counts, commonest))
            commonest = stacks[i];
    }
    return commonest;
}

/* A node of the tree of calls that the stacks make. */
struct visited_call {
    uint32_t stack; /* The first that came this way, up to here. */
    size_t visit_count;
};

uint32_t stacks_mostly_shared(struct profile *profile, const uint32_t *stacks, size_t count)
{
    CLEANUP(interner_deinit) struct interner calls = {0};
    AUTO_FREE ARRAY(struct visited_call) visited = {0};
    ARRAY_PUSH(&visited, (struct visited_call){STACK_EMPTY, count});
    AUTO_FREE ARRAY(uint32_t) path = {0};
    AUTO_FREE uint32_t *leaves = must_zalloc((count + 1) * sizeof *leaves);
    /* Calls are numbered from 1, callers first, so of those that are shared enough the last is the deepest. */
    uint32_t deepest = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t rest = stacks[i]; rest != STACK_EMPTY; rest = profile->stacks.items[rest].caller)
            ARRAY_PUSH(&path, rest);
        while (path.count) {
            uint32_t stack = path.items[--path.count];
            struct call call = call_of(profile, stack, leaves[i]);
            leaves[i] = interner_add(&calls, &call, sizeof call) + 1;
            if (leaves[i] == visited.count)
                ARRAY_PUSH(&visited, (struct visited_call){.stack = stack});
            if (4 * ++visited.items[leaves[i]].visit_count > 3 * count && leaves[i] > deepest)
                deepest = leaves[i];
        }
    }
    if (!deepest)
        return stacks_commonest(stacks, count);

    size_t ending_count = 0;
    for (size_t i = 0; i < count; i++)
        if (leaves[i] == deepest)
            leaves[ending_count++] = stacks[i];
    if (4 * ending_count > 3 * count)
        return stacks_commonest(leaves, ending_count);
    struct stack_node node = profile->stacks.items[visited.items[deepest].stack];
    struct frame frame = *profile_frame(profile, node.frame);
    frame.line = 0;
    return profile_add_stack(profile, node.caller, profile_add_frame(profile, &frame));
}
