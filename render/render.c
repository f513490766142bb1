#include "render/render.h"

#include <string.h>

#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "render/writers.h"

#define MAX_SPELLINGS 2

enum timeline_use {
    TIMELINE_UNUSED,
    TIMELINE_PREFERRED,
    TIMELINE_REQUIRED
};

struct format {
    const char *names[MAX_SPELLINGS];   /* The usual one first. */
    const char *endings[MAX_SPELLINGS]; /* Likewise. */
    enum timeline_use timeline;
    format_writer *write;
};

static struct error *perfspy_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    (void)options;
    return profile_file_write(profile, stream);
}

static const struct format formats[] = {
    {{"flamegraph"}, {".svg"}, TIMELINE_UNUSED, flamegraph_write},
    {{"speedscope"}, {".json", ".speedscope.json"}, TIMELINE_PREFERRED, speedscope_write},
    {{"folded", "raw"}, {".folded", ".txt"}, TIMELINE_UNUSED, folded_write},
    {{"chrometrace"}, {".trace.json"}, TIMELINE_REQUIRED, chrome_trace_write},
    {{"perfetto"}, {".pftrace"}, TIMELINE_REQUIRED, perfetto_write},
    {{"pprof"}, {".pb.gz", ".pprof"}, TIMELINE_UNUSED, pprof_write},
    {{"perfspy"}, {".perfspy"}, TIMELINE_PREFERRED, perfspy_write},
};

enum spelling {
    SPELLING_NAME,
    SPELLING_ENDING
};

static const char *spelling_of(const struct format *format, enum spelling spelling, size_t index)
{
    return spelling == SPELLING_NAME ? format->names[index] : format->endings[index];
}

static char *list_spellings(enum spelling spelling)
{
    char *list = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (size_t j = 0; j < MAX_SPELLINGS && spelling_of(&formats[i], spelling, j); j++) {
            AUTO_FREE char *before = list;
            const char *word = spelling_of(&formats[i], spelling, j);
            list = before ? must_format("%s, %s", before, word) : must_strdup(word);
        }
    }
    return list;
}

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcmp(text + length - ending_length, ending) == 0;
}

/* The longest match wins, so that ".trace.json" is not taken for ".json". */
static const struct format *find_format(enum spelling spelling, const char *text)
{
    const struct format *found = NULL;
    size_t found_length = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (size_t j = 0; j < MAX_SPELLINGS && spelling_of(&formats[i], spelling, j); j++) {
            const char *word = spelling_of(&formats[i], spelling, j);
            bool matches = spelling == SPELLING_NAME ? strcmp(text, word) == 0 : ends_with(text, word);
            if (matches && strlen(word) > found_length) {
                found = &formats[i];
                found_length = strlen(word);
            }
        }
    }
    return found;
}

struct error *format_from_name(const char *name, const struct format **format)
{
    *format = find_format(SPELLING_NAME, name);
    if (*format)
        return NULL;
    AUTO_FREE char *known = list_spellings(SPELLING_NAME);
    return error_hint(error_usage("unknown format '%s'", name), "The formats are %s.", known);
}

struct error *format_from_path(const char *path, const struct format **format)
{
    *format = find_format(SPELLING_ENDING, path);
    if (*format)
        return NULL;
    AUTO_FREE char *known = list_spellings(SPELLING_ENDING);
    return error_hint(error_usage("cannot tell the format of '%s': unknown ending", path),
                      "Use one of %s, or choose with --format.", known);
}

const struct format *format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const char *format_name(const struct format *format)
{
    return format->names[0];
}

const char *format_ending(const struct format *format)
{
    return format->endings[0];
}

bool format_needs_timeline(const struct format *format)
{
    return format->timeline != TIMELINE_UNUSED;
}

struct error *render_profile(const struct profile *profile, const struct format *format,
                             const struct render_options *options, FILE *stream)
{
    bool is_flamechart = options->flamechart && format->write == flamegraph_write;
    if (!profile->has_timeline && (is_flamechart || format->timeline == TIMELINE_REQUIRED))
        return error_hint(error_new("cannot write %s: the profile has no timeline, as its samples have no times",
                                    is_flamechart ? "a flamechart" : format_name(format)),
                          "Choose an output that adds samples up: a plain flamegraph, folded, pprof or speedscope.");
    return format->write(profile, options, stream);
}
