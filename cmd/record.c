/* perfspy record: samples the target, and writes each output. */
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/memory_guard.h"
#include "cmd/session/outputs.h"
#include "cmd/session/recording.h"
#include "cmd/session/summary.h"

struct record_settings {
    struct recording_settings recording;
    struct output_settings output;
    struct render_options render;
    struct message_settings messages;
};

/* Returns whether every output was written. */
static bool deliver(const struct record_settings *settings, const struct target *target, struct profile *profile,
                    struct outputs *outputs)
{
    struct render_options options = settings->render;
    options.view.by_process = profile->has_process_roots;
    summary_explain_if_empty(profile, &settings->recording.sampling);
    bool is_complete = outputs_write(outputs, profile, &options, target->program);
    summary_print(profile, outputs, settings->messages.quiet);
    if (settings->messages.json)
        summary_print_json(profile, outputs);
    return is_complete;
}

static struct error *open_outputs(struct outputs *outputs, const struct record_settings *settings,
                                  const struct trace_config *config)
{
    TRY(outputs_open(outputs, &settings->output, settings->messages.json));
    const char *path = config->trace_path;
    struct output_settings for_trace = {.paths = {&path, 1, 1}, .format = config->trace_format};
    struct error *error = path ? outputs_open(outputs, &for_trace, settings->messages.json) : NULL;
    return error ? error_context(error, "\"trace_file_on_start\" of %s", settings->recording.trace.config_path) : NULL;
}

static void warn_if_spans_are_unseen(const struct outputs *outputs)
{
    if (ARRAY_ANY(output, &outputs->list, output->format->shows_events))
        return;
    message_print("no output can show the traced spans");
    message_detail("Add -o with a file that ends in .html, .trace.json, .pftrace or .perfspy.");
}

static struct error *run_record(struct invocation *call)
{
    struct record_settings *settings = call->settings;
    settings->recording.target.command = call->command;
    settings->recording.offers_tasks = true;
    CLEANUP(trace_config_deinit) struct trace_config config = {0};
    TRY(trace_config_apply(&settings->recording.trace, &config));
    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    CLEANUP(target_deinit) struct target target = {0};
    TRY(target_check_usage(&settings->recording.target));
    TRY(recording_check_usage(&settings->recording));
    TRY(open_outputs(&outputs, settings, &config));
    TRY(target_resolve(&settings->recording.target, &target));
    const struct trace_settings *trace = &settings->recording.trace;
    bool traces = trace->patterns.count || trace->qt_events || trace->config_path;
    const struct format *usual_format = traces ? format_find(RESULT_PROFILE, "chrometrace") : NULL;
    if (!outputs.list.count)
        TRY(outputs_add_default(&outputs, target.program, settings->output.format ?: usual_format));
    if (traces)
        warn_if_spans_are_unseen(&outputs);

    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile,
                 outputs_need_timeline(&outputs) || traces || recording_mode(&settings->recording) == MODE_HEAP_PEAK);
    struct recording_plan plan = {
        .settings = &settings->recording,
        .view = &settings->render.view,
        .title = settings->render.title,
        .is_quiet = settings->messages.quiet,
        .target = &target,
        .signals = call->signals,
        .outputs = &outputs,
        .keep_threads_apart = profile.has_timeline || settings->render.view.by_thread,
        .owns_stdout = settings->messages.json || outputs_use_stdout(&outputs),
        .shows_progress = true,
    };
    struct recording recording;
    TRY(recording_start(&recording, &plan, &profile));
    struct error *error = recording_run(&recording);
    bool is_complete = !error && deliver(settings, &target, &profile, &outputs);
    /* Reported now, as a launched command may run for long yet. */
    message_error(error);
    TRY(recording_finish(&recording, &call->status));
    if (!is_complete)
        call->status = STATUS_FAILED;
    return NULL;
}

#define SETTINGS struct record_settings
static const struct option_spec command_options[] = {
    {INCLUDE(crowd_target_options, recording.target)},
    {INCLUDE(recording_options, recording)},
    {"tasks", 0, "sample asyncio tasks and greenlets too, on the wall clock", FLAG(recording.sampling.tasks)},
    {INCLUDE(memory_options, recording.sampling)},
    {INCLUDE(output_options, output)},
    {INCLUDE(view_options, render)},
    {INCLUDE(symbol_options, recording.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command record_command = {
    .name = "record",
    .summary = "Sample a process, and write a flamegraph or another profile",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN | --cgroup PATH | --system | -- COMMAND...)",
    .examples = "  perfspy record --pid 1234 --duration 30 -o out.svg\n"
                "  perfspy record --pgrep redis-server --threads -o out.svg -o out.json\n"
                "  perfspy record --native -o out.svg -- python3 app.py\n"
                "  perfspy record --pid 1234 --lock-held g_cache -o holders.svg\n"
                "  perfspy record --pid 1234 --track-lock g_cache -o app.perfspy\n"
                "  perfspy record --pid 1234 --trace 'Renderer::*' -o out.trace.json\n"
                "  perfspy record --mode heap -o leak.html -- ./server\n"
                "  perfspy record --cgroup nginx.service --duration 30 -o out.svg\n"
                "  perfspy record --subprocesses -- make -j4\n",
    .options = command_options,
    .settings_size = sizeof(struct record_settings),
    .can_launch = true,
    .run = run_record,
};
