#include "symbolize/jit/unwritten.h"

#include "base/memory.h"
#include "profile/edit/late_names.h"
#include "symbolize/jit/generated_frame.h"

#define NOTABLE_SHARE 0.05

enum {
    MAX_ADDRESSES = 1 << 20
};

struct unwritten_code {
    uint64_t first_ns, last_ns;
    uint32_t id;        /* Of its frame in the profile, */
    struct frame frame; /* and what that is to be. Its `address` keeps it apart from all others. */
};

static void free_map(struct map *map)
{
    map_deinit(map);
    free(map);
}

void unwritten_deinit(struct unwritten *list)
{
    MAP_FREE(&list->spaces, free_map);
    free(list->code.items);
}

static struct unwritten_code new_code(struct profile *profile, uint64_t ts_ns, size_t index)
{
    struct frame frame = {
        .name = profile_add_string(profile, FRAME_NAME_UNKNOWN), .kind = FRAME_JIT, .address = (uint32_t)index + 1};
    return (struct unwritten_code){ts_ns, ts_ns, profile_add_frame(profile, &frame), frame};
}

bool unwritten_add(struct unwritten *list, struct profile *profile, const struct address_space *space,
                   uint64_t runtime_address, uint64_t ts_ns, uint32_t *frame)
{
    if (list->code.count >= MAX_ADDRESSES)
        return false;
    struct map *addresses = map_get_or_zalloc(&list->spaces, (uintptr_t)space, sizeof *addresses);
    struct unwritten_code *code =
        MAP_ITEM(addresses, runtime_address, &list->code, new_code(profile, ts_ns, list->code.count));
    code->last_ns = ts_ns;
    *frame = code->id;
    return true;
}

void unwritten_close_space(struct unwritten *list, struct profile *profile, struct address_space *space)
{
    struct map *addresses = map_get_pointer(&list->spaces, (uintptr_t)space);
    if (!addresses)
        return;
    code_namers_refresh(&space->namers);
    MAP_EACH(entry, addresses) {
        struct unwritten_code *code = &list->code.items[entry->value - 1];
        const char *name = code_namers_find(&space->namers, entry->key, code->first_ns);
        /* Code that was replaced between two of its samples cannot have either name. */
        if (!name || name != code_namers_find(&space->namers, entry->key, code->last_ns))
            continue;
        code->frame = generated_frame(profile, space->jit, name);
        code->frame.address = (uint32_t)entry->value;
    }
    map_remove(&list->spaces, (uintptr_t)space);
    free_map(addresses);
}

static bool is_unwritten(const struct profile *profile, const struct frame *frame)
{
    return frame->kind == FRAME_JIT && frame_is_unnamed(profile, frame);
}

void unwritten_finish(const struct unwritten *list, struct profile *profile)
{
    if (!list->code.count)
        return;
    uint32_t count = interner_count(&profile->frames);
    AUTO_FREE struct frame *frames = must_alloc(count * sizeof *frames);
    for (uint32_t id = 0; id < count; id++)
        frames[id] = *profile_frame(profile, id);
    ARRAY_EACH(code, &list->code) {
        frames[code->id] = code->frame;
    }
    late_names_overwrite(profile, frames);
    double share = late_names_weigh(profile, is_unwritten) / profile_total_weight(profile);
    if (share > NOTABLE_SHARE)
        profile_add_note(profile,
                         "%.0f%% of samples have unnamed frames in generated code that the process's jitdump file "
                         "did not have yet. Node writes that file late: start it with --perf-basic-prof instead.",
                         100 * share);
}
