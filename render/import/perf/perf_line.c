#include "render/import/perf/perf_line.h"

#include "base/clock.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define EVENT_MODIFIERS "ukhIGHpPSDWebR"

/* The least widths of columns, each with the space that ends the column before it. */
enum {
    ID_WIDTH = 6,
    PERIOD_WIDTH = 11,
    TIME_WIDTH = 13,
    MODE_PADDING = 5,
    DATA_WIDTH = 16, /* For a data address or a weight, which have no space after them. */
    IP_WIDTH = 17,   /* For an instruction's address, which has one more space before it. */
    LONG_ADDRESS_SIZE = 8,
    MAX_NAME_SIZE = 15
};

/* perf writes -1 for a task that has gone. */
static bool parse_id(struct span word, int32_t *id)
{
    uint64_t number = 0;
    if (!span_is(word, "-1") && !span_parse_number(word, INT32_MAX, &number))
        return false;
    *id = (int32_t)number;
    return true;
}

static bool parse_ids(struct span word, struct perf_header *header)
{
    const char *slash = memchr(word.start, '/', span_size(word));
    int32_t pid, tid;
    if (!parse_id((struct span){word.start, slash ?: word.end}, &pid) ||
        !parse_id((struct span){slash ? slash + 1 : word.start, word.end}, &tid))
        return false;
    header->pid = pid;
    header->tid = tid;
    header->has_ids = true;
    return true;
}

static bool parse_time(struct span word, uint64_t *ts_ns)
{
    const char *point = memchr(word.start, '.', span_size(word));
    if (!point)
        return false;
    struct span decimals = {point + 1, word.end};
    uint64_t seconds, fraction;
    if (span_size(decimals) > 9 || !span_parse_number(decimals, NS_PER_S, &fraction) ||
        !span_parse_number((struct span){word.start, point}, UINT32_MAX, &seconds))
        return false;
    for (size_t places = span_size(decimals); places < 9; places++)
        fraction *= 10;
    *ts_ns = seconds * NS_PER_S + fraction;
    return true;
}

static bool is_cpu(struct span word)
{
    return span_starts_with(word, "[") && span_ends_with(word, "]") &&
           span_is_made_of((struct span){word.start + 1, word.end - 1}, DIGITS "-");
}

/* The width of `word` with the blanks before it. The start of the line counts as one blank. */
static size_t width_in(struct span line, struct span word)
{
    struct span before = span_trim_end((struct span){line.start, word.start});
    return (size_t)(word.end - before.end) + !span_size(before);
}

/* The privilege level that ran, such as "K" for the kernel. */
static bool is_mode(struct span line, struct span word)
{
    struct span after = span_trim_start((struct span){word.end, line.end});
    return span_size(word) == 1 && span_is_made_of(word, "KUHGg") &&
           (!span_size(after) || after.start - word.end >= MODE_PADDING);
}

static void drop_date(struct span *text)
{
    struct span rest = *text, clock = span_take_last_word(&rest), day = span_take_last_word(&rest);
    if (span_has(clock, ':') && span_is_made_of(clock, DIGITS ":.") && span_size(day) == strlen("2000-01-01") &&
        span_is_made_of(day, DIGITS "-"))
        *text = rest;
}

/* Reads the columns that come before the time from the right, as the name may look like anything. */
static void parse_task(struct span line, struct span text, bool is_padded, struct perf_header *header)
{
    drop_date(&text);
    struct span rest = text, word = span_take_last_word(&rest);
    if (is_mode(line, word)) {
        text = rest;
        word = span_take_last_word(&rest);
    }
    if (is_cpu(word)) {
        text = rest;
        word = span_take_last_word(&rest);
    }
    bool ends_name = is_padded && !span_has(word, '/') && width_in(line, word) < ID_WIDTH; /* As in "Worker 2". */
    header->name = span_trim(!ends_name && parse_ids(word, header) ? rest : text);
}

static bool parse_period(struct span word, struct perf_header *header)
{
    uint64_t period;
    header->has_period = span_parse_number(word, UINT64_MAX, &period);
    header->period = header->has_period ? (double)period : 1;
    return header->has_period;
}

/* `word` ends in a colon. */
static struct span event_of(struct span word)
{
    word.end--;
    const char *colon = memrchr(word.start, ':', span_size(word));
    if (colon && span_is_made_of((struct span){colon + 1, word.end}, EVENT_MODIFIERS))
        word.end = colon;
    return word;
}

/* Both the symbol and the module may have parentheses of their own, as in "f(int) (/bin/app (deleted))". */
static struct span take_module(struct span *text)
{
    size_t depth = 0;
    for (const char *next = text->end; span_ends_with(*text, ")") && next-- > text->start;) {
        depth += (*next == ')') - (*next == '(');
        if (depth)
            continue;
        if (next > text->start && !is_blank(next[-1]))
            break;
        struct span module = {next + 1, text->end - 1};
        text->end = next;
        return module;
    }
    return (struct span){text->end, text->end};
}

static struct perf_frame frame_of(struct span address, struct span text)
{
    struct perf_frame frame = {.address = address, .module = take_module(&text)};
    frame.symbol = span_trim(text);
    const char *plus = span_size(frame.symbol) ? memrchr(frame.symbol.start, '+', span_size(frame.symbol)) : NULL;
    if (plus && span_starts_with((struct span){plus, frame.symbol.end}, "+0x") &&
        span_is_made_of((struct span){plus + 3, frame.symbol.end}, HEX_DIGITS))
        frame.symbol.end = plus;
    return frame;
}

bool perf_parse_frame(struct span line, struct perf_frame *frame)
{
    bool is_indented = line.start < line.end && is_blank(*line.start);
    struct span address = span_take_first_word(&line);
    if (!span_is_made_of(address, HEX_DIGITS))
        return false;
    *frame = frame_of(address, line);
    return is_indented || span_size(frame->module);
}

bool perf_is_padded_frame(struct span line)
{
    struct span rest = line, address = span_take_first_word(&rest);
    return span_starts_with(line, "\t") && address.end - line.start == 1 + DATA_WIDTH &&
           span_is_made_of(address, HEX_DIGITS);
}

static bool is_page_size(struct span word)
{
    return span_is(word, "N/A") ||
           (span_size(word) > 1 && span_is_made_of((struct span){word.end - 1, word.end}, "KMG") &&
            span_is_made_of((struct span){word.start, word.end - 1}, DIGITS));
}

/* Registers, instruction bytes, or a branch such as "0x10/0x20/P/-/-/3". */
static bool starts_trailer(struct span word)
{
    return span_starts_with(word, "ABI:") || span_starts_with(word, "AX:0x") || span_is(word, "ilen:") ||
           span_is(word, "insn:") || span_is(word, "IPC:") || span_find(word, "/P/-/") || span_find(word, "/M/-/") ||
           span_find(word, "/-/-/");
}

bool perf_is_trailer(struct span line)
{
    return span_starts_with(line, " ") && starts_trailer(span_take_first_word(&line));
}

static bool is_wide_number(struct span word, size_t width, size_t least)
{
    return width >= least && span_is_made_of(word, HEX_DIGITS);
}

static struct span without_trailer(struct span text)
{
    for (struct span rest = text; span_size(rest);) {
        const char *start = rest.start;
        struct span word = span_take_first_word(&rest);
        bool is_physical_address =
            word.start > start + 1 && is_wide_number(word, (size_t)(word.end - start), DATA_WIDTH);
        if (starts_trailer(word) || is_physical_address || is_page_size(word))
            return (struct span){text.start, start};
    }
    return text;
}

/* Whether `rest` starts with the meaning of the number before it, as in "|OP LOAD|LVL L1 hit". */
static bool is_data_source(struct span rest)
{
    return span_starts_with(rest, " |");
}

/* `text` follows the header's own columns, and starts with the `padding` blanks that end them. Other addresses, some
 * with symbols, may come before the instruction's. */
static struct perf_frame find_frame(struct span text, size_t padding)
{
    struct span address = {text.end, text.end};
    for (struct span rest = text; span_size(rest);) {
        const char *start = rest.start;
        struct span word = span_take_first_word(&rest);
        if (span_starts_with(word, "ABI:") || (span_size(address) && starts_trailer(word)))
            break;
        if (is_data_source(rest))
            address = (struct span){text.end, text.end};
        else if (is_wide_number(word, (size_t)(word.end - start), IP_WIDTH + (start == text.start ? padding : 0)))
            address = word;
    }
    struct perf_frame frame = frame_of(address, without_trailer((struct span){address.end, text.end}));
    /* Columns that were not recorded are 0, and an empty column of flags makes them wide. */
    return span_is(address, "0") && !span_size(frame.symbol) ? (struct perf_frame){0} : frame;
}

/* In a text whose spacing has been lost, a frame is known by its module or its long address. */
static struct perf_frame guess_frame(struct span text)
{
    struct perf_frame frame;
    bool is_frame =
        perf_parse_frame(text, &frame) && frame.address.end - text.start < DATA_WIDTH &&
        (span_size(frame.module) || (span_size(frame.symbol) && span_size(frame.address) >= LONG_ADDRESS_SIZE));
    return is_frame ? frame : (struct perf_frame){0};
}

static void parse_after_time(struct span text, bool is_padded, struct perf_header *header)
{
    struct span rest = text, word = span_take_first_word(&rest);
    header->period = 1;
    if (word.end - text.start < IP_WIDTH && parse_period(word, header)) {
        text = rest;
        word = span_take_first_word(&rest);
    }
    bool has_event = span_ends_with(word, ":") || span_starts_with(word, "PERF_RECORD_");
    header->event = (struct span){word.start, has_event ? word.end : word.start};
    if (span_ends_with(word, ":"))
        header->event = event_of(word);
    header->frame = find_frame(has_event ? rest : text, 1);
    if (!is_padded && !span_size(header->frame.address))
        header->frame = guess_frame(has_event ? rest : text);
}

bool perf_parse_timed_header(struct span line, bool is_padded, struct perf_header *header)
{
    for (const char *colon = line.start; (colon = memchr(colon, ':', (size_t)(line.end - colon))); colon++) {
        if (colon == line.start || !is_digit(colon[-1]) || (colon + 1 < line.end && !is_blank(colon[1])))
            continue;
        *header = (struct perf_header){.has_time = true};
        struct span before = {line.start, colon}, time = span_take_last_word(&before);
        if (parse_time(time, &header->ts_ns)) {
            parse_task(line, before, is_padded && width_in(line, time) >= TIME_WIDTH, header);
            parse_after_time((struct span){colon + 1, line.end}, is_padded, header);
            return true;
        }
    }
    return false;
}

/* A name can end a word with a colon too, as in "tmux: server". */
static bool is_event(struct span word, struct span rest)
{
    if (span_starts_with(word, "PERF_RECORD_"))
        return true;
    if (!span_ends_with(word, ":"))
        return false;
    const char *start = rest.start;
    struct span next = span_take_first_word(&rest);
    return !span_size(next) || span_has((struct span){word.start, word.end - 1}, ':') ||
           is_wide_number(next, (size_t)(next.end - start), DATA_WIDTH);
}

/* Whether the word starts the columns that follow the event. `before` ends with the word before it. */
static bool starts_data(struct span before, struct span word, struct span rest)
{
    size_t width = (size_t)(word.end - before.end);
    if (!span_size(before) && width == DATA_WIDTH) {
        /* A name such as "dd" is padded to the same width. */
        if (span_is_made_of(word, HEX_DIGITS) && (span_size(word) >= LONG_ADDRESS_SIZE || is_data_source(rest)))
            return true;
        struct span next = span_take_first_word(&rest);
        size_t next_width = (size_t)(next.end - word.end);
        return span_is_made_of(word, HEX_DIGITS) && is_digit(*word.start) &&
               (!next_width || next_width == DATA_WIDTH || next_width == IP_WIDTH);
    }
    /* "PID/TID" is padded on its right. */
    struct span previous = span_take_last_word(&before);
    const char *slash =
        span_is_made_of(previous, DIGITS "/-") ? memchr(previous.start, '/', span_size(previous)) : NULL;
    return is_wide_number(word, slash ? (size_t)(word.end - slash) : width, DATA_WIDTH + (slash ? ID_WIDTH : 0));
}

bool perf_parse_untimed_header(struct span line, bool is_padded, struct perf_header *header)
{
    *header = (struct perf_header){.period = 1, .event = {line.end, line.end}};
    struct span task = {line.start, line.start}, data = line;
    while (span_size(data) && !span_size(header->event)) {
        struct span rest = data, word = span_take_first_word(&rest);
        if (is_padded && starts_data(task, word, rest))
            break;
        if (is_event(word, rest))
            header->event = span_ends_with(word, ":") ? event_of(word) : word;
        else
            task.end = word.end;
        data = rest;
    }

    struct span rest = task, word = span_take_last_word(&rest);
    bool ends_in_mode = !span_size(header->event) && is_mode(line, word);
    header->frame = find_frame(data, ends_in_mode ? MODE_PADDING : data.start > line.start);

    /* Without padding, of two numbers the second is the period, and one alone is the thread. */
    struct perf_header shorter = *header;
    parse_task(line, rest, is_padded, &shorter);
    if ((is_padded ? width_in(line, word) >= PERIOD_WIDTH : shorter.has_ids) && parse_period(word, &shorter))
        *header = shorter;
    else
        parse_task(line, task, is_padded, header);
    if (!is_padded)
        return header->has_ids || span_size(header->event);
    /* Text that is too long for a thread's name is a tracepoint's arguments. */
    return span_size(header->name) <= MAX_NAME_SIZE || !span_has(header->name, ' ');
}

struct perf_source perf_parse_source(struct span text)
{
    text = span_trim(without_trailer(text));
    struct perf_source source = {.is_inlined = span_ends_with(text, " (inlined)")};
    text.end -= source.is_inlined ? strlen(" (inlined)") : 0;
    text = span_take_until(&text, " (discriminator ");
    const char *colon = span_size(text) ? memrchr(text.start, ':', span_size(text)) : NULL;
    uint64_t line;
    if (colon && span_parse_number((struct span){colon + 1, text.end}, UINT32_MAX, &line) &&
        !span_starts_with(text, "??")) {
        source.file = (struct span){text.start, colon};
        source.line = (uint32_t)line;
    }
    return source;
}
