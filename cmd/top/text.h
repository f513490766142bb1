/* Measures and cuts untrusted text for columns, in the character set of the current locale. */
#pragma once

#include <stddef.h>

/* As text_printable(), and it also spells as \uNNNN what would reorder or hide text, or what the locale cannot show.
 * If the result is wider than `max_width` columns, it is cut and ends in a tilde. The caller frees it. */
char *shown_text(const char *bytes, size_t max_width);

/* The same, with spaces after it up to that width. */
char *shown_padded(const char *bytes, size_t width);

size_t shown_width(const char *bytes);
