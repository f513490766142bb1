#include "render/xml.h"

#include <stdint.h>
#include <unistr.h>

#include "base/memory.h"
#include "base/text.h"

static const char *const entities[UINT8_MAX + 1] = {['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"};

void xml_write_shortened(FILE *stream, const char *bytes, size_t max_characters)
{
    AUTO_FREE char *text = text_printable(bytes);
    const char *unwritten = text, *next = text;
    for (size_t characters = 0; *next && characters < max_characters; characters++) {
        const char *entity = entities[(uint8_t)*next];
        if (entity) {
            fwrite(unwritten, 1, (size_t)(next - unwritten), stream);
            fputs(entity, stream);
            unwritten = next + 1;
        }
        next += u8_strmblen((const uint8_t *)next);
    }
    fwrite(unwritten, 1, (size_t)(next - unwritten), stream);
    if (*next)
        fputs("…", stream);
}

void xml_write_text(FILE *stream, const char *bytes)
{
    xml_write_shortened(stream, bytes, SIZE_MAX);
}

void xml_write_attribute(FILE *stream, const char *name, const char *value)
{
    if (!*value)
        return;
    fprintf(stream, " %s=\"", name);
    xml_write_text(stream, value);
    fputc('"', stream);
}
