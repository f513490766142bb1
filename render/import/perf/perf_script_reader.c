/* The text of `perf script`: a header line for each sample, and then its frames, leaf first.
 * Names follow stackcollapse-perf.pl, except that none is cut short. */
#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/rust_name.h"
#include "render/import/perf/perf_layout.h"
#include "render/import/perf/perf_line.h"
#include "render/import/readers.h"

#define NOT_PERF "is neither a sample nor a frame of `perf script`"

enum line_kind {
    LINE_BLANK,
    LINE_FRAME, /* Or a header that ends in a frame. */
    LINE_OTHER
};

struct chain_frame {
    struct frame frame;
    uint64_t address_hash;
};

struct reader {
    struct perf_layout layout;
    struct profile *profile;
    struct bad_lines bad;
    struct interner threads;          /* Their ids here are those in the profile. */
    ARRAY(struct chain_frame) frames; /* Of the open sample, leaf first. */
    ARRAY(char) name;                 /* Room to spell a frame's name in. */
    size_t sample_count, other_count;
    uint32_t event, other_event; /* The one that is kept, and the first of the rest. */
    uint64_t end_ns;
    bool has_one_period, has_any_frame;
    uint32_t last_name;
    double first_period;

    /* The sample that is being read. Its header's spans are stale. */
    bool is_open, is_java, has_only_header_frame;
    enum line_kind previous;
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

static void push_frame(struct reader *reader, struct span address, struct span symbol, uint32_t module, bool is_inlined,
                       const char *suffix)
{
    const char *path = profile_string(reader->profile, module);
    reader->name.count = 0;
    if (span_size(symbol) && !span_is(symbol, FRAME_NAME_UNKNOWN)) {
        symbol.start += reader->is_java && *symbol.start == 'L' && span_has(symbol, '/');
        AUTO_FREE char *demangled = rust_name_unescape(symbol.start, span_size(symbol));
        append_name(reader, demangled ? span_of(demangled) : symbol);
    } else if (*path && strcmp(path, FRAME_NAME_UNKNOWN) != 0) {
        append_name(reader, span_of("["));
        append_name(reader, span_of(path_basename(path)));
        append_name(reader, span_of("]"));
    } else if (!span_size(symbol) && !*path) {
        append_name(reader, span_of("0x"));
        append_name(reader, address);
    } else {
        append_name(reader, span_of(FRAME_NAME_UNKNOWN));
    }
    append_name(reader, span_of(suffix));
    struct span name = {reader->name.items, reader->name.items + reader->name.count};
    struct frame frame =
        import_name_frame(reader->profile, name, (struct frame){.module = module, .is_inlined = is_inlined});
    ARRAY_PUSH(&reader->frames, (struct chain_frame){frame, hash_bytes(address.start, span_size(address))});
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
        push_frame(reader, frame.address, (struct span){arrow + 2, frame.symbol.end}, module, true, "_[i]");
    push_frame(reader, frame.address, frame.symbol, module, is_inlined, "");
}

static void adopt_first_sample(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const char *event = profile_string(profile, reader->header_event);
    reader->event = reader->header_event;
    reader->first_period = reader->header.period;
    reader->has_one_period = true;
    profile->has_timeline &= reader->header.has_time;
    profile->start_ns = UINT64_MAX;
    if (reader->header.has_period)
        import_count_perf_periods(profile, event);
}

static uint32_t add_frames(struct reader *reader, uint32_t stack)
{
    for (size_t i = reader->frames.count; i--;) {
        struct chain_frame *next = &reader->frames.items[i];
        /* perf gives an inlined call no module, but the address of the frame that it is in. */
        if (!next->frame.module && i + 1 < reader->frames.count && next[1].address_hash == next->address_hash)
            next->frame.module = next[1].frame.module;
        stack = profile_add_stack(reader->profile, stack, profile_add_frame(reader->profile, &next->frame));
    }
    return stack;
}

static void add_sample(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const struct perf_header *header = &reader->header;
    struct thread thread = {header->pid, header->tid, reader->header_name, .process_name = reader->header_name};
    struct sample sample = {.ts_ns = header->ts_ns, .weight = header->period};
    sample.thread = import_thread(profile, &reader->threads, thread);
    if (thread.name != STRING_EMPTY) {
        uint32_t root = profile_add_frame(profile, &(struct frame){.name = thread.name, .kind = FRAME_IMPORTED});
        sample.stack = profile_add_stack(profile, STACK_EMPTY, root);
    }
    sample.stack = add_frames(reader, sample.stack);
    reader->has_any_frame |= reader->frames.count > 0;
    reader->last_name = thread.name;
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

/* A title above the text would parse as a header that has only a name. */
static bool is_surely_a_header(const struct reader *reader)
{
    const struct perf_header *header = &reader->header;
    bool has_columns = header->has_ids || header->has_period || reader->header_event != STRING_EMPTY;
    return header->has_time || reader->frames.count ||
           (reader->layout.is_padded && (has_columns || reader->header_name == reader->last_name));
}

static void close_sample(struct reader *reader)
{
    if (!reader->is_open)
        return;
    reader->is_open = false;
    if (!is_surely_a_header(reader)) {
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
    reader->has_only_header_frame = span_size(header->frame.address) > 0;
    if (reader->has_only_header_frame)
        push_frames(reader, header->frame);
}

static const char *read_frame(struct reader *reader, struct perf_frame frame, size_t number)
{
    if (!reader->layout.has_headers && !reader->is_open)
        open_sample(reader, &(struct perf_header){.period = 1}, number);
    if (!reader->is_open)
        return "is a frame that belongs to no sample";
    if (TAKE_VALUE(reader->has_only_header_frame, false))
        reader->frames.count = 0;
    push_frames(reader, frame);
    reader->previous = LINE_FRAME;
    return NULL;
}

static void read_source(struct reader *reader, struct span line)
{
    struct perf_source source = perf_parse_source(line);
    struct frame *frame = &reader->frames.items[reader->frames.count - 1].frame;
    frame->file = import_string(reader->profile, source.file);
    frame->line = source.line;
    frame->is_inlined |= source.is_inlined;
}

/* Whether a line that has no time, and starts no sample, is a frame's source line. */
static bool is_source(const struct reader *reader, struct span line)
{
    struct perf_frame frame;
    return span_starts_with(line, "  ") && !is_blank(line.start[2]) &&
           (reader->layout.is_padded || !perf_parse_frame(line, &frame));
}

/* Returns what is wrong with the line, or NULL. */
static const char *read_line(struct reader *reader, struct span line, size_t number)
{
    const struct perf_layout *layout = &reader->layout;
    enum line_kind previous = TAKE_VALUE(reader->previous, LINE_OTHER);
    if (span_has(line, '\0'))
        return "is not text";
    /* The text of a source line, and the end of a round of records. */
    if ((span_size(line) > 1 && *line.start == '|' && is_digit(line.start[1])) ||
        span_is(line, "PERF_RECORD_FINISHED_ROUND")) {
        reader->previous = previous;
        return NULL;
    }
    struct perf_header header;
    struct perf_frame frame;
    bool is_header = perf_parse_timed_header(line, layout->is_padded, &header);
    bool may_be_header = !is_header && !layout->is_timed && *line.start != '\t' &&
                         perf_parse_untimed_header(line, layout->is_padded, &header);
    /* Where a call chain ends, the sample's last columns take the place of the blank line. */
    bool ends_chain = !is_header && reader->is_open && previous != LINE_BLANK && !reader->has_only_header_frame &&
                      (perf_is_trailer(line) || (layout->has_padded_chains && *line.start == ' '));
    is_header |= may_be_header && layout->is_padded && !ends_chain && span_size(header.frame.address);

    if (!is_header && previous == LINE_FRAME && reader->is_open && is_source(reader, line) && !perf_is_trailer(line)) {
        read_source(reader, line);
    } else if (ends_chain) {
        close_sample(reader);
        reader->previous = LINE_BLANK;
    } else if (!is_header && !(may_be_header && layout->is_padded) && perf_parse_frame(line, &frame)) {
        return read_frame(reader, frame, number);
    } else if (is_header || (may_be_header && (layout->is_padded || !is_blank(*line.start)))) {
        open_sample(reader, &header, number);
        reader->previous = reader->has_only_header_frame ? LINE_FRAME : LINE_OTHER;
    } else {
        /* It may be a damaged header, whose frames must not go to the sample before it. */
        if (previous == LINE_BLANK || (!is_blank(*line.start) && !reader->frames.count))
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
        if (!span_size(line))
            reader->previous = LINE_BLANK;
        if (!span_size(line) && !reader->layout.has_headers)
            close_sample(reader);
        if (line_is_empty(line))
            continue;
        const char *fault = read_line(reader, line, input->line_number);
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
    if (reader->sample_count && !reader->has_any_frame)
        profile_add_note(
            profile,
            "The samples have no frames, so only their processes are shown. Add ip and sym to `perf script -F`.");
    return bad_lines_finish(&reader->bad, profile, reader->sample_count > 0);
}

struct error *perf_script_read(struct input *input, struct profile *profile)
{
    struct reader reader = {.profile = profile, .layout = perf_layout_find(input->unread, input->line_end)};
    TRY(perf_layout_check(&reader.layout));
    struct error *error = read_lines(&reader, input) ?: finish(&reader);
    interner_deinit(&reader.threads);
    free(reader.frames.items);
    free(reader.name.items);
    return error;
}
