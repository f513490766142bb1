#include "render/import/perf/perf_report_file.h"

#include <inttypes.h>

#include "base/memory.h"

enum {
    MAX_TITLES_SIZE = 4096 /* The columns' titles are parsed again for each entry. */
};

struct parser {
    struct report_file *file;
    struct profile *profile;
    struct bad_lines bad;
    struct span titles; /* The columns' titles; or empty, as with --quiet. */
    bool is_over;
};

static bool parse_percent(struct span word, double *percent)
{
    if (!span_ends_with(word, "%"))
        return false;
    word.end--;
    uint64_t whole, hundredths;
    if (!span_parse_number(span_take_until(&word, "."), UINT16_MAX, &whole) || span_size(word) != 2 ||
        !span_parse_number(word, UINT16_MAX, &hundredths))
        return false;
    *percent = (double)(whole * 100 + hundredths) / 100;
    return true;
}

/* Two spaces separate columns, as a value may contain one. */
static struct span take_column(struct span *rest)
{
    *rest = span_trim_start(*rest);
    return span_take_until(rest, "  ");
}

static bool is_entry(struct span line)
{
    double percent;
    return span_starts_with(line, " ") && parse_percent(take_column(&line), &percent) && span_size(line);
}

bool perf_report_recognises(struct span head, char line_end)
{
    return import_has_first_line(head, line_end, is_entry);
}

/* As in "[k] schedule". */
static bool is_symbol(struct span column)
{
    return span_size(column) > 4 && column.start[0] == '[' && column.start[2] == ']' && column.start[3] == ' ';
}

static struct report_entry parse_entry(struct parser *parser, struct span line)
{
    struct report_entry entry = {.first_chain = parser->file->chains.count};
    parse_percent(take_column(&line), &entry.total_percent);
    entry.self_percent = entry.total_percent;
    struct span titles = parser->titles;
    take_column(&titles);
    for (size_t index = 1; span_size(line); index++) {
        struct span column = take_column(&line), title = take_column(&titles);
        bool is_untitled = !span_size(parser->titles) && !span_is_made_of(column, "0123456789.%- ");
        bool is_like_module = span_find(column, ".so") || span_starts_with(column, "[");
        if (index == 1 && (span_is(title, "Self") || !span_size(parser->titles)) &&
            parse_percent(column, &entry.self_percent))
            parser->file->has_children = true;
        else if (is_symbol(column) && !span_size(entry.symbol))
            entry.symbol = (struct span){column.start + 4, column.end};
        else if (span_is(title, "Command") || (is_untitled && !span_size(entry.command) && !is_like_module))
            entry.command = column;
        else if (span_is(title, "Shared Object") || (is_untitled && !span_size(entry.module)))
            entry.module = column;
    }
    return entry;
}

static bool parse_chain(struct report_file *file, struct span line)
{
    struct span word = span_take_first_word(&line);
    struct report_chain chain = {.frames = span_trim(line)};
    uint64_t count = 0;
    bool is_percentage = parse_percent(word, &chain.value);
    if (!file->entries.count || (!is_percentage && !span_parse_number(word, UINT64_MAX, &count)) ||
        (file->chains.count && is_percentage != file->has_percentages))
        return false;
    chain.value += (double)count;
    file->has_percentages = is_percentage;
    ARRAY_PUSH(&file->chains, chain);
    file->entries.items[file->entries.count - 1].chain_count++;
    return true;
}

/* "12K of event 'cycles'" */
static struct error *parse_event(struct parser *parser, struct span text)
{
    struct report_file *file = parser->file;
    struct span word = span_take_first_word(&text);
    if (span_starts_with(span_trim_start(span_take_until(&text, "'")), "of events"))
        return error_hint(error_new("it shows several events side by side"), "Give `perf report` --no-group.");
    struct span event = span_take_until(&text, "'");
    parser->is_over = file->entries.count > 0;
    if (parser->is_over) {
        profile_add_note(parser->profile, "Only the first event type, %s, was read. Left out the others, such as %s.",
                         profile_string(parser->profile, import_string(parser->profile, file->event)),
                         profile_string(parser->profile, import_string(parser->profile, event)));
        return NULL;
    }
    double step = span_ends_with(word, "K")   ? 1e3
                  : span_ends_with(word, "M") ? 1e6
                  : span_ends_with(word, "G") ? 1e9
                                              : 1;
    word.end -= step > 1;
    uint64_t count;
    file->event = event;
    if (span_parse_number(word, UINT32_MAX, &count)) {
        file->least_samples = (double)count * step;
        file->most_samples = file->least_samples + step - 1;
    }
    return NULL;
}

static struct error *parse_comment(struct parser *parser, struct span line)
{
    span_take_first_word(&line);
    line = span_trim_start(line);
    struct span value = line, key = span_take_until(&value, ": ");
    uint64_t number;
    if (span_is(key, "Samples"))
        return parse_event(parser, value);
    if (span_is(key, "Event count (approx.)") && span_parse_number(span_trim(value), UINT64_MAX, &number))
        parser->file->period_sum = (double)number;
    else if (span_is(key, "Total Lost Samples") && span_parse_number(span_trim(value), UINT64_MAX, &number) && number)
        profile_add_note(parser->profile, "perf lost %" PRIu64 " samples.", number);
    else if ((span_starts_with(line, "Overhead") || span_starts_with(line, "Children")) &&
             span_size(line) <= MAX_TITLES_SIZE)
        parser->titles = line;
    return NULL;
}

struct error *report_file_parse(struct report_file *file, struct span text, char line_end, struct profile *profile)
{
    struct parser parser = {.file = file, .profile = profile};
    for (size_t number = 1; span_size(text) && !parser.is_over; number++) {
        struct span line = span_take_line(&text, line_end), indented = span_trim_start(line);
        if (line_is_empty(line)) {
            TRY(parse_comment(&parser, line));
        } else if (is_entry(line)) {
            struct report_entry entry = parse_entry(&parser, line);
            ARRAY_PUSH(&file->entries, entry);
        } else if (file->entries.count && is_blank(*line.start) &&
                   (*indented.start == '|' || *indented.start == '-' || span_ends_with(line, "%"))) {
            return error_hint(
                error_new("it is the text of `perf report`, but line %zu is not a folded call chain", number),
                "Give `perf report` -g folded, or use the text of `perf script`.");
        } else if (span_has(line, '\0') || !parse_chain(file, line)) {
            bad_lines_add(&parser.bad, profile, number, "is neither an entry nor a call chain of `perf report`");
        }
    }
    return bad_lines_finish(&parser.bad, profile, file->entries.count > 0);
}

void report_file_deinit(struct report_file *file)
{
    free(file->entries.items);
    free(file->chains.items);
}
