#include "render/render.h"

#include <string.h>

#include "base/memory.h"
#include "render/writers.h"

#define MAX_SPELLINGS 2

struct format {
    const char *names[MAX_SPELLINGS];   /* The usual one first. */
    const char *endings[MAX_SPELLINGS]; /* Likewise. */
    bool needs_timeline;
    format_writer *write;
};

static const struct format formats[] = {
    {.names = {"flamegraph"}, .endings = {".svg"}, .write = flamegraph_write},
    {.names = {"speedscope"},
     .endings = {".json", ".speedscope.json"},
     .needs_timeline = true,
     .write = speedscope_write},
    {.names = {"folded", "raw"}, .endings = {".folded", ".txt"}, .write = folded_write},
};

/* This ending means a Chrome trace, so a file that has it must not get Speedscope's JSON. */
#define CHROME_TRACE_ENDING ".trace.json"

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

static const struct format *find_format(enum spelling spelling, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (size_t j = 0; j < MAX_SPELLINGS && spelling_of(&formats[i], spelling, j); j++) {
            const char *word = spelling_of(&formats[i], spelling, j);
            if (spelling == SPELLING_NAME ? strcmp(text, word) == 0 : ends_with(text, word))
                return &formats[i];
        }
    }
    return NULL;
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
    bool is_chrome_trace = ends_with(path, CHROME_TRACE_ENDING);
    *format = is_chrome_trace ? NULL : find_format(SPELLING_ENDING, path);
    if (*format)
        return NULL;
    AUTO_FREE char *known = list_spellings(SPELLING_ENDING);
    const char *reason = is_chrome_trace ? " (" CHROME_TRACE_ENDING " is kept for Chrome traces)" : "";
    return error_hint(error_usage("cannot tell the format of '%s': unknown ending%s", path, reason),
                      "Use one of %s, or choose with --format.", known);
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
    return format->needs_timeline;
}

struct error *render_profile(const struct profile *profile, const struct format *format,
                             const struct render_options *options, FILE *stream)
{
    if (profile->samples.count && !profile->rate_hz)
        return error_new("cannot write %s: the profile has no sampling rate", format_name(format));
    if (format->needs_timeline && !profile->has_timeline)
        return error_hint(error_new("cannot write %s: the profile has no timeline", format_name(format)),
                          "Choose a format that adds samples up, such as flamegraph or folded.");
    format->write(profile, options, stream);
    return NULL;
}
