/* The text of `austin --full`: "P7;T0:7;FILE:FUNCTION:LINE;... MICROSECONDS,IS_IDLE,BYTES". Its other modes write one
 * number, and so are folded stacks. */
#include "base/clock.h"
#include "render/import/readers.h"

struct reader {
    struct profile *profile;
    struct bad_lines bad;
    struct interner threads;
    bool has_good_line;
};

struct austin_line {
    struct thread thread;
    struct span frames;
    uint64_t time_us, is_idle;
};

static bool parse_metrics(struct span word, struct austin_line *parsed)
{
    return span_parse_number(span_take_until(&word, ","), UINT64_MAX / NS_PER_US, &parsed->time_us) &&
           span_parse_number(span_take_until(&word, ","), UINT32_MAX, &parsed->is_idle) &&
           span_is_made_of(word, "-0123456789");
}

static bool parse_line(struct span line, struct austin_line *parsed)
{
    if (span_has(line, '\0') || !parse_metrics(span_take_last_word(&line), parsed))
        return false;
    line = span_trim(line);
    struct span process = span_take_until(&line, ";"), thread = span_take_until(&line, ";");
    if (!span_starts_with(process, "P") || !span_starts_with(thread, "T"))
        return false;
    process.start++;
    thread.start++;
    /* The interpreter's number may come first. Where Austin finds no tid, it gives an address. */
    if (span_has(thread, ':'))
        span_take_until(&thread, ":");
    uint64_t pid, tid;
    if (!span_parse_number(process, INT32_MAX, &pid))
        return false;
    parsed->thread =
        (struct thread){.pid = (int32_t)pid, .tid = span_parse_number(thread, INT32_MAX, &tid) ? (int32_t)tid : 0};
    parsed->frames = line;
    return true;
}

static bool is_austin_line(struct span line)
{
    struct austin_line parsed;
    return parse_line(line, &parsed);
}

bool austin_recognises(struct span head, char line_end)
{
    return import_has_first_line(head, line_end, is_austin_line);
}

/* A path may have colons, and a native function has them in pairs. */
static const char *find_last_single_colon(struct span text)
{
    for (const char *next = text.end; next-- > text.start;) {
        if (*next == ':' && (next == text.start || next[-1] != ':') && (next + 1 == text.end || next[1] != ':'))
            return next;
    }
    return NULL;
}

static uint32_t add_frame(struct profile *profile, struct span text)
{
    if (span_starts_with(text, ":GC:"))
        return profile_add_marker(profile, "[gc]");
    if (span_starts_with(text, ":INVALID:"))
        return profile_add_marker(profile, FRAME_NAME_UNKNOWN);
    const char *before_line = find_last_single_colon(text);
    const char *before_name = before_line ? find_last_single_colon((struct span){text.start, before_line}) : NULL;
    uint64_t line;
    if (!before_name || !span_parse_number((struct span){before_line + 1, text.end}, UINT32_MAX, &line))
        return import_frame(profile, text, (struct frame){0});
    struct frame frame = {.name = import_string(profile, (struct span){before_name + 1, before_line}),
                          .file = import_string(profile, (struct span){text.start, before_name}),
                          .line = (uint32_t)line,
                          .kind = FRAME_INTERPRETED,
                          .language = LANGUAGE_PYTHON};
    return profile_add_frame(profile, &frame);
}

static struct error *add_sample(struct reader *reader, struct austin_line line)
{
    struct profile *profile = reader->profile;
    struct sample sample = {.weight = (double)line.time_us,
                            .thread = import_thread(profile, &reader->threads, line.thread),
                            .state = line.is_idle ? THREAD_SLEEPING : THREAD_RUNNING};
    for (size_t depth = 1; span_size(line.frames); depth++) {
        sample.stack = profile_add_stack(profile, sample.stack, add_frame(profile, span_take_until(&line.frames, ";")));
        TRY(import_check_limits(profile, depth));
    }
    if (sample.weight > 0)
        profile_add_sample(profile, &sample);
    profile->has_process_roots |= line.thread.pid != profile->threads.items[0].pid;
    reader->has_good_line = true;
    return NULL;
}

/* "# KEY: MICROSECONDS" */
static void read_comment(struct profile *profile, struct span line)
{
    uint64_t time_us;
    if (!span_parse_number(span_take_last_word(&line), UINT32_MAX * 1000ULL, &time_us))
        return;
    if (span_is(span_trim(line), "# interval:"))
        import_set_period(profile, (double)(time_us * NS_PER_US));
    else if (span_is(span_trim(line), "# duration:"))
        profile->duration_ns = time_us * NS_PER_US;
}

static struct error *read_lines(struct reader *reader, struct input *input)
{
    for (;;) {
        struct span line;
        TRY(input_read_line(input, &line));
        if (!line.start)
            return bad_lines_finish(&reader->bad, reader->profile, reader->has_good_line);
        struct austin_line parsed;
        struct error *error = NULL;
        if (line_is_empty(line))
            read_comment(reader->profile, line);
        else if (parse_line(line, &parsed))
            error = add_sample(reader, parsed);
        else
            bad_lines_add(&reader->bad, reader->profile, input->line_number, "is not a sample of `austin --full`");
        if (error)
            return error_context(error, "line %zu", input->line_number);
    }
}

struct error *austin_read(struct input *input, struct profile *profile)
{
    struct reader reader = {.profile = profile};
    profile->has_timeline = false;
    profile->mode = MODE_WALL;
    profile->unit = profile_add_string(profile, "us");
    profile->ns_per_weight = NS_PER_US;
    struct error *error = read_lines(&reader, input);
    interner_deinit(&reader.threads);
    return error;
}
