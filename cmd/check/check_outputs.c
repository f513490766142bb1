#include "cmd/check/check_outputs.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"

static struct error *list_formats(struct error *error)
{
    AUTO_FREE char *known = format_list(RESULT_CHECK, "and");
    return error_hint(error, "The formats of a check are %s. The ending picks one, and -f overrides it.", known);
}

static bool would_replace(const struct output_file *file, const char *input_path)
{
    struct stat input, output;
    if (output_file_is_direct(file) || strcmp(input_path, "-") == 0)
        return false;
    if (stat(input_path, &input) == 0)
        return stat(output_file_path(file), &output) == 0 && file_is_same_inode(&input, &output);
    /* The baseline does not exist yet, but --update may be about to create it. */
    struct output_file *future = NULL;
    struct error *error = output_file_open(input_path, &future);
    bool collides = !error && output_file_collides(file, future);
    output_file_close(future);
    error_free(error);
    return collides;
}

static struct error *check_not_replaced(const struct output_file *file, const char *input_path)
{
    if (!input_path || !would_replace(file, input_path))
        return NULL;
    return error_hint(error_usage("-o %s would replace the snapshot %s", output_file_path(file), input_path),
                      "-o is for the result of the check. To accept a new baseline, use --update.");
}

static struct error *add_output(struct check_outputs *outputs, const char *path)
{
    struct output *added;
    TRY(outputs_add_file(&outputs->files, path, &added));
    TRY(check_not_replaced(added->file, outputs->baseline_path));
    ARRAY_EACH(operand, &outputs->operands) {
        TRY(check_not_replaced(added->file, *operand));
    }
    if (outputs->json && output_file_is_stdout(added->file))
        return error_hint(error_usage("--json and -o %s both need stdout", path), "Write that output to a file.");
    added->format = format_choose(RESULT_CHECK, outputs->format_name, path, added->is_direct);
    return added->format ? NULL : list_formats(error_usage("the ending of %s does not tell its format", path));
}

struct error *check_outputs_open(struct check_outputs *outputs)
{
    const char *name = outputs->format_name;
    if (name && !format_find(RESULT_CHECK, name))
        return list_formats(error_usage("'%s' is not a format of a check", name));
    if (name && !outputs->paths.count && outputs->json && strcmp(name, "json") != 0)
        return error_hint(error_usage("--json and -f %s both need stdout", name), "Add -o FILE.");
    ARRAY_EACH(path, &outputs->paths) {
        TRY(add_output(outputs, *path));
    }
    return NULL;
}

struct job {
    check_writer *write;
    const struct check_result *result;
};

static struct error *run_job(FILE *stream, void *context)
{
    const struct job *job = context;
    job->write(job->result, stream);
    return NULL;
}

static struct error *write_output(struct output output, const struct check_result *result, bool is_quiet)
{
    struct job job = {output.format->write_check, result};
    if (job.write == check_write_text && is_quiet && output_file_is_stdout(output.file))
        job.write = check_write_verdict;
    return output_file_write(output.file, run_job, &job);
}

static struct error *print_result(const struct check_outputs *outputs, const struct check_result *result)
{
    /* With no -o, -f can only be meant for stdout. */
    const char *asked = outputs->paths.count ? NULL : outputs->format_name;
    struct output output = {.format = format_find(RESULT_CHECK, outputs->json ? "json" : asked ?: "text")};
    TRY(output_file_open("-", &output.file));
    struct error *error = write_output(output, result, outputs->quiet);
    output_file_close(output.file);
    return error;
}

bool check_outputs_write(const struct check_outputs *outputs, const struct check_result *result)
{
    bool has_failed = false;
    ARRAY_EACH(output, &outputs->files.list) {
        has_failed |= message_error(write_output(*output, result, outputs->quiet));
    }
    if (!outputs_use_stdout(&outputs->files))
        has_failed |= message_error(print_result(outputs, result));
    return !has_failed;
}
