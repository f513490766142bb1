#include "render/import/readers.h"

#include "base/clock.h"
#include "base/text.h"

#define KERNEL_SUFFIX "_[k]"

enum {
    MAX_LISTED_LINES = 10
};

uint32_t import_string(struct profile *profile, struct span text)
{
    size_t size = span_size(text);
    return size ? interner_add(&profile->strings, text.start, strnlen(text.start, size)) : STRING_EMPTY;
}

struct frame import_name_frame(struct profile *profile, struct span name, struct frame frame)
{
    bool is_kernel = span_size(name) > strlen(KERNEL_SUFFIX) && span_ends_with(name, KERNEL_SUFFIX);
    if (is_kernel)
        name.end -= strlen(KERNEL_SUFFIX);
    frame.name = import_string(profile, name);
    frame.kind = is_kernel ? FRAME_KERNEL : FRAME_IMPORTED;
    return frame;
}

uint32_t import_frame(struct profile *profile, struct span name, struct frame frame)
{
    frame = import_name_frame(profile, name, frame);
    return profile_add_frame(profile, &frame);
}

uint32_t import_thread(struct profile *profile, struct interner *known, struct thread thread)
{
    uint32_t id = interner_add(known, &thread, sizeof thread);
    return id < profile->threads.count ? id : profile_add_thread(profile, &thread);
}

void import_count_perf_periods(struct profile *profile, const char *event)
{
    bool is_clock = text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock");
    profile->unit = profile_add_string(profile, is_clock ? "ns" : *event ? event : "events");
    profile->ns_per_weight = is_clock;
}

struct error *import_check_limits(const struct profile *profile, size_t depth)
{
    if (depth > IMPORT_MAX_DEPTH)
        return error_new("a stack is deeper than %d frames, which is the limit", IMPORT_MAX_DEPTH);
    if (profile->stacks.count > IMPORT_MAX_CALLS)
        return error_new("the stacks have over %d different calls, which is the limit", IMPORT_MAX_CALLS);
    return NULL;
}

void import_set_period(struct profile *profile, double period_ns)
{
    if (period_ns >= NS_PER_US && period_ns <= NS_PER_S)
        profile->rate_hz = (uint32_t)(NS_PER_S / period_ns + 0.5);
}

bool line_is_empty(struct span line)
{
    line = span_trim_start(line);
    if (!span_starts_with(line, "#") && !span_starts_with(line, "//"))
        return line.start == line.end;
    /* A stack may start with a name like "#private" or "//target:rule". */
    struct span first_word = span_take_first_word(&line);
    return !span_has(first_word, ';') || !is_digit(line.end[-1]);
}

bool import_has_first_line(struct span head, char line_end, bool (*matches)(struct span line))
{
    for (int tried = 0; span_size(head) && tried <= IMPORT_MAX_TITLE_LINES;) {
        struct span line = span_take_line(&head, line_end);
        if (line_is_empty(line))
            continue;
        if (matches(line))
            return true;
        tried++;
    }
    return false;
}

void bad_lines_add(struct bad_lines *bad, struct profile *profile, size_t number, const char *reason)
{
    if (!bad->count) {
        bad->first_number = number;
        bad->first_reason = reason;
    }
    if (++bad->count <= MAX_LISTED_LINES)
        profile_add_note(profile, "Left out line %zu: it %s.", number, reason);
}

struct error *bad_lines_finish(const struct bad_lines *bad, struct profile *profile, bool has_good_line)
{
    if (bad->count && !has_good_line)
        return error_hint(error_new("no line of it can be read: line %zu %s", bad->first_number, bad->first_reason),
                          IMPORT_FORMATS_HINT);
    if (bad->count > MAX_LISTED_LINES)
        profile_add_note(profile, "Left out more lines that could not be read: %zu in all.", bad->count);
    return NULL;
}
