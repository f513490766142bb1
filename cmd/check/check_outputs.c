#include "cmd/check/check_outputs.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "cmd/check/check_writers.h"
#include "cmd/cli/messages.h"
#include "render/flamegraph/diff_flamegraph.h"
#include "render/snapshot/snapshot_reader.h"

#define FORMATS_HINT \
    "The formats of a check are text (.txt), json (.json), markdown (.md), junit (.xml) and flamegraph (.svg). " \
    "The ending picks one, and -f overrides it."

struct check_format {
    const char *name, *ending;
    void (*write)(const struct check_result *result, FILE *stream); /* NULL for the flamegraph. */
};

static const struct check_format formats[] = {
    {"text", ".txt", check_write_text},
    {"json", ".json", check_write_json},
    {"markdown", ".md", check_write_markdown},
    {"junit", ".xml", check_write_junit},
    {"flamegraph", ".svg", NULL},
};

static const struct check_format *const text_format = &formats[0], *const json_format = &formats[1];

struct job {
    const struct check_output *output;
    const struct check_result *result;
    const struct settings *settings;
};

static const struct check_format *format_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static const struct check_format *format_of_file(const struct output_file *file)
{
    const char *ending = strrchr(output_file_path(file), '.');
    for (size_t i = 0; ending && i < COUNT_OF(formats); i++)
        if (strcasecmp(ending, formats[i].ending) == 0)
            return &formats[i];
    return output_file_is_direct(file) ? text_format : NULL;
}

static bool would_replace(const struct output_file *file, const char *input_path)
{
    struct stat input, output;
    if (output_file_is_direct(file) || strcmp(input_path, "-") == 0)
        return false;
    if (stat(input_path, &input) == 0)
        return stat(output_file_path(file), &output) == 0 && input.st_dev == output.st_dev &&
               input.st_ino == output.st_ino;
    /* --update may be about to make it. */
    struct output_file *future = NULL;
    struct error *error = output_file_open(input_path, &future);
    bool collides = !error && output_file_collides(file, future);
    if (!error)
        output_file_close(future);
    error_free(error);
    return collides;
}

static struct error *check_spares(const struct output_file *file, const char *input_path)
{
    if (!input_path || !would_replace(file, input_path))
        return NULL;
    return error_hint(error_usage("-o %s would replace the snapshot %s", output_file_path(file), input_path),
                      "-o is for the result of the check. To accept a new baseline, use --update.");
}

static struct error *add_output(struct check_outputs *outputs, const char *path, const struct settings *settings)
{
    struct output_file *file;
    TRY(output_file_open(path, &file));
    const struct check_format *format = format_named(settings->output.result_format) ?: format_of_file(file);
    ARRAY_PUSH(&outputs->list, (struct check_output){file, format});
    for (size_t i = 0; i + 1 < outputs->list.count; i++) {
        const struct output_file *earlier = outputs->list.items[i].file;
        if (output_file_collides(earlier, file))
            return error_hint(error_usage("-o %s and -o %s are the same file", output_file_path(earlier), path),
                              "Give each output a path of its own.");
    }
    TRY(check_spares(file, settings->gate.baseline_path));
    ARRAY_EACH(operand, &settings->operands) {
        TRY(check_spares(file, *operand));
    }
    if (settings->json && output_file_is_stdout(file))
        return error_hint(error_usage("--json and -o %s both need stdout", path), "Write that output to a file.");
    return format ? NULL : error_hint(error_usage("the ending of %s does not tell its format", path), FORMATS_HINT);
}

struct error *check_outputs_open(struct check_outputs *outputs, const struct settings *settings)
{
    const char *name = settings->output.result_format;
    if (name && !format_named(name))
        return error_hint(error_usage("'%s' is not a format of a check", name), FORMATS_HINT);
    if (name && !settings->output.paths.count && settings->json && format_named(name) != json_format)
        return error_hint(error_usage("--json and -f %s both need stdout", name), "Add -o FILE.");
    ARRAY_EACH(path, &settings->output.paths) {
        TRY(add_output(outputs, *path, settings));
    }
    return NULL;
}

void check_outputs_deinit(struct check_outputs *outputs)
{
    ARRAY_EACH(output, &outputs->list) {
        output_file_close(output->file);
    }
    free(outputs->list.items);
}

static struct error *write_flamegraph(const struct check_result *result, const struct render_options *options,
                                      FILE *stream)
{
    if (result->before) {
        diff_flamegraph_write(&result->before->stacks, &result->after->stacks,
                              1 + result->comparison->machine_pct / 100, options, stream);
        return NULL;
    }
    const struct format *flamegraph;
    TRY(format_from_name("flamegraph", &flamegraph));
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    snapshot_as_profile(result->after, &profile);
    return render_profile(&profile, flamegraph, options, stream);
}

static struct error *write_to(FILE *stream, void *context)
{
    const struct job *job = context;
    const struct check_format *format = job->output->format;
    if (!format->write)
        return write_flamegraph(job->result, &job->settings->render, stream);
    if (format == text_format && job->settings->quiet && output_file_is_stdout(job->output->file))
        check_write_verdict(job->result, stream);
    else
        format->write(job->result, stream);
    return NULL;
}

static struct error *print_result(const struct check_result *result, const struct settings *settings)
{
    /* With no -o, -f can only be meant for stdout. */
    const struct check_format *asked =
        settings->output.paths.count ? NULL : format_named(settings->output.result_format);
    struct check_output output = {.format = settings->json ? json_format : asked ?: text_format};
    TRY(output_file_open("-", &output.file));
    struct error *error = output_file_write(output.file, write_to, &(struct job){&output, result, settings});
    output_file_close(output.file);
    return error;
}

static bool succeeded(struct error *error)
{
    if (!error)
        return true;
    message_error(error);
    return false;
}

bool check_outputs_write(const struct check_outputs *outputs, const struct check_result *result,
                         const struct settings *settings)
{
    bool is_printed = false, is_complete = true;
    ARRAY_EACH(output, &outputs->list) {
        is_printed |= output_file_is_stdout(output->file);
        is_complete &= succeeded(output_file_write(output->file, write_to, &(struct job){output, result, settings}));
    }
    return (is_printed || succeeded(print_result(result, settings))) && is_complete;
}
