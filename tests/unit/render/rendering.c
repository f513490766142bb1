#include "rendering.h"

#include <criterion/criterion.h>
#include <string.h>

const char *render_file(const struct profile *profile, const char *name, struct render_options options)
{
    const char *path = scratch_path(name);
    const struct format *format = NULL;
    cr_assert_null(format_from_path(path, &format));
    FILE *stream = fopen(path, "we");
    cr_assert_not_null(stream);
    cr_assert_null(render_profile(profile, format, &options, stream));
    cr_assert_eq(fclose(stream), 0);
    return path;
}

const char *render_text(const struct profile *profile, const char *name, struct render_options options)
{
    return scratch_read(render_file(profile, name, options));
}

const char *render_refusal(const struct profile *profile, const char *name, struct render_options options)
{
    const struct format *format = NULL;
    cr_assert_null(format_from_name(name, &format));
    FILE *stream = fopen(scratch_path("refused"), "we");
    cr_assert_not_null(stream);
    struct error *error = render_profile(profile, format, &options, stream);
    cr_assert(error && ftell(stream) == 0);
    fclose(stream);
    const char *message = scratch_format("%s", error->message);
    error_free(error);
    return message;
}

void assert_contains(const char *text, const char *part)
{
    cr_assert_not_null(strstr(text, part), "expected\n%s\nin\n%s", part, text);
}

void hostile_init(struct profile *profile)
{
    sketch_init(profile);
    uint32_t name = profile_add_string(profile, HOSTILE_NAME);
    profile->command = profile->backend = profile->unit = name;
    profile->threads.items[0].name = profile->threads.items[0].process_name = name;
    profile_add_note(profile, "%s", HOSTILE_NAME);
    uint32_t frame = profile_add_frame(profile, &(struct frame){.name = name, .module = name, .file = name});
    profile_add_sample(profile, &(struct sample){.weight = 1, .stack = profile_add_stack(profile, STACK_EMPTY, frame)});
    sketch_hold(profile, 0, 5, "", (struct hold){.lock = sketch_lock(profile, HOSTILE_NAME), .successor = 1});
    profile->holds.items[0].stack = profile->samples.items[0].stack;
}
