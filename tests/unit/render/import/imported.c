#include "imported.h"

#include <inttypes.h>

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
        .places = "",
        .unit = scratch_format("%s", profile_string(&profile, profile.unit)),
        .total = profile_total_weight(&profile),
        .ns_per_weight = profile.ns_per_weight,
        .rate_hz = profile.rate_hz,
        .thread_count = profile.threads.count,
    };
    ARRAY_EACH(note, &profile.notes) {
        imported.notes = scratch_format("%s%s\n", imported.notes, profile_string(&profile, *note));
    }
    for (uint32_t id = 0; id < interner_count(&profile.frames) && id < 100; id++) {
        const struct frame *frame = profile_frame(&profile, id);
        imported.places =
            scratch_format("%s%.100s %.100s %.100s:%u\n", imported.places, profile_string(&profile, frame->name),
                           profile_string(&profile, frame->module), profile_string(&profile, frame->file), frame->line);
    }
    if (profile.samples.count) {
        imported.first_thread = profile.threads.items[profile.samples.items[0].thread];
        imported.first_ns = profile.samples.items[0].ts_ns;
    }
    return imported;
}

static const char *with_label(const struct profile *profile, const char *text, const struct event_label *label)
{
    text = scratch_format("%s %s/%s", text, profile_string(profile, label->name),
                          profile_string(profile, label->category));
    for (uint32_t i = 0; i < label->argument_count; i++) {
        const struct argument *argument = &profile->arguments.items[label->first_argument + i];
        const char *key = profile_string(profile, argument->key);
        if (argument->kind == ARGUMENT_TEXT)
            text = scratch_format("%s %s='%s'", text, key, profile_string(profile, argument->text));
        else if (argument->kind == ARGUMENT_INTEGER)
            text = scratch_format("%s %s=%" PRId64, text, key, argument->integer);
        else
            text = scratch_format("%s %s~%.17g", text, key, argument->real);
    }
    return text;
}

static const char *place_text(const struct profile *profile, const char *kind, uint32_t index, uint64_t ts_ns)
{
    const struct thread *thread = &profile->threads.items[index];
    return scratch_format("%s %d/%d%s%s %" PRIu64, kind, thread->pid, thread->tid, thread->name ? ":" : "",
                          profile_string(profile, thread->name), ts_ns);
}

static int compare_texts(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

const char *events_text(const struct profile *profile)
{
    ARRAY(const char *) lines = {0};
    ARRAY_EACH(span, &profile->spans) {
        const char *text = scratch_format(
            "%s+%" PRIu64 "%s%s%s",
            place_text(profile, span->is_instant ? "instant" : "span", span->thread, span->ts_ns), span->duration_ns,
            span->is_open ? " open" : "", span->task ? scratch_format(" task %u", (unsigned)span->task) : "",
            span->has_memory ? scratch_format(" grew %" PRId64, span->memory_bytes) : "");
        ARRAY_PUSH(&lines, with_label(profile, text, &span->label));
    }
    ARRAY_EACH(point, &profile->flows) {
        const char *text = scratch_format("%s %c %" PRIu64, place_text(profile, "flow", point->thread, point->ts_ns),
                                          "stf"[point->phase], point -> id);
        ARRAY_PUSH(&lines, with_label(profile, text, &point->label));
    }
    ARRAY_EACH(value, &profile->counters) {
        const char *text = scratch_format("counter %d %" PRIu64 " %.17g", value->pid, value->ts_ns, value->value);
        ARRAY_PUSH(&lines, with_label(profile, text, &value->label));
    }
    ARRAY_SORT(&lines, compare_texts);
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    ARRAY_EACH(line, &lines) {
        fprintf(stream, "%s\n", *line);
    }
    fclose(stream);
    free(lines.items);
    return scratch_own(text);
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
