/* Reads a file or stdin piece by piece, as bytes or as lines of UTF-8. A gzipped one is unzipped on the way. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "render/import/span.h"

/* The longest line or single JSON value, and so the most that a streaming reader holds at once. */
#define INPUT_MAX_LINE_MB 16

struct input {
    struct span unread; /* Readers advance its start. Each call below may move the bytes that it points to. */
    bool is_at_end;     /* Nothing follows `unread`. */
    bool is_plain_file; /* Opening the path again gives the same bytes: it is no pipe, and is not gzipped. */
    size_t line_number; /* Of the line that was read last. */
    char line_end;

    FILE *file;
    struct unzipper *unzipper; /* NULL unless it is gzipped. */
    char *buffer;
    size_t capacity;
    bool starts_with_nuls; /* It was taken for text, and has NUL bytes near its start. */
};

/* Reads enough to tell the format. "-" is stdin. The caller closes the input even if this fails. */
MUST_CHECK struct error *input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Makes `unread` longer, unless the input is at its end. */
MUST_CHECK struct error *input_read_more(struct input *input);

/* Makes `unread` all the rest, or fails if that is over the limit. */
MUST_CHECK struct error *input_read_all(struct input *input, size_t limit_mb);

/* Drops a byte order mark, converts UTF-16 that has one, and sets `line_end`. Call it before anything is consumed. */
MUST_CHECK struct error *input_begin_text(struct input *input);

/* The next line, without white space at its end. Its start is NULL at the end of the input. */
MUST_CHECK struct error *input_read_line(struct input *input, struct span *line);

/* Takes the result of parsing the text. If that is an error and the text has NUL bytes, returns one that says so. */
MUST_CHECK struct error *input_explain(const struct input *input, struct error *error);
