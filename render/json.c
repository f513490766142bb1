#include "render/json.h"

#include <jansson.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

char *json_quote(const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    json_t *string = json_string(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    json_decref(string);
    return quoted;
}

void json_write_quoted(FILE *stream, const char *bytes)
{
    /* A trace may have millions of arguments, nearly all of which need no escape. */
    const char *end = bytes;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        AUTO_FREE char *quoted = json_quote(bytes);
        fputs(quoted, stream);
        return;
    }
    putc_unlocked('"', stream);
    fwrite_unlocked(bytes, 1, (size_t)(end - bytes), stream);
    putc_unlocked('"', stream);
}

void json_write_real(FILE *stream, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    fprintf(stream, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}
