#include "cmd/top/text.h"

#include <langinfo.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/text.h"

struct glyph {
    char bytes[sizeof "\\U00000000"];
    size_t width;
};

/* Direction marks and overrides, line separators, and the joiners about whose widths terminals disagree. */
static bool is_layout_control(uint32_t code_point)
{
    return code_point == 0x61c || (code_point >= 0x200b && code_point <= 0x200f) ||
           (code_point >= 0x2028 && code_point <= 0x202e) || (code_point >= 0x2060 && code_point <= 0x206f) ||
           code_point == 0xfeff;
}

/* The text is valid UTF-8, whatever the locale. */
static struct glyph take_glyph(const char **text)
{
    ucs4_t code_point;
    size_t length = (size_t)u8_strmbtouc(&code_point, (const uint8_t *)*text);
    struct glyph glyph = {.width = 1};
    memcpy(glyph.bytes, *text, length);
    *text += length;
    if (length == 1)
        return glyph;
    int width = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? wcwidth((wchar_t)code_point) : -1;
    if (width < 0 || is_layout_control(code_point))
        width = snprintf(glyph.bytes, sizeof glyph.bytes, code_point > 0xffff ? "\\U%08x" : "\\u%04x", code_point);
    glyph.width = (size_t)width;
    return glyph;
}

size_t shown_width(const char *bytes)
{
    AUTO_FREE char *printable = text_printable(bytes);
    size_t width = 0;
    for (const char *next = printable; *next;)
        width += take_glyph(&next).width;
    return width;
}

char *shown_text(const char *bytes, size_t max_width)
{
    AUTO_FREE char *printable = text_printable(bytes);
    bool is_cut = max_width && shown_width(printable) > max_width;
    char *text = must_alloc(strlen(printable) * 3 + sizeof "~"), *end = text;
    size_t room = max_width - is_cut;
    for (const char *next = printable; *next;) {
        struct glyph glyph = take_glyph(&next);
        if (glyph.width > room)
            break;
        room -= glyph.width;
        end = stpcpy(end, glyph.bytes);
    }
    stpcpy(end, is_cut ? "~" : "");
    return text;
}

char *shown_padded(const char *bytes, size_t width)
{
    AUTO_FREE char *text = shown_text(bytes, width);
    return must_format("%s%*s", text, (int)(width - shown_width(text)), "");
}
