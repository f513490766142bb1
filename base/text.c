#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static bool is_printable(uint32_t code_point)
{
    bool is_control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
    bool is_surrogate = code_point >= 0xd800 && code_point < 0xe000;
    return !is_control && !is_surrogate && code_point != 0xfffe && code_point != 0xffff && code_point <= 0x10ffff;
}

/* The length of the printable character at `bytes`, or 0. */
static size_t printable_length(const unsigned char *bytes)
{
    static const uint32_t smallest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t code_point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code_point = code_point << 6 | (bytes[i] & 0x3f);
    }
    return code_point >= smallest_of_length[length] && is_printable(code_point) ? length : 0;
}

char *text_printable(const char *bytes)
{
    char *text = must_alloc(strlen(bytes) * 4 + 1), *end = text;
    for (const unsigned char *next = (const unsigned char *)bytes; *next;) {
        size_t length = printable_length(next);
        if (length)
            end = mempcpy(end, next, length);
        else
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", *next);
        next += length ? length : 1;
    }
    *end = '\0';
    return text;
}
