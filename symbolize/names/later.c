#include "symbolize/names/later.h"

#include "base/memory.h"
#include "profile/edit/late_names.h"
#include "symbolize/names/debug_file.h"

struct binary {
    uint32_t path, build_id;
    struct elf_file *debug_file; /* Or NULL. */
    struct names *names;
    bool is_named; /* All of its frames are. */
};

static struct binary open_binary(const struct profile *profile, const struct frame *frame,
                                 const struct debug_search *search)
{
    struct elf_file *file =
        debug_file_find(profile_string(profile, frame->build_id), profile_string(profile, frame->module), search);
    return (struct binary){frame->module, frame->build_id, file, file ? names_open(file, search) : NULL, file != NULL};
}

static frame_id_list name_frame(struct profile *profile, struct binary *binary, struct frame unnamed)
{
    struct source_frame found[NAMES_MAX_INLINE_DEPTH];
    size_t count = binary->names ? names_describe(binary->names, unnamed.address, found) : 0;
    frame_id_list ids = {0};
    for (size_t i = 0; i < count && found[i].function; i++) {
        struct frame frame = {.name = profile_add_string(profile, found[i].function),
                              .module = unnamed.module,
                              .file = profile_add_string(profile, found[i].file),
                              .line = found[i].line,
                              .function_line = found[i].function_line,
                              .kind = unnamed.kind,
                              .is_inlined = i > 0};
        ARRAY_PUSH(&ids, profile_add_frame(profile, &frame));
    }
    binary->is_named &= ids.count > 0;
    return ids;
}

static void close_binary(struct profile *profile, struct binary *binary)
{
    const char *path = profile_string(profile, binary->path);
    AUTO_FREE char *advice = must_format("have unnamed frames in %s.", path);
    if (binary->is_named)
        ARRAY_KEEP(note, &profile->notes, !strstr(profile_string(profile, *note), advice));
    if (!binary->debug_file)
        profile_add_note(profile, "No debug file was found for %s, whose build id is %s.", path,
                         profile_string(profile, binary->build_id));
    names_close(binary->names);
    elf_file_close(binary->debug_file);
}

void names_later(struct profile *profile, const struct debug_search *search)
{
    ARRAY(struct binary) binaries = {0};
    CLEANUP(map_deinit) struct map places = {0};
    ARRAY_RESERVE(&binaries, 1);
    uint32_t count = interner_count(&profile->frames);
    AUTO_FREE frame_id_list *replacements = must_zalloc((count + 1) * sizeof *replacements);
    for (uint32_t id = 0; id < count; id++) {
        struct frame frame = *profile_frame(profile, id);
        if (frame.build_id == STRING_EMPTY || frame.is_inlined)
            continue;
        uint64_t key = map_key_of_pair(frame.module, frame.build_id);
        replacements[id] =
            name_frame(profile, MAP_ITEM(&places, key, &binaries, open_binary(profile, &frame, search)), frame);
    }
    late_names_expand(profile, replacements, count);
    ARRAY_FREE(binary, &binaries, close_binary(profile, binary));
    for (uint32_t id = 0; id < count; id++)
        free(replacements[id].items);
}
