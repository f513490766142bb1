#include "cmd/session/outputs.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "profile/file/database.h"

enum {
    MAX_PROGRAM_LENGTH = 64
};

struct error *outputs_add_file(struct outputs *outputs, const char *path, struct output **added)
{
    struct output_file *file;
    TRY(output_file_open(path, &file));
    ARRAY_PUSH(&outputs->list, (struct output){.file = file, .is_direct = output_file_is_direct(file)});
    *added = &outputs->list.items[outputs->list.count - 1];
    for (const struct output *earlier = outputs->list.items; earlier < *added; earlier++)
        if (output_file_collides(earlier->file, file))
            return error_hint(error_usage("-o %s and -o %s are the same file", output_file_path(earlier->file), path),
                              "Give each output a path of its own.");
    return NULL;
}

static struct error *add_output(struct outputs *outputs, const char *path, const struct format *format)
{
    struct output *added;
    TRY(outputs_add_file(outputs, path, &added));
    added->format = format ?: format_choose(RESULT_PROFILE, NULL, path, added->is_direct);
    if (!added->format)
        TRY(format_from_path(path, &added->format));
    if (added->format->is_database && !added->is_direct && profile_database_is_being_written(path))
        return error_hint(error_new("cannot write %s: it is still being recorded", path),
                          "Choose another path with -o.");
    return NULL;
}

struct error *outputs_open(struct outputs *outputs, const struct output_settings *settings, bool prints_json)
{
    ARRAY_EACH(path, &settings->paths) {
        TRY(add_output(outputs, *path, settings->format));
    }
    if (prints_json && outputs_use_stdout(outputs))
        return error_hint(error_usage("--json and -o - both need stdout"), "Write the profile to a file.");
    return NULL;
}

/* The target chose its own name, so only what is harmless in a path and in a shell is kept. */
static char *default_stem(const char *program)
{
    while (*program && !isalnum((unsigned char)*program))
        program++;
    AUTO_FREE char *name = must_strndup(*program ? program : "profile", MAX_PROGRAM_LENGTH);
    for (char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("._+-", *next))
            *next = '_';
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    return must_format("%s-%s", name, stamp);
}

struct error *outputs_add_new(struct outputs *outputs, const char *stem, const struct format *format)
{
    format = format ?: format_find(RESULT_PROFILE, "flamegraph");
    struct output_file *file;
    TRY(output_file_open_new(stem, format_ending(format), &file));
    ARRAY_PUSH(&outputs->list, (struct output){.file = file, .format = format});
    return NULL;
}

struct error *outputs_add_default(struct outputs *outputs, const char *program, const struct format *format)
{
    AUTO_FREE char *stem = default_stem(program);
    return outputs_add_new(outputs, stem, format);
}

bool outputs_need_timeline(const struct outputs *outputs)
{
    return ARRAY_ANY(output, &outputs->list, format_needs_timeline(output->format));
}

bool outputs_use_stdout(const struct outputs *outputs)
{
    return ARRAY_ANY(output, &outputs->list, output_file_is_stdout(output->file));
}

struct error *outputs_begin(struct outputs *outputs, const struct profile *profile)
{
    ARRAY_EACH(output, &outputs->list) {
        if (!output->format->is_database || output_file_is_direct(output->file))
            continue;
        TRY(output_file_start(output->file));
        struct error *error = sidecars_begin(&output->sidecars, output->file);
        if (!error)
            error = profile_writer_open(output_file_fd(output->file), output->sidecars.journal_fd, &output->writer);
        if (!error)
            error = profile_writer_save(output->writer, profile, false);
        if (error)
            return output_file_explain(error, output->file);
    }
    return NULL;
}

bool outputs_save(struct outputs *outputs, const struct profile *profile)
{
    ARRAY_EACH(output, &outputs->list) {
        if (output->writer && !output->error)
            output->error = profile_writer_save(output->writer, profile, false);
        if (output->error)
            return false;
    }
    return true;
}

void outputs_commit(struct outputs *outputs)
{
    ARRAY_EACH(output, &outputs->list) {
        output_file_commit(output->file);
        sidecars_commit(&output->sidecars);
    }
}

static void abandon(struct output *output)
{
    profile_writer_close(TAKE_POINTER(output->writer));
    error_free(TAKE_POINTER(output->error));
    output_file_abandon(output->file);
    sidecars_end(&output->sidecars);
}

void outputs_abandon(struct outputs *outputs)
{
    ARRAY_EACH(output, &outputs->list) {
        abandon(output);
    }
}

static struct error *complete(struct output *output, const struct profile *profile)
{
    struct error *error = TAKE_POINTER(output->error) ?: profile_writer_save(output->writer, profile, true);
    profile_writer_close(TAKE_POINTER(output->writer));
    error = error ? output_file_explain(error, output->file) : output_file_end(output->file);
    if (error) {
        abandon(output);
        return error;
    }
    sidecars_commit(&output->sidecars);
    sidecars_end(&output->sidecars);
    return NULL;
}

static struct error *write_output(struct output *output, struct render_job job)
{
    job.format = output->format;
    if (output->writer) {
        TRY(complete(output, job.profile));
    } else {
        TRY(output_file_write(output->file, render_job_write, &job));
        if (output->format->is_database && !output->is_direct)
            sidecars_remove_older(output->file);
    }
    output->is_written = true;
    return NULL;
}

size_t outputs_write_each(struct outputs *outputs, const struct profile *profile, const struct render_options *options)
{
    struct render_job job = {.profile = profile, .options = options};
    size_t failures = 0;
    /* Should memory run out in the writer of a timeline, the other outputs have been written by then. */
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_EACH(output, &outputs->list) {
            bool is_late = format_needs_timeline(output->format) && !output->format->is_database;
            if (is_late == pass)
                failures += message_error(write_output(output, job));
        }
    }
    return failures;
}

/* Writes to the temporary folder what could not be written elsewhere, as a recording may not be repeatable. */
static struct error *rescue(struct outputs *outputs, const struct format *format, struct render_job job,
                            const char *program)
{
    const char *folder = secure_getenv("TMPDIR");
    AUTO_FREE char *name = default_stem(program);
    AUTO_FREE char *stem = must_format("%s/perfspy-%s", folder && *folder ? folder : P_tmpdir, name);
    TRY(outputs_add_new(outputs, stem, format));
    struct output *output = &outputs->list.items[outputs->list.count - 1];
    output_file_make_private(output->file);
    TRY(write_output(output, job));
    message_print("saved the profile as %s instead", output_file_path(output->file));
    return NULL;
}

/* Whether an output was written in that format. NULL stands for any format. */
static bool has_written(const struct outputs *outputs, const struct format *format)
{
    return ARRAY_ANY(output, &outputs->list, output->is_written && (!format || output->format == format));
}

bool outputs_write(struct outputs *outputs, const struct profile *profile, const struct render_options *options,
                   const char *program)
{
    struct render_job job = {.profile = profile, .options = options};
    size_t count = outputs->list.count, failures = outputs_write_each(outputs, profile, options);
    for (size_t i = 0; i < count; i++) {
        const struct output *output = &outputs->list.items[i];
        /* A reader that closed its pipe may have had all that it wanted. */
        if (has_written(outputs, output->format) || (output->is_direct && failures < count))
            continue;
        struct error *error = rescue(outputs, output->format, job, program);
        bool is_lost = i + 1 == count && !has_written(outputs, NULL);
        if (error)
            message_error(error_context(error, is_lost ? "the profile is lost" : "cannot save it elsewhere either"));
    }
    return failures == 0;
}

void outputs_print_written(const struct outputs *outputs)
{
    ARRAY_EACH(output, &outputs->list) {
        if (output->is_written && !output_file_is_stdout(output->file))
            message_print("wrote %s", output_file_path(output->file));
    }
}

void outputs_list_written(const struct outputs *outputs, json_t *paths)
{
    ARRAY_EACH(output, &outputs->list) {
        if (output->is_written)
            json_array_append_new(paths, json_of_text(output_file_path(output->file)));
    }
}

void outputs_deinit(struct outputs *outputs)
{
    outputs_abandon(outputs);
    ARRAY_FREE(output, &outputs->list, output_file_close(output->file));
}

#define SETTINGS struct output_settings
const struct option_spec output_options[] = {
    {.heading = "Output"},
    {OUTPUT_OPTION(".svg, .html, .perfspy, .json, .folded, .pftrace, .pb.gz or -; repeatable", paths)},
    {"format", 'f', "flamegraph, folded, pprof and so on, whatever the ending", VALUE("NAME", store_format, format)},
    {0},
};
