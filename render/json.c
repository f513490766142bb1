#include "render/json.h"

#include <jansson.h>

#include "base/memory.h"
#include "base/text.h"

char *json_quote(const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    json_t *string = json_string(text);
    size_t size = json_dumpb(string, NULL, 0, JSON_ENCODE_ANY);
    char *quoted = must_zalloc(size + 1);
    json_dumpb(string, quoted, size, JSON_ENCODE_ANY);
    json_decref(string);
    return quoted;
}

void json_write_quoted(FILE *stream, const char *bytes)
{
    AUTO_FREE char *quoted = json_quote(bytes);
    fputs(quoted, stream);
}
