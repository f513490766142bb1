#include "render/render.h"

#include <string.h>

#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "render/report/check/check_report.h"
#include "render/report/diff_report.h"
#include "render/writers.h"

static struct error *perfspy_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    (void)options;
    return profile_file_write(profile, stream);
}

static const struct format formats[] = {
    {{"text"}, {".txt"}, .write_diff = diff_write_text, .write_check = check_write_text},
    {{"json"}, {".json"}, .write_diff = diff_write_json, .write_check = check_write_json},
    {{"markdown"}, {".md"}, .write_diff = diff_write_markdown, .write_check = check_write_markdown},
    {{"junit"}, {".xml"}, .write_check = check_write_junit},
    {{"flamegraph"}, {".svg"}, flamegraph_write, diff_write_flamegraph, .write_check = check_write_flamegraph},
    {{"html"}, {".html"}, viewer_write, diff_write_viewer, .timeline = TIMELINE_PREFERRED, .shows_events = true},
    {{"speedscope"}, {".json", ".speedscope.json"}, speedscope_write, .timeline = TIMELINE_PREFERRED},
    {{"folded", "raw"}, {".folded", ".txt"}, .write_profile = folded_write},
    {{"chrometrace"}, {".trace.json"}, chrome_trace_write, .timeline = TIMELINE_REQUIRED, .shows_events = true},
    {{"perfetto"}, {".pftrace"}, perfetto_write, .timeline = TIMELINE_REQUIRED, .shows_events = true},
    {{"pprof"}, {".pb.gz", ".pprof"}, pprof_write, .spells_out_stacks = true},
    {{"perfspy"},
     {".perfspy"},
     perfspy_write,
     .timeline = TIMELINE_PREFERRED,
     .shows_events = true,
     .is_database = true},
};

/* The first format after `format`, or for NULL the first of all, that can show that kind of result; or NULL. */
static const struct format *next_format(enum result_kind kind, const struct format *format)
{
    for (format = format ? format + 1 : formats; format < formats + COUNT_OF(formats); format++)
        if (kind == RESULT_DIFF    ? !!format->write_diff
            : kind == RESULT_CHECK ? !!format->write_check
                                   : !!format->write_profile)
            return format;
    return NULL;
}

const struct format *format_at(size_t index)
{
    const struct format *format = next_format(RESULT_PROFILE, NULL);
    for (; format && index; index--)
        format = next_format(RESULT_PROFILE, format);
    return format;
}

const struct format *format_find(enum result_kind kind, const char *name)
{
    for (const struct format *format = NULL; (format = next_format(kind, format));)
        for (size_t i = 0; i < FORMAT_MAX_SPELLINGS && format->names[i]; i++)
            if (strcmp(name, format->names[i]) == 0)
                return format;
    return NULL;
}

/* The longest match wins, so that ".trace.json" is not taken for ".json". */
const struct format *format_find_by_path(enum result_kind kind, const char *path)
{
    for (const char *ending = strchr(path, '.'); ending; ending = strchr(ending + 1, '.'))
        for (const struct format *format = NULL; (format = next_format(kind, format));)
            for (size_t i = 0; i < FORMAT_MAX_SPELLINGS && format->endings[i]; i++)
                if (strcasecmp(ending, format->endings[i]) == 0)
                    return format;
    return NULL;
}

const struct format *format_choose(enum result_kind kind, const char *name, const char *path, bool is_direct)
{
    if (name)
        return format_find(kind, name);
    return format_find_by_path(kind, path)
               ?: is_direct ? format_find(kind, kind == RESULT_PROFILE ? "folded" : "text")
                            : NULL;
}

char *format_list(enum result_kind kind, const char *conjunction)
{
    char *list = NULL;
    for (const struct format *format = NULL; (format = next_format(kind, format));) {
        AUTO_FREE char *joint = next_format(kind, format) ? must_strdup(", ") : must_format(" %s ", conjunction);
        must_append(&list, "%s%s (%s)", list ? joint : "", format_name(format), format_ending(format));
    }
    return list;
}

/* All the names, or all the endings, of the formats of a profile. */
static char *list_spellings(bool lists_endings)
{
    char *list = NULL;
    for (const struct format *format = NULL; (format = next_format(RESULT_PROFILE, format));) {
        const char *const *words = lists_endings ? format->endings : format->names;
        for (size_t i = 0; i < FORMAT_MAX_SPELLINGS && words[i]; i++)
            must_append(&list, "%s%s", list ? ", " : "", words[i]);
    }
    return list;
}

struct error *format_from_name(const char *name, const struct format **format)
{
    *format = format_find(RESULT_PROFILE, name);
    if (*format)
        return NULL;
    AUTO_FREE char *known = list_spellings(false);
    return error_hint(error_usage("unknown format '%s'", name), "The formats are %s.", known);
}

struct error *format_from_path(const char *path, const struct format **format)
{
    *format = format_find_by_path(RESULT_PROFILE, path);
    if (*format)
        return NULL;
    AUTO_FREE char *known = list_spellings(true);
    return error_hint(error_usage("cannot tell the format of '%s': unknown ending", path),
                      "Use one of %s, or choose with --format.", known);
}

struct error *render_profile(const struct profile *profile, const struct format *format,
                             const struct render_options *options, FILE *stream)
{
    bool is_flamechart = options->flamechart && format->write_profile == flamegraph_write;
    if (!profile->has_timeline && (is_flamechart || format->timeline == TIMELINE_REQUIRED))
        return error_hint(error_new("cannot write %s: the profile has no timeline, as its samples have no times",
                                    is_flamechart ? "a flamechart" : format_name(format)),
                          "Choose an output that adds samples up: a plain flamegraph, folded, pprof or speedscope.");
    return format->write_profile(profile, options, stream);
}
