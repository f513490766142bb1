/* Takes apart text that has no NUL after it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A run of bytes that someone else owns. */
struct span {
    const char *start, *end;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

static inline size_t span_size(struct span span)
{
    return (size_t)(span.end - span.start);
}

static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n' || byte == '\f';
}

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline struct span span_trim_start(struct span span)
{
    while (span.start < span.end && is_blank(*span.start))
        span.start++;
    return span;
}

static inline struct span span_trim_end(struct span span)
{
    while (span.start < span.end && is_blank(span.end[-1]))
        span.end--;
    return span;
}

static inline struct span span_trim(struct span span)
{
    return span_trim_start(span_trim_end(span));
}

static inline bool span_has(struct span span, char byte)
{
    return span.start < span.end && memchr(span.start, byte, span_size(span));
}

static inline bool span_starts_with(struct span span, const char *text)
{
    return span_size(span) >= strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

static inline bool span_ends_with(struct span span, const char *text)
{
    return span_size(span) >= strlen(text) && memcmp(span.end - strlen(text), text, strlen(text)) == 0;
}

static inline bool span_is(struct span span, const char *text)
{
    return span_size(span) == strlen(text) && span_starts_with(span, text);
}

/* Whether it has at least one byte, and none but these. */
static inline bool span_is_made_of(struct span span, const char *bytes)
{
    for (const char *next = span.start; next < span.end; next++) {
        if (!*next || !strchr(bytes, *next))
            return false;
    }
    return span.start < span.end;
}

/* Digits alone, for a number of at most `limit`. */
static inline bool span_parse_number(struct span word, uint64_t limit, uint64_t *number)
{
    *number = 0;
    for (const char *next = word.start; next < word.end; next++) {
        if (!is_digit(*next) || *number > (limit - (uint64_t)(*next - '0')) / 10)
            return false;
        *number = *number * 10 + (uint64_t)(*next - '0');
    }
    return word.start < word.end;
}

/* Where `text` first is, or NULL. */
static inline const char *span_find(struct span span, const char *text)
{
    return span.start < span.end ? memmem(span.start, span_size(span), text, strlen(text)) : NULL;
}

/* Removes all up to the first `separator`, or else all, from `rest`, and returns what came before the separator. */
static inline struct span span_take_until(struct span *rest, const char *separator)
{
    const char *end = span_find(*rest, separator);
    struct span taken = {rest->start, end ?: rest->end};
    rest->start = end ? end + strlen(separator) : rest->end;
    return taken;
}

/* These remove a word from `rest` and return it. It is empty if there is none. */
static inline struct span span_take_first_word(struct span *rest)
{
    *rest = span_trim_start(*rest);
    const char *start = rest->start;
    while (rest->start < rest->end && !is_blank(*rest->start))
        rest->start++;
    return (struct span){start, rest->start};
}

static inline struct span span_take_last_word(struct span *rest)
{
    *rest = span_trim_end(*rest);
    const char *end = rest->end;
    while (rest->start < rest->end && !is_blank(rest->end[-1]))
        rest->end--;
    return (struct span){rest->end, end};
}

/* Removes a line from `rest`, which is not empty, and returns it without the white space at its end. */
static inline struct span span_take_line(struct span *rest, char line_end)
{
    const char *end = memchr(rest->start, line_end, span_size(*rest));
    struct span line = {rest->start, end ?: rest->end};
    rest->start = end ? end + 1 : rest->end;
    return span_trim_end(line);
}
