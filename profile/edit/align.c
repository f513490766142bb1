#include "profile/edit/align.h"

#include <string.h>

#include "base/memory.h"
#include "profile/names/moves.h"

#define SEVERAL_LINES UINT64_MAX

static uint32_t *path_of(struct frame *frame, bool is_module)
{
    return is_module ? &frame->module : &frame->file;
}

/* Returns, by the profile's string, the path's id plus one. */
static uint32_t *list_paths(const struct profile *profile, bool is_module, struct interner *paths)
{
    uint32_t *ids = must_zalloc(interner_count(&profile->strings) * sizeof *ids);
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
        struct frame frame = *profile_frame(profile, id);
        uint32_t string = *path_of(&frame, is_module);
        ids[string] = ids[string] ?: interner_add_text(paths, profile_string(profile, string)) + 1;
    }
    return ids;
}

static void align_paths(struct profile *part, const struct profile *sum, bool is_module, struct frame *frames)
{
    struct interner paths[SIDE_COUNT] = {0};
    AUTO_FREE uint32_t *ids = list_paths(part, is_module, &paths[SIDE_OLD]);
    free(list_paths(sum, is_module, &paths[SIDE_NEW]));
    /* A wrong move would store one file's samples under another's path. */
    char **moved = moves_find(paths, true);
    for (uint32_t id = 0, found; id < interner_count(&part->frames); id++) {
        uint32_t *string = path_of(&frames[id], is_module);
        const char *path = moved[ids[*string] - 1];
        if (path && interner_find(&paths[SIDE_NEW], path, strlen(path), &found))
            *string = profile_add_string(part, path);
    }
    moves_free(moved, interner_count(&paths[SIDE_OLD]));
    interner_deinit(&paths[SIDE_OLD]);
    interner_deinit(&paths[SIDE_NEW]);
}

static void note_line(struct map *lines, uint64_t key, const struct frame *frame)
{
    uint64_t known = map_get(lines, key);
    if (frame->module == STRING_EMPTY && frame->function_line)
        map_put(lines, key, !known || known == frame->function_line ? frame->function_line : SEVERAL_LINES);
}

/* An edit moves a script's functions up or down. One that is alone with its name in its file is still the same. */
static void align_lines(const struct profile *part, const struct profile *sum, struct frame *frames)
{
    uint32_t count = interner_count(&part->frames);
    AUTO_FREE uint64_t *keys = must_zalloc((count + 1) * sizeof *keys);
    CLEANUP(map_deinit) struct map part_lines = {0};
    CLEANUP(map_deinit) struct map sum_lines = {0};
    for (uint32_t id = 0, name, file; id < count; id++) {
        const char *name_text = profile_string(part, frames[id].name),
                   *file_text = profile_string(part, frames[id].file);
        if (!frames[id].function_line || !interner_find(&sum->strings, name_text, strlen(name_text), &name) ||
            !interner_find(&sum->strings, file_text, strlen(file_text), &file))
            continue;
        keys[id] = map_key_of_pair(name, file);
        note_line(&part_lines, keys[id], &frames[id]);
    }
    for (uint32_t id = 0; part_lines.count && id < interner_count(&sum->frames); id++) {
        const struct frame *frame = profile_frame(sum, id);
        if (map_get(&part_lines, map_key_of_pair(frame->name, frame->file)))
            note_line(&sum_lines, map_key_of_pair(frame->name, frame->file), frame);
    }
    for (uint32_t id = 0; id < count; id++) {
        uint64_t line = map_get(&sum_lines, keys[id]);
        if (keys[id] && line && line != SEVERAL_LINES && map_get(&part_lines, keys[id]) != SEVERAL_LINES)
            frames[id].function_line = (uint32_t)line;
    }
}

void profile_align(struct profile *part, const struct profile *sum)
{
    uint32_t count = interner_count(&part->frames);
    AUTO_FREE struct frame *frames = must_zalloc((count + 1) * sizeof *frames);
    for (uint32_t id = 0; id < count; id++)
        frames[id] = *profile_frame(part, id);
    for (int is_module = 0; is_module <= 1; is_module++)
        align_paths(part, sum, is_module, frames);
    align_lines(part, sum, frames);

    interner_deinit(&part->frames);
    AUTO_FREE uint32_t *new_ids = must_alloc((count + 1) * sizeof *new_ids);
    for (uint32_t id = 0; id < count; id++)
        new_ids[id] = profile_add_frame(part, &frames[id]);
    for (size_t stack = STACK_EMPTY + 1; stack < part->stacks.count; stack++)
        part->stacks.items[stack].frame = new_ids[part->stacks.items[stack].frame];
}
