/* A window on a source, which can turn text in any usual encoding into UTF-8 lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "render/import/source.h"
#include "render/import/span.h"

/* The longest line or single JSON value, and so the most that a streaming reader holds at once. */
#define INPUT_MAX_LINE_MB 16

enum encoding {
    ENCODING_BYTES,
    ENCODING_UTF16_LE,
    ENCODING_UTF16_BE
};

struct input {
    struct span unread; /* Readers advance its start. It moves with each call below. */
    bool is_at_end;     /* Nothing follows `unread`. */
    size_t line_number; /* Of the line that was read last. */

    struct source *source;
    char *buffer;
    size_t capacity;
    char line_end;
    enum encoding encoding;
    char *undecoded; /* UTF-16 that has been read and is not yet in the buffer. */
    size_t undecoded_size;
};

/* Reads enough to tell the format. The caller closes it even if this fails. */
MUST_CHECK struct error *input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Makes `unread` longer, unless the input is at its end. */
MUST_CHECK struct error *input_read_more(struct input *input);

/* Makes `unread` all the rest, or fails if that is over the limit. */
MUST_CHECK struct error *input_read_all(struct input *input, size_t limit_mb);

/* Finds the encoding and the kind of line end, and drops a byte order mark. Call it before anything is consumed. */
void input_begin_text(struct input *input);

/* The next line, without white space at its end. Its start is NULL at the end of the input. */
MUST_CHECK struct error *input_read_line(struct input *input, struct span *line);
