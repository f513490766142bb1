/* perfspy diff: what changed between two profiles. */
#include <string.h>

#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/inputs.h"
#include "cmd/session/outputs.h"
#include "render/report/diff_report.h"

struct diff_settings {
    struct input_settings inputs;
    struct render_options render;
    struct message_settings messages;
    text_list paths;
    const char *format_name; /* NULL to go by each path's ending. */
    size_t limit;            /* Rows in a table; 0 if it was not given. */
    bool normalizes;
};

struct diff_job {
    const struct format *format;
    const struct diff_report *report;
};

/* `name` is NULL to go by the file's ending. */
static struct error *add_output(struct outputs *outputs, const char *path, const char *name,
                                const struct diff_settings *settings)
{
    struct output_file *file;
    TRY(inputs_check_output(&settings->inputs, path));
    TRY(output_file_open(path, &file));
    const struct format *format = format_choose(RESULT_DIFF, name, path, output_file_is_direct(file));
    ARRAY_PUSH(&outputs->list, (struct output){.file = file, .format = format});
    for (const struct output *other = outputs->list.items; other->file != file; other++) {
        if (!output_file_collides(other->file, file))
            continue;
        if (settings->messages.json && other == outputs->list.items)
            return error_hint(error_usage("--json and -o %s both need stdout", path), "Leave out one of them.");
        return error_usage("-o %s and -o %s would write one file", output_file_path(other->file), path);
    }
    if (format)
        return NULL;
    AUTO_FREE char *known = format_list(RESULT_DIFF, "or");
    return error_hint(name ? error_usage("--format: a diff has no format called '%s'", name)
                           : error_usage("cannot tell a diff's format from the name %s", path),
                      "A diff is written as %s.", known);
}

static struct error *open_outputs(struct outputs *outputs, const struct diff_settings *settings)
{
    const char *format = settings->format_name;
    if (!settings->paths.count && settings->messages.json && format && strcmp(format, "json") != 0)
        return error_hint(error_usage("--json and --format %s both need stdout", format), "Name a file with -o.");
    if (settings->messages.json || !settings->paths.count)
        TRY(add_output(outputs, "-", settings->messages.json ? "json" : format, settings));
    ARRAY_EACH(path, &settings->paths) {
        TRY(add_output(outputs, *path, format, settings));
    }
    return NULL;
}

static struct error *write_output(FILE *stream, void *context)
{
    const struct diff_job *job = context;
    return job->format->write_diff(job->report, stream);
}

/* Returns whether all were written. */
static bool write_outputs(struct outputs *outputs, const struct diff_report *report, bool is_quiet)
{
    bool is_complete = true, has_shown_notes = false;
    ARRAY_EACH(output, &outputs->list) {
        if (message_error(output_file_write(output->file, write_output, &(struct diff_job){output->format, report})))
            is_complete = false;
        else if (output_file_is_stdout(output->file))
            has_shown_notes |= output->format->write_diff == diff_write_text;
        else if (!is_quiet)
            message_print("wrote %s", output_file_path(output->file));
    }
    if (!has_shown_notes)
        message_notes(&report->diff->sums[SIDE_NEW]);
    return is_complete;
}

static struct error *read_side(const struct diff_settings *settings, enum side side, struct profile *profile)
{
    struct input_settings one = settings->inputs;
    one.paths = (text_list){.items = &one.paths.items[side], .count = 1};
    return inputs_read(&one, &settings->render, false, profile);
}

static struct error *run_diff(struct invocation *call)
{
    struct diff_settings *settings = call->settings;
    settings->inputs.paths = call->operands;
    if (call->operands.count != SIDE_COUNT)
        return error_hint(error_usage("diff needs two profiles, the old one and then the new one"),
                          "For example: perfspy diff before.perfspy after.perfspy. One of them may be - for stdin.");
    TRY(inputs_check_usage(&settings->inputs));
    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    TRY(open_outputs(&outputs, settings));

    CLEANUP(profile_deinit) struct profile before;
    TRY(read_side(settings, SIDE_OLD, &before));
    CLEANUP(profile_deinit) struct profile after;
    TRY(read_side(settings, SIDE_NEW, &after));

    CLEANUP(diff_deinit) struct diff diff;
    struct diff_report report = {.diff = &diff, .limit = settings->limit, .options = &settings->render};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        report.names[side] = strcmp(call->operands.items[side], "-") == 0 ? "stdin" : call->operands.items[side];
    struct error *error = diff_init(&diff, &before, &after, settings->normalizes);
    if (error)
        return error_context(error, "cannot compare %s with %s", report.names[SIDE_OLD], report.names[SIDE_NEW]);
    AUTO_FREE char *subject = must_format("%s → %s", report.names[SIDE_OLD], report.names[SIDE_NEW]);
    diff.sums[SIDE_NEW].command = profile_add_string(&diff.sums[SIDE_NEW], subject);
    if (!write_outputs(&outputs, &report, settings->messages.quiet))
        call->status = STATUS_FAILED;
    return NULL;
}

#define SETTINGS struct diff_settings
static const struct option_spec command_options[] = {
    {.heading = "Difference"},
    {"normalize", 0, "compare shares of the whole, not amounts", FLAG(normalizes)},
    {LIMIT_OPTION(limit)},
    {OUTPUT_OPTION(".svg, .html, .md, .json or .txt; repeatable", paths)},
    {"format", 'f', "flamegraph, html, markdown, json or text, whatever the ending",
     VALUE("NAME", store_text, format_name)},
    {INCLUDE(filter_options, inputs)},
    /* Lines and threads are no part of a function's identity, so the other view options do not apply. */
    {.heading = "Flamegraph"},
    {"reverse", 0, "merge stacks from the leaf", FLAG(render.view.reverse)},
    {"icicle", 0, "draw the root at the top", FLAG(render.icicle)},
    {"title", 0, "its heading", VALUE("TEXT", store_text, render.title)},
    {MIN_WIDTH_OPTION(render.min_width_percent)},
    {INCLUDE(symbol_options, inputs.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .summary = "Show what changed between two profiles",
    .synopsis = "[OPTIONS] OLD NEW",
    .examples = "  perfspy diff before.perfspy after.perfspy\n"
                "  perfspy diff before.perfspy after.perfspy -o diff.svg -o diff.md\n"
                "  perfspy diff monday.pb.gz tuesday.pb.gz --normalize --focus '^handle_'\n",
    .options = command_options,
    .settings_size = sizeof(struct diff_settings),
    .max_operands = SIDE_COUNT,
    .run = run_diff,
};
