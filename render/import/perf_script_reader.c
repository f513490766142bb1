/* The text of `perf script`: a header line for each sample, and then its frames, leaf first.
 * Names follow stackcollapse-perf.pl, except that none is cut short. */
#include "base/files.h"
#include "base/memory.h"
#include "render/import/perf_line.h"
#include "render/import/readers.h"
#include "render/import/rust_name.h"

#define NOT_PERF "is neither a sample nor a frame of `perf script`"

struct reader {
    struct profile *profile;
    struct bad_lines bad;
    struct interner threads; /* Their ids here are those in the profile. */
    ARRAY(uint32_t) frames;  /* Of the open sample, leaf first. */
    ARRAY(char) name;        /* Room to spell a frame's name in. */
    size_t sample_count, other_count;
    uint32_t event, other_event; /* The one that is kept, and the first of the rest. */
    uint64_t end_ns;
    bool has_one_period;
    double first_period;

    /* The sample that is being read. Its header's spans are stale. */
    bool is_open, is_java, has_only_header_frame, follows_blank;
    struct perf_header header;
    size_t header_line;
    uint32_t header_name, header_event;
};

static void append_name(struct reader *reader, struct span text)
{
    ARRAY_RESERVE(&reader->name, reader->name.count + span_size(text) + 1);
    /* A semicolon, as in Java's "Lpackage/Class;", would end the frame in folded stacks. */
    for (const char *next = text.start; next < text.end; next++)
        reader->name.items[reader->name.count++] = *next == ';' ? ':' : *next;
}

static void push_frame(struct reader *reader, struct span symbol, uint32_t module, bool is_inlined, const char *suffix)
{
    const char *path = profile_string(reader->profile, module);
    reader->name.count = 0;
    if (span_size(symbol) && !span_is(symbol, FRAME_NAME_UNKNOWN)) {
        symbol.start += reader->is_java && *symbol.start == 'L' && span_has(symbol, '/');
        AUTO_FREE char *demangled = rust_name_finish(symbol);
        append_name(reader, demangled ? span_of(demangled) : symbol);
    } else if (*path && strcmp(path, FRAME_NAME_UNKNOWN) != 0) {
        append_name(reader, span_of("["));
        append_name(reader, span_of(path_basename(path)));
        append_name(reader, span_of("]"));
    } else {
        append_name(reader, span_of(FRAME_NAME_UNKNOWN));
    }
    append_name(reader, span_of(suffix));
    struct span name = {reader->name.items, reader->name.items + reader->name.count};
    uint32_t frame = import_frame(reader->profile, name, (struct frame){.module = module, .is_inlined = is_inlined});
    ARRAY_PUSH(&reader->frames, frame);
}

/* A JIT's map names inlined calls "outer->inner". C++'s "operator->" and Rust's "fn() -> T" are no such thing. */
static const char *find_last_arrow(struct span symbol)
{
    for (const char *tip; (tip = memrchr(symbol.start, '>', span_size(symbol))); symbol.end = tip) {
        struct span before = {symbol.start, tip};
        if (span_size(before) > 1 && span_ends_with(before, "-") && !span_ends_with(before, " -") &&
            !span_ends_with(before, "operator-"))
            return tip - 1;
    }
    return NULL;
}

static void push_frames(struct reader *reader, struct perf_frame frame)
{
    bool is_inlined = span_is(frame.module, "inlined");
    uint32_t module = is_inlined ? STRING_EMPTY : import_string(reader->profile, frame.module);
    bool is_jit = reader->is_java || span_ends_with(frame.module, ".map");
    for (const char *arrow;
         is_jit && reader->frames.count <= IMPORT_MAX_DEPTH && (arrow = find_last_arrow(frame.symbol));
         frame.symbol.end = arrow)
        push_frame(reader, (struct span){arrow + 2, frame.symbol.end}, module, true, "_[i]");
    push_frame(reader, frame.symbol, module, is_inlined, "");
}

static void adopt_first_sample(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const char *event = profile_string(profile, reader->header_event);
    bool is_clock = span_starts_with(span_of(event), "cpu-clock") || span_starts_with(span_of(event), "task-clock");
    reader->event = reader->header_event;
    reader->first_period = reader->header.period;
    reader->has_one_period = true;
    profile->has_timeline &= reader->header.has_time;
    profile->start_ns = UINT64_MAX;
    if (reader->header.has_period) {
        profile->unit = profile_add_string(profile, is_clock ? "ns" : *event ? event : "events");
        profile->ns_per_weight = is_clock;
    }
}

static void add_sample(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const struct perf_header *header = &reader->header;
    struct thread thread = {header->pid, header->tid, reader->header_name, reader->header_name};
    struct sample sample = {.ts_ns = header->ts_ns, .weight = header->period};
    sample.thread = interner_add(&reader->threads, &thread, sizeof thread);
    if (sample.thread == profile->threads.count)
        profile_add_thread(profile, &thread);
    if (thread.name != STRING_EMPTY) {
        uint32_t root = profile_add_frame(profile, &(struct frame){.name = thread.name, .kind = FRAME_IMPORTED});
        sample.stack = profile_add_stack(profile, STACK_EMPTY, root);
    }
    for (size_t i = reader->frames.count; i--;)
        sample.stack = profile_add_stack(profile, sample.stack, reader->frames.items[i]);
    if (sample.weight > 0)
        profile_add_sample(profile, &sample);

    /* A sample stands for the time that led up to it. */
    double length_ns = sample.weight * profile->ns_per_weight;
    uint64_t start_ns = length_ns < (double)sample.ts_ns ? sample.ts_ns - (uint64_t)length_ns : 0;
    profile->start_ns = start_ns < profile->start_ns ? start_ns : profile->start_ns;
    reader->end_ns = sample.ts_ns > reader->end_ns ? sample.ts_ns : reader->end_ns;
    profile->duration_ns = reader->end_ns - profile->start_ns;
    reader->has_one_period &= sample.weight == reader->first_period;
}

static void close_sample(struct reader *reader)
{
    if (!reader->is_open)
        return;
    reader->is_open = false;
    if (!reader->header.has_time && !reader->frames.count) {
        bad_lines_add(&reader->bad, reader->profile, reader->header_line, NOT_PERF);
        return;
    }
    bool is_sample = !span_starts_with(span_of(profile_string(reader->profile, reader->header_event)), "PERF_RECORD_");
    if (is_sample && !reader->sample_count)
        adopt_first_sample(reader);
    if (is_sample && reader->header_event == reader->event) {
        reader->sample_count++;
        add_sample(reader);
    } else if (!reader->other_count++) {
        reader->other_event = reader->header_event;
    }
}

static void open_sample(struct reader *reader, const struct perf_header *header, size_t line_number)
{
    close_sample(reader);
    reader->is_open = true;
    reader->is_java = span_starts_with(header->name, "java");
    reader->header = *header;
    reader->header_line = line_number;
    reader->header_name = import_string(reader->profile, header->name);
    reader->header_event = import_string(reader->profile, header->event);
    reader->frames.count = 0;
    struct perf_frame frame;
    reader->has_only_header_frame = perf_parse_frame(header->rest, &frame) && span_size(frame.module);
    if (reader->has_only_header_frame)
        push_frames(reader, frame);
}

/* Returns what is wrong with the line, or NULL. */
static const char *read_line(struct reader *reader, struct span line, size_t number)
{
    struct perf_header header;
    struct perf_frame frame;
    bool is_indented = is_blank(*line.start);
    if (span_has(line, '\0'))
        return "is not text";
    bool is_timed = perf_parse_timed_header(line, &header);
    if (!is_timed && perf_parse_frame(line, &frame)) {
        if (!reader->is_open)
            return "is a frame that belongs to no sample";
        if (TAKE_VALUE(reader->has_only_header_frame, false))
            reader->frames.count = 0;
        push_frames(reader, frame);
    } else if (is_timed || (!is_indented && !reader->header.has_time && perf_parse_untimed_header(line, &header))) {
        open_sample(reader, &header, number);
    } else {
        /* It may be a damaged header, whose frames must not go to the sample before it. */
        if (reader->follows_blank || (!is_indented && !reader->frames.count))
            close_sample(reader);
        return NOT_PERF;
    }
    return NULL;
}

static struct error *read_lines(struct reader *reader, struct input *input)
{
    for (;;) {
        struct span line;
        TRY(input_read_line(input, &line));
        if (!line.start)
            return NULL;
        if (line_is_empty(line)) {
            reader->follows_blank |= !span_size(line);
            continue;
        }
        const char *fault = read_line(reader, line, input->line_number);
        reader->follows_blank = false;
        if (fault)
            bad_lines_add(&reader->bad, reader->profile, input->line_number, fault);
        struct error *error = import_check_limits(reader->profile, reader->frames.count);
        if (error)
            return error_context(error, "line %zu", input->line_number);
    }
}

static struct error *finish(struct reader *reader)
{
    struct profile *profile = reader->profile;
    close_sample(reader);
    if (reader->has_one_period)
        import_set_period(profile, reader->first_period * profile->ns_per_weight);
    if (reader->other_count)
        profile_add_note(profile, "Only the first event type, %s, was read. Left out %zu of other types, such as %s.",
                         profile_string(profile, reader->event), reader->other_count,
                         profile_string(profile, reader->other_event));
    return bad_lines_finish(&reader->bad, profile, reader->sample_count > 0);
}

struct error *perf_script_read(struct input *input, struct profile *profile)
{
    struct reader reader = {.profile = profile};
    struct error *error = read_lines(&reader, input) ?: finish(&reader);
    interner_deinit(&reader.threads);
    free(reader.frames.items);
    free(reader.name.items);
    return error;
}
