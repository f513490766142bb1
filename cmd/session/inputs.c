#include "cmd/session/inputs.h"

#include <inttypes.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/cli/messages.h"
#include "profile/edit/heap.h"
#include "profile/edit/merge.h"
#include "render/import/import.h"
#include "symbolize/locks/lock_finder.h"

static size_t count_inputs(const struct input_settings *settings)
{
    return settings->paths.count ? settings->paths.count : 1;
}

static const char *input_path(const struct input_settings *settings, size_t index)
{
    return settings->paths.count ? settings->paths.items[index] : "-";
}

static bool is_dash(const char *path)
{
    return strcmp(path, "-") == 0;
}

static const char *input_name(const char *path)
{
    return is_dash(path) ? "stdin" : path;
}

static struct error *no_input(const struct input_settings *settings)
{
    struct error *error = error_usage("no profile given");
    const text_list *locks = lock_settings_given(&settings->locks);
    ARRAY_EACH(name, locks) {
        if (access(*name, F_OK) == 0)
            return error_hint(error, "%s was taken for the name of a lock. Put it before the options.", *name);
    }
    return error_hint(error, "Name a file, such as one from `perfspy record -o app.perfspy`, or pipe one in.");
}

struct error *inputs_check_times(const struct input_settings *settings)
{
    if (settings->to_ns && settings->to_ns <= settings->from_ns)
        return error_hint(error_usage("--to must be later than --from"), "Both count from the start of the recording.");
    return NULL;
}

struct error *inputs_check_usage(const struct input_settings *settings)
{
    struct stat status;
    if (!settings->paths.count && (fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode)))
        return no_input(settings);
    size_t dashes = ARRAY_SUM(size_t, path, &settings->paths, is_dash(*path));
    if (dashes > 1)
        return error_usage("stdin can be read only once");
    TRY(inputs_check_times(settings));
    return lock_settings_check(&settings->locks, NULL);
}

static bool find_regular_file(const char *path, int dash_fd, struct stat *status)
{
    return (is_dash(path) ? fstat(dash_fd, status) : stat(path, status)) == 0 && S_ISREG(status->st_mode);
}

struct error *inputs_check_output(const struct input_settings *settings, const char *path)
{
    struct stat output, input;
    if (!find_regular_file(path, STDOUT_FILENO, &output))
        return NULL;
    for (size_t i = 0; i < count_inputs(settings); i++) {
        const char *source = input_path(settings, i);
        if (find_regular_file(source, STDIN_FILENO, &input) && file_is_same_inode(&input, &output))
            return error_hint(error_usage("-o %s and the input %s are the same file", path, input_name(source)),
                              "Give the output a path of its own.");
    }
    return NULL;
}

static void cut_ending(char *name, const char *ending)
{
    char *dot = strrchr(name, '.');
    if (dot && dot != name && (!ending || strcmp(dot, ending) == 0))
        *dot = '\0';
}

char *inputs_stem(const struct input_settings *settings)
{
    const char *path = input_path(settings, 0);
    bool is_stream = is_dash(path) || text_starts_with(path, "/dev/fd/");
    char *stem = must_strdup(is_stream ? "profile" : path_basename(path));
    cut_ending(stem, ".gz");
    cut_ending(stem, NULL);
    cut_ending(stem, ".speedscope");
    return stem;
}

static struct pattern_list patterns_of(const text_list *list)
{
    return (struct pattern_list){list->items, list->count};
}

struct filter inputs_filter(const struct input_settings *settings, const struct view_options *view)
{
    text_list locks = lock_settings_names(&settings->locks);
    return (struct filter){
        .from_ns = settings->from_ns,
        .to_ns = settings->to_ns,
        .threads = patterns_of(&settings->threads),
        .focus = patterns_of(&settings->focus),
        .ignore = patterns_of(&settings->ignore),
        .view = *view,
        .spans = patterns_of(&settings->spans),
        .slower_than_ns = settings->slower_than_ns,
        .lock_role = lock_settings_role(&settings->locks),
        .locks = patterns_of(&locks),
        .lock_matches = lock_name_covers,
    };
}

/* `name` may be NULL. A note from a parser may have the name in it already. */
static void print_notes(const struct profile *profile, size_t first, const char *name)
{
    for (size_t i = first; i < profile->notes.count; i++) {
        const char *note = profile_string(profile, profile->notes.items[i]);
        if (name && !strstr(note, name))
            message_print("%s: %s", name, note);
        else
            message_print("%s", note);
    }
}

static struct error *choose_heap_view(enum mode mode, struct profile *profile)
{
    if (!mode_is_of_heap(mode) || mode == profile->mode)
        return NULL;
    if (!mode_is_of_heap(profile->mode) || (profile->samples.count && !profile->heap.changes.count))
        return error_hint(error_new("--mode %s needs a recording of the heap", mode_name(mode)),
                          "Make one with `perfspy record --mode heap -o app.perfspy`.");
    if (mode == MODE_HEAP_PEAK && !profile->has_timeline)
        return error_new("the peak needs the times of allocations, and the profile has none");
    profile->mode = mode;
    heap_make_samples(profile);
    return NULL;
}

static struct error *read_input(const struct input_settings *settings, size_t index,
                                const struct render_options *render, bool wants_timeline, struct profile *profile)
{
    const char *path = input_path(settings, index), *name = input_name(path);
    struct filter filter = inputs_filter(settings, &render->view);
    TRY(import_profile(path, wants_timeline || filter_needs_timeline(&filter), profile));
    if (render->flamechart && !profile->has_timeline)
        return error_hint(error_new("%s: --flamechart needs the times of samples, and the profile has none", name),
                          "A .perfspy file has them, and so has the text of `perf script`.");
    symbol_settings_name_frames(&settings->symbols, profile);
    struct error *error = choose_heap_view(settings->heap_mode, profile) ?: filter_apply(&filter, profile);
    if (error)
        return error_context(error, "%s", name);
    if (profile->tallies[TALLY_LOST])
        message_print("%s: %" PRIu64 " %s were lost", name, profile->tallies[TALLY_LOST], profile_tally_unit(profile));
    if (profile->lost_events)
        message_print("%s: %" PRIu64 " events were lost", name, profile->lost_events);
    print_notes(profile, 0, count_inputs(settings) > 1 ? name : NULL);
    return NULL;
}

struct error *inputs_read(const struct input_settings *settings, const struct render_options *render,
                          bool wants_timeline, struct profile *profile)
{
    TRY(read_input(settings, 0, render, wants_timeline, profile));
    struct merger merger = {.sum = profile, .wants_timeline = wants_timeline};
    for (size_t i = 1; i < count_inputs(settings); i++) {
        CLEANUP(profile_deinit) struct profile next;
        TRY(read_input(settings, i, render, wants_timeline, &next));
        struct error *error = merger_add(&merger, &next);
        if (error)
            return error_context(error, "cannot merge %s", input_name(input_path(settings, i)));
    }
    size_t printed = profile->notes.count;
    merger_finish(&merger);
    print_notes(profile, printed, NULL);
    return NULL;
}

static struct error *store_regex(const char *value, void *field)
{
    if (!*value)
        return error_usage("the pattern is empty");
    regex_t regex;
    int code = regcomp(&regex, value, REG_EXTENDED | REG_NOSUB);
    if (code == 0) {
        regfree(&regex);
        return store_in_list(value, field);
    }
    char cause[128];
    regerror(code, &regex, cause, sizeof cause);
    return error_hint(error_usage("'%s' is not a regular expression: %s", value, cause),
                      "The syntax is that of grep -E. Put a backslash before a bracket that stands for itself.");
}

static const char *heap_mode_choice(size_t index)
{
    enum mode mode = MODE_HEAP + index;
    return mode < MODE_COUNT && mode_is_of_heap(mode) ? mode_name(mode) : NULL;
}

static struct error *store_heap_mode(const char *value, void *field)
{
    TRY(option_choose(heap_mode_choice, value, field));
    *(enum mode *)field += MODE_HEAP;
    return NULL;
}

#define SETTINGS struct input_settings
const struct option_spec stack_filter_options[] = {
    {"focus", 0, "only stacks with a frame that matches; repeatable", VALUE("REGEX", store_regex, focus)},
    {"ignore", 0, "no stacks with a frame that matches; repeatable", VALUE("REGEX", store_regex, ignore)},
    {"span", 0, "only what happened during spans of this name; repeatable", VALUE("GLOB", store_in_list, spans)},
    {0},
};

const struct option_spec filter_options[] = {
    {.heading = "Filters"},
    {"from", 0, "only from this long after the recording's start", VALUE("TIME", store_offset, from_ns)},
    {"to", 0, "only until this long after it", VALUE("TIME", store_duration, to_ns)},
    {THREAD_OPTION(threads)},
    {.table = stack_filter_options},
    {"slower-than", 0, "only during spans that took longer", VALUE("TIME", store_duration, slower_than_ns)},
    {"mode", 0, "which view of a heap", VALUE("NAME", store_heap_mode, heap_mode), .choice = heap_mode_choice},
    {INCLUDE(lock_role_options, locks)},
    {0},
};
