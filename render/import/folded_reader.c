/* Folded stacks: "root;caller;leaf COUNT". */
#include "base/memory.h"
#include "render/import/readers.h"

enum {
    MAX_COUNT_LENGTH = 63,
    MAX_EXACT_DIGITS = 15
};

struct reader {
    struct profile *profile;
    struct interner names; /* As the input spells them. Each makes one new frame, so these ids are the frames' ids. */
    struct bad_lines bad;
    bool has_good_line;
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

/* Stacks are numbered as they come, so the one after `caller` is its first callee, if it has ever been followed by a
 * new one. Most calls are such, and are then found without hashing either the name or the call. */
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

static struct error *add_stack(struct reader *reader, struct span rest, double count)
{
    uint32_t stack = STACK_EMPTY;
    size_t depth = 0;
    for (; rest.start < rest.end && depth <= IMPORT_MAX_DEPTH; depth++) {
        if (take_first_callee(reader, stack, &rest))
            stack++;
        else
            stack = profile_add_stack(reader->profile, stack, take_frame(reader, &rest));
    }
    profile_add_sample(reader->profile, &(struct sample){.weight = count, .stack = stack});
    return import_check_limits(reader->profile, depth);
}

static struct error *read_lines(struct reader *reader, struct input *input)
{
    for (;;) {
        struct span line, stack;
        TRY(input_read_line(input, &line));
        if (!line.start)
            return bad_lines_finish(&reader->bad, reader->profile, reader->has_good_line);
        if (line_is_empty(line))
            continue;
        double count;
        const char *fault = parse_line(line, &stack, &count);
        if (fault) {
            bad_lines_add(&reader->bad, reader->profile, input->line_number, fault);
            continue;
        }
        reader->has_good_line = true;
        struct error *error = count > 0 ? add_stack(reader, stack, count) : NULL;
        if (error)
            return error_context(error, "line %zu", input->line_number);
    }
}

struct error *folded_read(struct input *input, struct profile *profile)
{
    struct reader reader = {.profile = profile};
    profile->has_timeline = false;
    profile_add_thread(profile, &(struct thread){0});
    struct error *error = read_lines(&reader, input);
    interner_deinit(&reader.names);
    return error;
}
