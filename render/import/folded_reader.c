/* Folded stacks: "root;caller;leaf COUNT". */
#include "base/memory.h"
#include "render/import/readers.h"

enum {
    MAX_COUNT_LENGTH = 63,
    MAX_EXACT_DIGITS = 15,
    BATCH_SIZE = 32
};

/* The progress of one line down the tree of stacks. */
struct walk {
    struct span rest;
    double count;
    size_t line_number, depth;
    uint32_t stack;
    uint32_t frame; /* If `has_frame`: a frame that has been taken from `rest`, and is not yet in `stack`. */
    bool has_frame;
};

struct reader {
    struct profile *profile;
    struct interner names; /* As the input spells them. Each makes one new frame, so these ids are the frames' ids. */
    struct bad_lines bad;
    bool has_good_line;
    struct walk batch[BATCH_SIZE];
    size_t batch_count;
};

static bool parse_count(struct span word, double *count)
{
    size_t length = span_size(word), digits = 0;
    for (*count = 0; digits < length && is_digit(word.start[digits]); digits++)
        *count = *count * 10 + (word.start[digits] - '0');
    if (digits == length && length <= MAX_EXACT_DIGITS)
        return length > 0;
    if (length > MAX_COUNT_LENGTH || !span_is_made_of(word, "0123456789.eE+-"))
        return false;
    char text[MAX_COUNT_LENGTH + 1] = {0}, *end;
    *count = strtod(memcpy(text, word.start, length), &end);
    return !*end;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(struct span line, struct span *stack, double *count)
{
    if (span_has(line, '\0'))
        return "is not text";
    /* py-spy writes a space and a count for samples with no frame. A bare number is something else. */
    if (!parse_count(span_take_last_word(&line), count) || !span_size(line))
        return "does not end in a space and a count, as \"main;work 12\" does";
    if (*count < 0)
        return "has a negative count";
    if (*count > IMPORT_MAX_WEIGHT)
        return "has a count that is too large";
    *stack = span_trim(line);
    return NULL;
}

bool folded_recognises_line(struct span line)
{
    struct span stack;
    double count;
    return !parse_line(line, &stack, &count);
}

/* Stacks are numbered in order of creation, so stack `caller` + 1 is often the first callee of `caller`. Trying that
 * first finds most calls without hashing the name or the call. */
static bool take_first_callee(const struct reader *reader, uint32_t caller, struct span *rest)
{
    const struct profile *profile = reader->profile;
    if (caller + 1 >= profile->stacks.count || profile->stacks.items[caller + 1].caller != caller)
        return false;
    const struct interned *name = &reader->names.entries.items[profile->stacks.items[caller + 1].frame];
    size_t size = span_size(*rest);
    if (name->size > size || (name->size < size && rest->start[name->size] != ';') ||
        memcmp(rest->start, name->bytes, name->size) != 0)
        return false;
    rest->start += name->size + (name->size < size);
    return true;
}

static uint32_t take_frame(struct reader *reader, struct span *rest)
{
    const char *separator = memchr(rest->start, ';', span_size(*rest));
    struct span name = {rest->start, separator ?: rest->end};
    rest->start = separator ? separator + 1 : rest->end;
    uint32_t id = interner_add(&reader->names, name.start, span_size(name));
    return id < interner_count(&reader->profile->frames) ? id : import_frame(reader->profile, name, (struct frame){0});
}

/* Follows first callees, and then takes the next frame, which needs a lookup. False if the line has no more. */
static bool walk_on(struct reader *reader, struct walk *walk)
{
    for (; span_size(walk->rest) && take_first_callee(reader, walk->stack, &walk->rest); walk->depth++)
        walk->stack++;
    walk->has_frame = span_size(walk->rest) && walk->depth <= IMPORT_MAX_DEPTH;
    if (walk->has_frame) {
        walk->frame = take_frame(reader, &walk->rest);
        walk->depth++;
    }
    return walk->has_frame;
}

/* In a large profile nearly every lookup misses the cache. Advancing a batch of lines together overlaps the misses. */
static void follow_known_calls(struct reader *reader)
{
    const struct profile *profile = reader->profile;
    struct walk *active[BATCH_SIZE];
    for (size_t i = 0; i < reader->batch_count; i++)
        active[i] = &reader->batch[i];
    for (size_t count = reader->batch_count; count;) {
        size_t waiting = 0;
        for (size_t i = 0; i < count; i++) {
            if (walk_on(reader, active[i])) {
                map_prefetch(&profile->stack_ids, map_key_of_pair(active[i]->stack, active[i]->frame));
                active[waiting++] = active[i];
            }
        }
        count = 0;
        for (size_t i = 0; i < waiting; i++) {
            uint32_t callee =
                (uint32_t)map_get(&profile->stack_ids, map_key_of_pair(active[i]->stack, active[i]->frame));
            if (callee != STACK_EMPTY) {
                __builtin_prefetch(&profile->stacks.items[callee + 1]);
                active[i]->stack = callee;
                active[count++] = active[i];
            }
        }
    }
}

static struct error *add_batch(struct reader *reader)
{
    follow_known_calls(reader);
    for (struct walk *walk = reader->batch; walk < reader->batch + reader->batch_count; walk++) {
        for (; walk->has_frame; walk_on(reader, walk))
            walk->stack = profile_add_stack(reader->profile, walk->stack, walk->frame);
        interner_prefetch(&reader->profile->merged_samples, &(struct sample){.stack = walk->stack},
                          sizeof(struct sample));
        struct error *error = import_check_limits(reader->profile, walk->depth);
        if (error)
            return error_context(error, "line %zu", walk->line_number);
    }
    for (struct walk *walk = reader->batch; walk < reader->batch + reader->batch_count; walk++)
        profile_add_sample(reader->profile, &(struct sample){.weight = walk->count, .stack = walk->stack});
    reader->batch_count = 0;
    return NULL;
}

static struct error *read_lines(struct reader *reader, struct input *input)
{
    for (;;) {
        /* The batch points into the input's buffer, which moves when it has no whole line left. */
        if (reader->batch_count == BATCH_SIZE || !span_has(input->unread, input->line_end))
            TRY(add_batch(reader));
        struct span line;
        TRY(input_read_line(input, &line));
        if (!line.start)
            return bad_lines_finish(&reader->bad, reader->profile, reader->has_good_line);
        if (line_is_empty(line))
            continue;
        struct walk walk = {.line_number = input->line_number};
        const char *fault = parse_line(line, &walk.rest, &walk.count);
        reader->has_good_line |= !fault;
        if (fault)
            bad_lines_add(&reader->bad, reader->profile, input->line_number, fault);
        else if (walk.count > 0)
            reader->batch[reader->batch_count++] = walk;
    }
}

/* difffolded.pl writes each stack once, with its counts in two profiles. A name may end in a number too, but then not
 * in every line, or else it is the number that tells two lines apart. */
static bool has_two_counts(struct span head, char line_end, bool is_whole)
{
    CLEANUP(interner_deinit) struct interner stacks = {0};
    while (is_whole ? span_size(head) : span_has(head, line_end)) {
        struct span line = span_take_line(&head, line_end), stack, shorter;
        double count;
        if (line_is_empty(line) || parse_line(line, &stack, &count))
            continue;
        uint32_t known = interner_count(&stacks);
        if (parse_line(stack, &shorter, &count) || *shorter.end != *stack.end ||
            interner_add(&stacks, shorter.start, span_size(shorter)) < known)
            return false;
    }
    return interner_count(&stacks) > 0;
}

struct error *folded_read(struct input *input, struct profile *profile)
{
    if (has_two_counts(input->unread, input->line_end, input->is_at_end))
        return error_hint(error_new("each line has two counts, as difffolded.pl writes for two profiles"),
                          "Give `perfspy diff` the two files that it was made from. If the first number is part of a "
                          "name, put a tab before the count.");
    struct reader reader = {.profile = profile};
    profile->has_timeline = false;
    profile_add_thread(profile, &(struct thread){0});
    struct error *error = read_lines(&reader, input);
    interner_deinit(&reader.names);
    return error;
}
