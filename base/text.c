#include "base/text.h"

#include <stdio.h>
#include <unistr.h>

#include "base/memory.h"

/* The size of the character that starts `bytes`; or 0 if it is invalid, a control character or illegal in XML. */
static size_t printable_length(const uint8_t *bytes)
{
    ucs4_t character = *bytes;
    int length = character < 0x80 ? 1 : u8_strmbtouc(&character, bytes);
    bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    return length < 0 || is_control || character == 0xfffe || character == 0xffff ? 0 : (size_t)length;
}

char *text_printable(const char *bytes)
{
    char *text = must_alloc(strlen(bytes) * 4 + 1), *end = text;
    for (const uint8_t *next = (const uint8_t *)bytes; *next;) {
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

char *text_put_character(char *place, uint32_t character)
{
    int length = u8_uctomb((uint8_t *)place, character, TEXT_MAX_CHARACTER_SIZE);
    return length > 0 ? place + length : mempcpy(place, "\uFFFD", strlen("\uFFFD"));
}
