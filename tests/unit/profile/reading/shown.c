#include "shown.h"

#include "render/render.h"
#include "support/scratch.h"

const char *folded_text(const struct profile *profile, bool by_thread)
{
    const struct format *format;
    cr_assert_null(format_from_name("folded", &format));
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    cr_assert_null(render_profile(profile, format, &(struct render_options){.view.by_thread = by_thread}, stream));
    fclose(stream);
    return scratch_own(text);
}

void assert_refused(struct error *error, const char *part)
{
    const char *text = error ? scratch_format("%s\n%s", error->message, error->hint ?: "") : "no error";
    error_free(error);
    cr_assert(strstr(text, part), "no \"%s\" in: %s", part, text);
}

void assert_noted(const struct profile *profile, const char *part)
{
    ARRAY_EACH(note, &profile->notes) {
        if (strstr(profile_string(profile, *note), part))
            return;
    }
    cr_assert_fail("no note has \"%s\"", part);
}
