#include "render/flamegraph/own_weights.h"

#include "base/memory.h"

static char *name_function(const struct own_weights *own, uint32_t frame)
{
    struct view_options options = view_of_functions(false);
    return frame_names_text(&own->names, frame, &options);
}

static uint32_t add_function(struct own_weights *own, uint32_t frame)
{
    AUTO_FREE char *name = name_function(own, frame);
    uint32_t id = interner_add_text(&own->functions, name);
    if (id == own->weights.count)
        ARRAY_PUSH(&own->weights, (struct own_weight){0});
    return id;
}

void own_weights_init(struct own_weights *own, const struct profile *profile, bool is_overlay)
{
    *own = (struct own_weights){0};
    frame_names_init(&own->names, profile);
    AUTO_FREE uint32_t *ids = must_zalloc((interner_count(&profile->frames) + 1) * sizeof *ids); /* Plus one. */
    ARRAY_EACH(sample, &profile->samples) {
        if (sample->stack == STACK_EMPTY)
            continue;
        uint32_t frame = profile->stacks.items[sample->stack].frame;
        ids[frame] = ids[frame] ?: add_function(own, frame) + 1;
        own->weights.items[ids[frame] - 1].sides[is_overlay ? sample->thread : SIDE_NEW] += sample->weight;
    }
}

void own_weights_deinit(struct own_weights *own)
{
    frame_names_deinit(&own->names);
    interner_deinit(&own->functions);
    free(own->weights.items);
}

struct own_weight own_weights_of(const struct own_weights *own, uint32_t frame)
{
    AUTO_FREE char *name = name_function(own, frame);
    uint32_t id;
    return interner_find(&own->functions, name, strlen(name), &id) ? own->weights.items[id] : (struct own_weight){0};
}
