#include "render/markdown.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void markdown_write_text(FILE *stream, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    for (const char *at = text; *at; at++) {
        /* Not every dialect lets a backslash escape these. */
        bool needs_entity = strchr("<>&|~$", *at);
        if (strchr("\\`*_[]#", *at))
            fputc('\\', stream);
        fprintf(stream, needs_entity ? "&#%d;" : "%c", *at);
    }
}
