/* perfspy render: reads profiles, filters and merges them, and writes each output. */
#include "base/memory.h"
#include "cmd/command.h"
#include "cmd/inputs.h"
#include "cmd/messages.h"
#include "cmd/outputs.h"
#include "profile/stats.h"

struct render_job {
    const struct profile *profile;
    const struct format *format;
    const struct render_options *options;
};

static struct error *render_to(FILE *stream, void *context)
{
    const struct render_job *job = context;
    return render_profile(job->profile, job->format, job->options, stream);
}

/* Returns whether all were written. Unlike a recording, what could not be written needs no rescue: the inputs remain.
 */
static bool write_outputs(const struct outputs *outputs, struct render_job job, bool is_quiet)
{
    bool is_complete = true;
    ARRAY_EACH(output, &outputs->list) {
        job.format = output->format;
        struct error *error = output_file_write(output->file, render_to, &job);
        is_complete &= !error;
        if (error)
            message_error(error);
        else if (!is_quiet && !output_file_is_stdout(output->file))
            message_print("wrote %s", output_file_path(output->file));
    }
    return is_complete;
}

static struct error *add_default_output(struct outputs *outputs, const struct settings *settings)
{
    struct output output = {.format = settings->output.format};
    if (!output.format)
        TRY(format_from_name("flamegraph", &output.format));
    AUTO_FREE char *stem = inputs_stem(settings);
    TRY(output_file_open_new(stem, format_ending(output.format), &output.file));
    ARRAY_PUSH(&outputs->list, output);
    return NULL;
}

static bool can_show_threads(const struct profile *profile)
{
    CLEANUP(thread_total_list_deinit) thread_total_list threads = stats_threads(profile);
    return threads.count || !profile->samples.count;
}

static struct error *run_render(const struct settings *settings, struct signals *signals, int *status)
{
    (void)signals;
    TRY(inputs_check_usage(settings));
    ARRAY_EACH(path, &settings->output.paths) {
        TRY(inputs_check_output(settings, *path));
    }
    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    TRY(outputs_open(&outputs, settings));
    if (!outputs.list.count)
        TRY(add_default_output(&outputs, settings));

    CLEANUP(profile_deinit) struct profile profile;
    TRY(inputs_read(settings, settings->render.flamechart || outputs_need_timeline(&outputs), &profile));
    struct render_options options = settings->render;
    options.view.by_process = profile.has_process_roots;
    if (options.view.by_thread && !can_show_threads(&profile)) {
        message_print("--threads does nothing, as the profile does not tell its threads apart");
        options.view.by_thread = false;
    }
    if (!write_outputs(&outputs, (struct render_job){.profile = &profile, .options = &options}, settings->quiet))
        *status = STATUS_FAILED;
    return NULL;
}

const struct command render_command = {
    .name = "render",
    .summary = "Convert, filter and merge profiles",
    .synopsis = "[OPTIONS] FILE... [-o OUT]",
    .examples = "  perfspy render app.perfspy -o app.svg -o app.pftrace\n"
                "  perfspy render app.perfspy --from 10s --to 12s --flamechart -o stall.svg\n"
                "  perfspy render monday.pb.gz tuesday.pb.gz --focus '^parse_' -o parsing.svg\n"
                "  perf script | perfspy render -o perf.svg\n",
    .groups = (const struct option_group *const[]){&output_options, &filter_options, &view_options, &chart_options,
                                                   &plain_message_options, NULL},
    .max_operands = SIZE_MAX,
    .run = run_render,
};
