#include "profile/analysis/overlay.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/renames.h"

static void add_side(struct overlay *overlay, const struct profile *source, enum side side, double scale)
{
    struct profile *both = &overlay->profile;
    profile_add_thread(both, &(struct thread){0});
    AUTO_FREE uint32_t *frames = must_zalloc((interner_count(&source->frames) + 1) * sizeof *frames);
    for (uint32_t id = 0; id < interner_count(&source->frames); id++) {
        uint32_t name = profile_add_string(both, profile_string(source, profile_frame(source, id)->name));
        name = (uint32_t)map_get(&overlay->new_names, name) ?: name;
        frames[id] = profile_add_frame(both, &(struct frame){.name = name, .kind = FRAME_IMPORTED});
    }
    AUTO_FREE uint32_t *stacks = must_zalloc(source->stacks.count * sizeof *stacks);
    for (size_t id = STACK_EMPTY + 1; id < source->stacks.count; id++)
        stacks[id] =
            profile_add_stack(both, stacks[source->stacks.items[id].caller], frames[source->stacks.items[id].frame]);
    ARRAY_EACH(sample, &source->samples) {
        profile_add_sample(
            both, &(struct sample){.weight = sample->weight * scale, .thread = side, .stack = stacks[sample->stack]});
    }
}

static void add_renames(struct overlay *overlay, const struct profile *before, const struct profile *after)
{
    AUTO_FREE rename_list renames = renames_find(before, after);
    ARRAY_EACH(rename, &renames) {
        uint32_t old_name = profile_add_string(&overlay->profile, rename->old_name);
        uint32_t new_name = profile_add_string(&overlay->profile, rename->new_name);
        map_put(&overlay->new_names, old_name, new_name);
        map_put(&overlay->old_names, new_name, old_name);
    }
}

static void add_captions(struct profile *both, const struct profile *after)
{
    const char *unit = profile_unit(after);
    both->unit = profile_add_string(both, unit);
    both->ns_per_weight = strcmp(unit, "ms") == 0 ? NS_PER_MS : after->ns_per_weight;
    both->command = profile_add_string(both, profile_string(after, after->command));
    ARRAY_EACH(note, &after->notes) {
        profile_add_note(both, "%s", profile_string(after, *note));
    }
}

void overlay_init(struct overlay *overlay, const struct profile *before, const struct profile *after, double old_scale)
{
    *overlay = (struct overlay){0};
    profile_init(&overlay->profile, false);
    add_captions(&overlay->profile, after);
    add_renames(overlay, before, after);
    add_side(overlay, before, SIDE_OLD, old_scale);
    add_side(overlay, after, SIDE_NEW, 1);
}

void overlay_deinit(struct overlay *overlay)
{
    profile_deinit(&overlay->profile);
    map_deinit(&overlay->new_names);
    map_deinit(&overlay->old_names);
}

const char *overlay_old_name(const struct overlay *overlay, const char *name)
{
    uint32_t id;
    if (!overlay->old_names.count || !interner_find(&overlay->profile.strings, name, strlen(name), &id))
        return NULL;
    uint32_t old_name = (uint32_t)map_get(&overlay->old_names, id);
    return old_name ? profile_string(&overlay->profile, old_name) : NULL;
}
