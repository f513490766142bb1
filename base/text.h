/* Small helpers for UTF-8 text, and the one way to make untrusted bytes safe to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define TEXT_MAX_CHARACTER_SIZE 4

/* A copy of `bytes` that is valid UTF-8, legal in XML and inert on a terminal. Each byte of an invalid sequence or a
 * control character is spelled \xNN, so different names stay different. The caller frees it. */
char *text_printable(const char *bytes);

/* Writes a code point as UTF-8, with no NUL, and returns its end. A surrogate or a number beyond Unicode is U+FFFD. */
char *text_put_character(char *place, uint32_t character);

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* `prefixes` ends with NULL. */
static inline bool text_starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}
