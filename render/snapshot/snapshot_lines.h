/* The lines of a snapshot file, and the values in them. Each error names the line that was read last. */
#pragma once

#include "render/import/input.h"

/* Puts the line's number before the message, and says how to get a good file. */
RETURNS_ERROR struct error *snapshot_line_error(const struct input *input, const char *format, ...) PRINTF_LIKE(2);

/* The next line that is not blank or a comment. Its start is NULL at the end. A merge conflict is an error. */
MUST_CHECK struct error *snapshot_line_read(struct input *input, struct span *line);

/* The same, for a line that must come before the file's last. */
MUST_CHECK struct error *snapshot_line_require(struct input *input, struct span *line);

/* These read the line "KEY: VALUE". The caller frees `text`. `choices` ends in NULL. */
MUST_CHECK struct error *snapshot_line_read_text(struct input *input, const char *key, char **text);
MUST_CHECK struct error *snapshot_line_read_choice(struct input *input, const char *key, const char *const *choices,
                                                   unsigned *choice);
MUST_CHECK struct error *snapshot_line_read_count(struct input *input, const char *key, uint64_t min, uint64_t max,
                                                  uint64_t *count);

/* Takes apart "NAME: MS...", which must have `count` times. The caller frees `name`, even if this fails. */
MUST_CHECK struct error *snapshot_line_parse_times(const struct input *input, struct span line, size_t count,
                                                   char **name, double *ms);
