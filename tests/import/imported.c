#include "imported.h"

#include "base/memory.h"
#include "render/import/import.h"
#include "render/render.h"
#include "support/scratch.h"

const char *render_bytes(const struct profile *profile, const char *format_name, size_t *size)
{
    const struct format *format;
    cr_assert_null(format_from_name(format_name, &format));
    char *bytes;
    FILE *stream = open_memstream(&bytes, size);
    struct error *error = render_profile(profile, format, &(struct render_options){0}, stream);
    cr_assert_null(error, "%s", error->message);
    fclose(stream);
    return scratch_own(bytes);
}

struct imported try_file(const char *path)
{
    CLEANUP(profile_deinit) struct profile profile;
    struct error *error = import_profile(path, true, &profile);
    if (error) {
        const char *message = scratch_format("%s", error->message);
        error_free(error);
        return (struct imported){.error = message};
    }
    size_t size;
    struct imported imported = {
        .folded = render_bytes(&profile, "folded", &size),
        .notes = "",
        .unit = scratch_format("%s", profile_string(&profile, profile.unit)),
        .total = profile_total_weight(&profile),
        .ns_per_weight = profile.ns_per_weight,
        .rate_hz = profile.rate_hz,
        .thread_count = profile.threads.count,
    };
    ARRAY_EACH(note, &profile.notes) {
        imported.notes = scratch_format("%s%s\n", imported.notes, profile_string(&profile, *note));
    }
    if (profile.samples.count) {
        imported.first_thread = profile.threads.items[profile.samples.items[0].thread];
        imported.first_ns = profile.samples.items[0].ts_ns;
    }
    return imported;
}

const char *write_bytes(const void *bytes, size_t size)
{
    const char *path = scratch_path("input");
    remove(path); /* Some file systems flush a file that is truncated and written again. */
    FILE *file = fopen(path, "we");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

struct imported try_bytes(const void *bytes, size_t size)
{
    return try_file(write_bytes(bytes, size));
}

struct imported read_file(const char *path)
{
    struct imported imported = try_file(path);
    cr_assert_null(imported.error, "%s", imported.error);
    return imported;
}

struct imported read_text(const char *text)
{
    return read_file(write_bytes(text, strlen(text)));
}

void assert_has(const char *text, const char *part)
{
    cr_assert(text && strstr(text, part), "no '%s' in: %s", part, text ?: "(nothing)");
}

void assert_refused(const char *text, const char *cause)
{
    assert_has(try_bytes(text, strlen(text)).error, cause);
}
