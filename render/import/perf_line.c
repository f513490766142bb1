#include "render/import/perf_line.h"

#include "base/clock.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define EVENT_MODIFIERS "ukhIGHpPSDWebR"

static bool parse_number(struct span word, uint64_t limit, uint64_t *number)
{
    *number = 0;
    for (const char *next = word.start; next < word.end; next++) {
        if (!is_digit(*next) || *number > (limit - (uint64_t)(*next - '0')) / 10)
            return false;
        *number = *number * 10 + (uint64_t)(*next - '0');
    }
    return word.start < word.end;
}

/* perf writes -1 for a task that has gone. */
static bool parse_id(struct span word, int32_t *id)
{
    uint64_t number = 0;
    if (!span_is(word, "-1") && !parse_number(word, INT32_MAX, &number))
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
    return true;
}

static bool parse_time(struct span word, uint64_t *ts_ns)
{
    const char *point = memchr(word.start, '.', span_size(word));
    if (!point)
        return false;
    struct span decimals = {point + 1, word.end};
    uint64_t seconds, fraction;
    if (span_size(decimals) > 9 || !parse_number(decimals, NS_PER_S, &fraction) ||
        !parse_number((struct span){word.start, point}, UINT32_MAX, &seconds))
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

/* Reads the name, ids and CPU from the right, as the name may look like anything. Returns whether it found ids. */
static bool parse_task(struct span text, struct perf_header *header)
{
    struct span rest = text, word = span_take_last_word(&rest);
    if (is_cpu(word)) {
        text = rest;
        word = span_take_last_word(&rest);
    }
    bool has_ids = parse_ids(word, header);
    header->name = span_trim(has_ids ? rest : text);
    return has_ids;
}

static bool parse_period(struct span word, struct perf_header *header)
{
    uint64_t period;
    header->has_period = parse_number(word, UINT64_MAX, &period);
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

static void parse_after_time(struct span text, struct perf_header *header)
{
    struct span rest = text, word = span_take_first_word(&rest);
    if (parse_period(word, header)) {
        text = rest;
        word = span_take_first_word(&rest);
    }
    bool has_event = span_ends_with(word, ":") || span_starts_with(word, "PERF_RECORD_");
    header->event = (struct span){word.start, has_event ? word.end : word.start};
    if (span_ends_with(word, ":"))
        header->event = event_of(word);
    header->rest = has_event ? rest : text;
}

bool perf_parse_timed_header(struct span line, struct perf_header *header)
{
    for (const char *colon = line.start; (colon = memchr(colon, ':', (size_t)(line.end - colon))); colon++) {
        if (colon == line.start || !is_digit(colon[-1]) || (colon + 1 < line.end && !is_blank(colon[1])))
            continue;
        *header = (struct perf_header){.has_time = true};
        struct span before = {line.start, colon};
        if (parse_time(span_take_last_word(&before), &header->ts_ns)) {
            parse_task(before, header);
            parse_after_time((struct span){colon + 1, line.end}, header);
            return true;
        }
    }
    return false;
}

bool perf_parse_untimed_header(struct span line, struct perf_header *header)
{
    struct span nothing = {line.end, line.end};
    *header = (struct perf_header){.period = 1, .event = nothing, .rest = nothing};
    if (span_ends_with(line, ":"))
        header->event = event_of(span_take_last_word(&line));
    /* Of two numbers the second is the period, and one alone is the thread. */
    struct span rest = line, word = span_take_last_word(&rest);
    if (span_is_made_of(word, DIGITS) && parse_task(rest, header))
        return parse_period(word, header);
    return parse_task(line, header) || span_size(header->event);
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

bool perf_parse_frame(struct span line, struct perf_frame *frame)
{
    bool is_indented = line.start < line.end && is_blank(*line.start);
    if (!span_is_made_of(span_take_first_word(&line), HEX_DIGITS))
        return false;
    frame->module = take_module(&line);
    frame->symbol = span_trim(line);
    const char *plus = memrchr(frame->symbol.start, '+', span_size(frame->symbol));
    if (plus && span_starts_with((struct span){plus, frame->symbol.end}, "+0x") &&
        span_is_made_of((struct span){plus + 3, frame->symbol.end}, HEX_DIGITS))
        frame->symbol.end = plus;
    return is_indented || span_size(frame->module);
}
