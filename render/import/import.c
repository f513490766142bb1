#include "render/import/import.h"

#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "render/import/perf/perf_layout.h"
#include "render/import/readers.h"

enum {
    MAX_PIPED_DATABASE_MB = 1024
};

/* Files that people are likely to give us by mistake. */
static struct error *refuse_lookalikes(struct span head)
{
    static const struct {
        const char *magic, *what, *hint;
    } lookalikes[] = {
        {"PERFILE2", "perf's binary data", "Turn it into text: perf script -i FILE | perfspy render - -o out.svg"},
        {"\177ELF", "a program or a core dump", IMPORT_FORMATS_HINT},
        {IMPORT_LFS_MAGIC, IMPORT_LFS_WHAT, IMPORT_LFS_HINT},
        {"MOJ\3", "Austin's binary format", "Turn it into text with mojo2austin, from austin-python."},
        {"<?xml", "XML or SVG", IMPORT_FORMATS_HINT},
        {"\x1f\x8b", "gzipped twice", "Unzip it first."},
        {"PK\3\4", "a zip archive", "Unpack it first."},
        {"\x28\xb5\x2f\xfd", "compressed with zstd", "Unpack it first."},
        {"\3757zXZ", "compressed with xz", "Unpack it first."},
    };
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        if (span_starts_with(head, lookalikes[i].magic))
            return error_hint(error_new("it is %s", lookalikes[i].what), "%s", lookalikes[i].hint);
    }
    return NULL;
}

/* A folded stack may start with a bracket too, as in "{main}" or "[unknown]". */
static bool is_json(struct span head)
{
    head = span_trim_start(head);
    if (!span_starts_with(head, "{") && !span_starts_with(head, "["))
        return false;
    struct span rest = span_trim_start((struct span){head.start + 1, head.end});
    return !span_size(rest) || span_has(span_of(*head.start == '{' ? "\"}" : "{]"), *rest.start);
}

/* Read as folded stacks, the numbers in JSON would pass for counts. */
static struct error *refuse_json_after_title(struct span head, char line_end)
{
    for (int number = 2; number <= IMPORT_MAX_TITLE_LINES + 1; number++) {
        const char *end = memchr(head.start, line_end, span_size(head));
        if (!end || folded_recognises_line(span_trim_end((struct span){head.start, end})))
            break;
        head.start = end + 1;
        if (is_json(head))
            return error_hint(error_new("it has other text before the JSON at line %d", number), "Remove that text.");
    }
    return NULL;
}

static struct error *read_json(struct input *input, struct profile *profile)
{
    if (cpuprofile_recognises(input->unread))
        return cpuprofile_read(input, profile);
    return chrome_recognises(input->unread, input->is_at_end) ? chrome_read(input, profile)
                                                              : speedscope_read(input, profile);
}

static struct error *read_outside_format(struct input *input, struct profile *profile)
{
    TRY(refuse_lookalikes(input->unread));
    if (pprof_recognises(input->unread, input->is_at_end))
        return pprof_read(input, profile);
    TRY(input_begin_text(input));
    if (snapshot_recognises(input->unread, input->line_end))
        return snapshot_read_as_profile(input, profile);
    if (is_json(input->unread))
        return read_json(input, profile);
    if (austin_recognises(input->unread, input->line_end))
        return austin_read(input, profile);
    if (perf_report_recognises(input->unread, input->line_end))
        return perf_report_read(input, profile);
    if (perf_layout_find(input->unread, input->line_end).is_perf_script)
        return perf_script_read(input, profile);
    TRY(refuse_json_after_title(input->unread, input->line_end));
    return folded_read(input, profile);
}

static int compare_samples(const void *first, const void *second)
{
    const struct sample *a = first, *b = second;
    int order = COMPARE(a->ts_ns, b->ts_ns);
    order = order ?: COMPARE(a->thread, b->thread);
    order = order ?: COMPARE(a->stack, b->stack);
    return order ?: COMPARE(a->weight, b->weight);
}

static void sort_timeline(struct profile *profile)
{
    if (!profile->has_timeline)
        return;
    for (size_t i = 1; i < profile->samples.count; i++) {
        if (profile->samples.items[i].ts_ns < profile->samples.items[i - 1].ts_ns) {
            ARRAY_SORT(&profile->samples, compare_samples);
            break;
        }
    }
}

struct error *import_profile(const char *path, bool wants_timeline, struct profile *profile)
{
    const char *name = strcmp(path, "-") == 0 ? "stdin" : path;
    CLEANUP(input_close) struct input input;
    struct error *error = input_open(&input, path);
    bool is_database = !error && profile_file_is_database(input.unread.start, span_size(input.unread));
    profile_init(profile, wants_timeline || is_database);
    if (is_database && input.is_plain_file)
        return profile_file_read(path, profile);

    if (!error)
        error = is_database ? input_read_all(&input, MAX_PIPED_DATABASE_MB) : read_outside_format(&input, profile);
    if (error)
        return error_context(input_explain(&input, error), "cannot read %s", name);
    if (is_database)
        return profile_file_read_bytes(input.unread.start, span_size(input.unread), name, profile);
    sort_timeline(profile);
    if (!profile->samples.count && !profile_has_events(profile))
        profile_add_note(profile, "There are no samples in %s.", name);
    return NULL;
}
