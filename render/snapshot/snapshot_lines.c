#include "render/snapshot/snapshot_lines.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/snapshot/snapshot_file.h"

#define MAX_MS 1e12
#define REPAIR_HINT "Restore the file from version control, or measure it again with `perfspy snapshot`."

enum {
    MAX_SHOWN_SIZE = 40
};

struct error *snapshot_line_error(const struct input *input, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    return error_hint(error_new("line %zu: %s", input->line_number, text), REPAIR_HINT);
}

static int shown_size(struct span text)
{
    return span_size(text) < MAX_SHOWN_SIZE ? (int)span_size(text) : MAX_SHOWN_SIZE;
}

struct error *snapshot_line_read(struct input *input, struct span *line)
{
    for (;;) {
        TRY(input_read_line(input, line));
        if (!line->start)
            return NULL;
        if (snapshot_file_is_conflict_marker(line->start, span_size(*line)))
            return error_hint(snapshot_line_error(input, "it has a merge conflict"),
                              "Two measurements cannot be merged. Keep one whole, with `git checkout --ours FILE` or "
                              "`--theirs`, or measure again with `perfspy snapshot`.");
        if (span_size(*line) && !span_starts_with(span_trim_start(*line), "#"))
            return NULL;
    }
}

struct error *snapshot_line_require(struct input *input, struct span *line)
{
    TRY(snapshot_line_read(input, line));
    /* Report a cut file as cut, and not as having a bad last line. */
    bool is_last = input->is_at_end && !span_size(input->unread);
    if (!line->start || (is_last && !span_is(span_trim(*line), "end")))
        return snapshot_line_error(input, "the file is cut short: its last line is not \"end\"");
    return NULL;
}

static struct error *parse_text(const struct input *input, struct span span, char **text)
{
    span = span_trim(span);
    if (span_size(span) >= 2 && span_starts_with(span, "\"") && span_ends_with(span, "\""))
        span = (struct span){span.start + 1, span.end - 1};
    *text = must_strndup(span.start, span_size(span));
    AUTO_FREE char *printable = text_printable(*text);
    if (span_has(span, '\0') || strcmp(printable, *text) != 0)
        return snapshot_line_error(input, "it has a control character, or bytes that are not UTF-8");
    return NULL;
}

static struct error *read_value(struct input *input, const char *key, struct span *value)
{
    struct span line;
    TRY(snapshot_line_require(input, &line));
    line = span_trim_start(line);
    const char *colon = memchr(line.start, ':', span_size(line));
    if (!colon || !span_is(span_trim_end((struct span){line.start, colon}), key))
        return snapshot_line_error(input, "expected \"%s:\", not \"%.*s\"", key, shown_size(line), line.start);
    *value = span_trim_start((struct span){colon + 1, line.end});
    return NULL;
}

struct error *snapshot_line_read_text(struct input *input, const char *key, char **text)
{
    struct span value = span_of("");
    TRY(read_value(input, key, &value));
    return parse_text(input, value, text);
}

struct error *snapshot_line_read_choice(struct input *input, const char *key, const char *const *choices,
                                        unsigned *choice)
{
    struct span value = span_of("");
    TRY(read_value(input, key, &value));
    for (*choice = 0; choices[*choice]; ++*choice)
        if (span_is(value, choices[*choice]))
            return NULL;
    return snapshot_line_error(input, "\"%.*s\" is not a known %s", shown_size(value), value.start, key);
}

struct error *snapshot_line_read_count(struct input *input, const char *key, uint64_t min, uint64_t max,
                                       uint64_t *count)
{
    struct span value = span_of("");
    TRY(read_value(input, key, &value));
    if (!span_parse_number(value, UINT64_MAX, count) || *count < min || *count > max)
        return snapshot_line_error(input, "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%.*s\"",
                                   key, min, max, shown_size(value), value.start);
    return NULL;
}

/* Plain decimals only: strtod() alone would take signs, hex and "nan". */
static struct error *parse_ms(const struct input *input, struct span word, double *ms)
{
    AUTO_FREE char *text = must_strndup(word.start, span_size(word));
    char *end;
    *ms = strtod(text, &end);
    if (!span_is_made_of(word, "0123456789.") || *end || *ms > MAX_MS)
        return snapshot_line_error(input, "\"%.*s\" is not a time in ms from 0 to %g, such as 12.5", shown_size(word),
                                   word.start, MAX_MS);
    return NULL;
}

struct error *snapshot_line_parse_times(const struct input *input, struct span line, size_t count, char **name,
                                        double *ms)
{
    /* A name may have colons and digits, but no time has a colon. */
    const char *colon = memrchr(line.start, ':', span_size(line));
    if (!colon)
        return snapshot_line_error(input, "expected \"NAME: MS\", not \"%.*s\"", shown_size(line), line.start);
    TRY(parse_text(input, (struct span){line.start, colon}, name));
    if (!**name)
        return snapshot_line_error(input, "it has no name");
    size_t found = 0;
    for (struct span rest = {colon + 1, line.end}; span_size(rest); found++) {
        double surplus;
        TRY(parse_ms(input, span_take_first_word(&rest), found < count ? &ms[found] : &surplus));
    }
    if (found != count)
        return snapshot_line_error(input, "%s should have %zu %s, and has %zu", *name, count,
                                   count == 1 ? "time" : "times, one for each run", found);
    return NULL;
}
