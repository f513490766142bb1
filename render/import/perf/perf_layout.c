#include "render/import/perf/perf_layout.h"

#include "render/import/perf/perf_line.h"
#include "render/import/readers.h"

enum {
    VOTES_TO_JUDGE_BY = 400,
    PADDED_FRAME_VOTES = 4, /* It outweighs the other lines of its sample, which may all end in a number. */
    COLUMN_WIDTH = 16       /* perf's width for a name without a call chain, and for an address. */
};

/* Counts the lines that look like each layout, so that one title or warning does not decide. */
struct votes {
    size_t lines, perf, folded;
    size_t padded_frames, padded_samples, timed, bare_columns;
    size_t chains, headed_chains, unreadable_headers, branches;
};

/* A folded stack may have many blanks before its count too. */
static bool is_padded_sample(struct span line, const struct perf_header *header)
{
    const struct perf_frame *frame = &header->frame;
    if (!span_size(frame->address) || span_has((struct span){line.start, frame->address.start}, ';'))
        return false;
    bool starts_as_column = *line.start == ' ' || *line.start == '[' || is_digit(*line.start);
    return header->has_time || span_size(header->event) || starts_as_column || frame->address.end < line.end;
}

/* Such as "             app  4100 ", whose thread id would pass for a count. */
static bool is_bare_columns(struct span line, bool ends_in_space)
{
    struct span rest = line, last = span_take_last_word(&rest);
    bool has_padded_name = span_size(line) >= COLUMN_WIDTH && *line.start == ' ' &&
                           line.start[COLUMN_WIDTH - 1] != ' ' &&
                           (span_size(line) == COLUMN_WIDTH || line.start[COLUMN_WIDTH] == ' ');
    bool ends_in_address =
        last.end - span_trim_end(rest).end >= COLUMN_WIDTH && span_is_made_of(last, "0123456789abcdef");
    bool ends_as_column = ends_in_space || ends_in_address || span_find(line, " ilen: ");
    bool starts_as_column = *line.start == ' ' || *line.start == '[' || is_digit(*line.start) || span_has(line, ':');
    return !span_has(line, ';') && (has_padded_name || (starts_as_column && ends_as_column));
}

/* `before` is the line above it, which may be blank. */
static void vote(struct votes *votes, struct span line, struct span before, bool ends_in_space)
{
    struct perf_header header;
    struct perf_frame frame;
    votes->lines++;
    if (perf_is_padded_frame(line)) {
        votes->perf += PADDED_FRAME_VOTES;
        votes->padded_frames++;
        votes->branches += span_size(line) > 1 + COLUMN_WIDTH && line.start[1 + COLUMN_WIDTH] == '\t' &&
                           line.start[1] == '0' && line.start[2] == '0';
        if (votes->padded_frames > 1 && span_size(before))
            return;
        /* Only the first chain and those after a blank line are looked at: there, nothing else can come before. */
        votes->chains++;
        votes->headed_chains += span_size(before) > 0;
        votes->unreadable_headers += span_size(before) && !perf_parse_untimed_header(before, true, &header);
        return;
    }
    bool is_timed = perf_parse_timed_header(line, true, &header);
    bool is_readable = is_timed || perf_parse_untimed_header(line, true, &header);
    bool is_sample = is_padded_sample(line, &header) && (is_timed || !votes->timed);
    votes->timed += is_timed;
    votes->padded_samples += is_sample;
    bool is_bare = is_bare_columns(line, ends_in_space);
    votes->bare_columns += is_bare;
    votes->unreadable_headers +=
        !is_readable && (is_sample || (is_bare && *line.start == ' ' && !perf_is_trailer(line)));
    if (!is_timed && !is_sample && folded_recognises_line(line))
        votes->folded++;
    else if (is_timed || is_sample || perf_parse_frame(line, &frame))
        votes->perf++;
}

struct perf_layout perf_layout_find(struct span head, char line_end)
{
    struct votes votes = {0};
    for (struct span before = {0}; span_size(head) && votes.perf + votes.folded < VOTES_TO_JUDGE_BY;) {
        struct span line = span_take_line(&head, line_end);
        if (!line_is_empty(line))
            vote(&votes, line, before, line.end < head.end && *line.end == ' ');
        before = line_is_empty(line) ? (struct span){0} : line;
    }
    bool is_padded = votes.padded_frames || votes.padded_samples;
    bool has_nothing_to_show = !is_padded && !votes.timed && votes.lines && votes.bare_columns == votes.lines;
    return (struct perf_layout){
        .is_perf_script = has_nothing_to_show || (votes.perf && votes.perf >= votes.folded),
        .is_timed = votes.timed > 0,
        .is_padded = is_padded,
        .has_padded_chains = votes.padded_frames > 0,
        .has_headers = votes.timed || !votes.chains || votes.headed_chains,
        .has_nothing_to_show = has_nothing_to_show,
        .has_unnamed_trace = !votes.timed && votes.unreadable_headers > votes.padded_samples / 2 + votes.chains / 2,
        .has_branch_listing = votes.branches > 0,
    };
}

struct error *perf_layout_check(const struct perf_layout *layout)
{
    if (layout->has_unnamed_trace)
        return error_hint(error_new("its samples have a column that cannot be told from the name of a process"),
                          "Add time to `perf script -F`.");
    if (layout->has_nothing_to_show)
        return error_hint(error_new("it is the text of `perf script` with no ip column, so it has no stacks"),
                          "Add ip and sym to -F.");
    if (layout->has_branch_listing)
        return error_hint(error_new("it lists the instructions of branches among its frames"),
                          "Leave brstackinsn out of `perf script -F`.");
    return NULL;
}
