#include "profile/names/frame_names.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/names/identity_parts.h"
#include "profile/names/place.h"

/* What the frames with one name have in common. */
struct name_use {
    uint32_t first_frame; /* Plus one. */
    bool has_several_places;
};

/* A stored profile may have `function_line` whichever file the line is in, so that alone does not make it sure. */
bool frame_file_is_unsure(const struct profile *profile, const struct frame *frame)
{
    return frame->module != STRING_EMPTY && frame->line &&
           (!frame->function_line || frame->line < frame->function_line ||
            place_is_fragment(profile_string(profile, frame->file)));
}

bool frame_is_in_library(const struct profile *profile, const struct frame *frame)
{
    return frame->kind == FRAME_IMPORTED ? place_library_extension(profile_string(profile, frame->module)) != NULL
                                         : frame->kind == FRAME_LIBRARY;
}

/* The overloads and instances of a compiled function count as one. A script's lambdas, or the methods of two of its
 * classes, have only their lines to tell them apart. */
static uint32_t distinguishing_line(const struct frame *frame)
{
    return frame->module == STRING_EMPTY && frame->file != STRING_EMPTY ? frame->function_line : 0;
}

static bool may_have_namesakes(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_string(profile, frame->name);
    return frame->kind != FRAME_KERNEL && frame->kind != FRAME_MARKER && *name && *name != '[' && !strstr(name, "@plt");
}

static bool *find_candidates(const struct profile *profile)
{
    uint32_t frame_count = interner_count(&profile->frames);
    bool *is_candidate = must_zalloc(frame_count + 1);
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        is_candidate[profile->stacks.items[stack].frame] = true;
    AUTO_FREE struct name_use *uses = must_zalloc(interner_count(&profile->strings) * sizeof *uses);
    for (uint32_t id = 0; id < frame_count; id++) {
        if (!is_candidate[id])
            continue;
        const struct frame *frame = profile_frame(profile, id);
        struct name_use *use = &uses[frame->name];
        use->first_frame = use->first_frame ?: id + 1;
        const struct frame *first = profile_frame(profile, use->first_frame - 1);
        use->has_several_places |= frame->file != first->file || frame->module != first->module ||
                                   distinguishing_line(frame) != distinguishing_line(first);
    }
    for (uint32_t id = 0; id < frame_count; id++) {
        const struct frame *frame = profile_frame(profile, id);
        is_candidate[id] =
            is_candidate[id] && uses[frame->name].has_several_places && may_have_namesakes(profile, frame);
    }
    return is_candidate;
}

static const char *keep_path(struct frame_names *names, const char *path)
{
    AUTO_FREE char *normal = place_normalize(path);
    return interner_keep(&names->paths, normal);
}

static struct namesake namesake_of(struct frame_names *names, uint32_t id)
{
    const struct frame *frame = profile_frame(names->profile, id);
    const char *file = profile_string(names->profile, frame->file);
    const char *module = profile_string(names->profile, frame->module);
    bool is_in_library = frame_is_in_library(names->profile, frame);
    return (struct namesake){
        .file = keep_path(names, file),
        .module = keep_path(names, is_in_library ? place_of_library(module) : path_basename(module)),
        .line = distinguishing_line(frame),
        .id = id,
        .is_in_library = is_in_library,
        .is_file_unsure = frame_file_is_unsure(names->profile, frame),
        .is_file_bare = *file && *module && !strchr(file, '/'),
    };
}

/* A script's frame always shows its file, so it is no namesake of a native one. */
static int compare_names(const void *first, const void *second, void *profile)
{
    const struct frame *a = profile_frame(profile, ((const struct namesake *)first)->id);
    const struct frame *b = profile_frame(profile, ((const struct namesake *)second)->id);
    return COMPARE(a->name, b->name) ?: COMPARE(language_is_script(a->language), language_is_script(b->language));
}

void frame_names_init(struct frame_names *names, const struct profile *profile)
{
    *names = (struct frame_names){.profile = profile};
    AUTO_FREE bool *is_candidate = find_candidates(profile);
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++)
        if (is_candidate[id])
            ARRAY_PUSH(&names->namesakes, namesake_of(names, id));
    struct namesake *items = names->namesakes.items;
    size_t count = names->namesakes.count;
    if (count)
        qsort_r(items, count, sizeof *items, compare_names, (void *)profile);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && compare_names(&items[start], &items[end], (void *)profile) == 0;)
            end++;
        namesakes_join(items + start, end - start);
        namesakes_tell_apart(items + start, end - start);
    }
    for (size_t i = 0; i < count; i++)
        map_put(&names->positions, items[i].id, i + 1);
}

void frame_names_deinit(struct frame_names *names)
{
    free(names->namesakes.items);
    map_deinit(&names->positions);
    interner_deinit(&names->paths);
}

static struct namesake find_namesake(const struct frame_names *names, uint32_t id)
{
    uint64_t position = map_get(&names->positions, id);
    if (position)
        return names->namesakes.items[position - 1];
    const struct frame *frame = profile_frame(names->profile, id);
    return (struct namesake){.file = profile_string(names->profile, frame->file)};
}

uint32_t frame_shown_line(const struct frame *frame, const struct view_options *options)
{
    bool is_split =
        language_is_script(frame->language) ? !options->by_function && !options->hides_lines : options->by_line;
    return is_split && frame->file != STRING_EMPTY && frame->kind != FRAME_KERNEL ? frame->line : 0;
}

static char *label_of(const struct frame_names *names, uint32_t id, const struct view_options *options,
                      bool script_shows_file)
{
    const struct frame *frame = profile_frame(names->profile, id);
    const char *name = profile_frame_name(names->profile, frame);
    if (frame->kind == FRAME_KERNEL)
        return must_format("%s_[k]", name);
    struct namesake place = find_namesake(names, id);
    bool shows_file = language_is_script(frame->language) && script_shows_file;
    uint32_t line = frame_shown_line(frame, options);
    if (line && frame_file_is_unsure(names->profile, frame)) {
        const char *own = profile_string(names->profile, frame->file);
        if (strcmp(path_basename(own), path_basename(place.file)) != 0)
            place = (struct namesake){.file = own, .shown_module = place.shown_module};
    }
    if (!line && (place.shows_line || (shows_file && options->by_function && !options->hides_lines)))
        line = place.line ?: frame->function_line;
    const char *file = NULL;
    if (*place.file && (place.shown_file || line || shows_file))
        file = options->has_full_paths ? place.file : place.shown_file ?: path_basename(place.file);
    return namesake_label(name, file, line,
                          place.shown_module && options->has_full_paths ? place.module : place.shown_module);
}

/* An imported frame of a script is only text, such as "total (cart.py:12)". Returns its colon, or NULL. */
static char *find_imported_line(const struct frame *frame, const char *text)
{
    char *colon = language_is_script(frame->language) ? NULL : label_find_line(text);
    for (enum language language = 0; colon && language < LANGUAGE_COUNT; language++) {
        const char *extension = language_traits(language)->extension;
        if (extension && (size_t)(colon - text) >= strlen(extension) &&
            text_starts_with(colon - strlen(extension), extension))
            return colon;
    }
    return NULL;
}

char *frame_find_line(const struct profile *profile, const struct frame *frame, uint32_t *line)
{
    const char *name = profile_string(profile, frame->name);
    const char *colon = frame->file == STRING_EMPTY ? find_imported_line(frame, name) : NULL;
    const char *start = colon ? strstr(name, " (") : NULL;
    if (start && start + 2 < colon) {
        *line = (uint32_t)strtoul(colon + 1, NULL, 10);
        return must_strndup(start + 2, (size_t)(colon - start - 2));
    }
    *line = frame->file == STRING_EMPTY ? 0 : frame->line;
    return must_strdup(profile_string(profile, frame->file));
}

char *frame_names_text(const struct frame_names *names, uint32_t frame, const struct view_options *options)
{
    AUTO_FREE char *label = label_of(names, frame, options, true);
    char *colon = options->cuts_imported_lines ? find_imported_line(profile_frame(names->profile, frame), label) : NULL;
    if (colon)
        memcpy(colon, ")", sizeof ")");
    return text_printable(label);
}

char *frame_names_function(const struct frame_names *names, uint32_t frame)
{
    AUTO_FREE char *label = label_of(names, frame, &(struct view_options){.hides_lines = true}, false);
    return text_printable(label);
}

bool frame_names_shows_module(const struct frame_names *names, uint32_t frame)
{
    return find_namesake(names, frame).shown_module != NULL;
}
