/* perfspy record: samples the target, and writes each output. */
#include "base/memory.h"
#include "cmd/command.h"
#include "cmd/messages.h"
#include "cmd/outputs.h"
#include "cmd/recording.h"
#include "cmd/summary.h"

/* Returns whether every output was written. */
static bool deliver(const struct settings *settings, const struct target *target, struct profile *profile,
                    struct outputs *outputs)
{
    struct render_options options = settings->render;
    options.view.by_process = profile->has_process_roots;
    summary_explain_if_empty(profile, &settings->sampling);
    bool is_complete = outputs_write(outputs, profile, &options, target->program);
    summary_print(profile, outputs, settings->quiet);
    if (settings->json)
        summary_print_json(profile, outputs);
    return is_complete;
}

static struct error *run_record(const struct settings *settings, struct signals *signals, int *status)
{
    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    CLEANUP(target_deinit) struct target target = {0};
    TRY(target_check_usage(&settings->target));
    TRY(settings_check_backend(settings));
    TRY(settings_check_locks(settings));
    TRY(outputs_open(&outputs, settings));
    TRY(target_resolve(&settings->target, &target));
    if (!outputs.list.count)
        TRY(outputs_add_default(&outputs, target.program, settings->output.format));

    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile,
                 outputs_need_timeline(&outputs) || settings->trace.patterns.count || settings->trace.qt_events);
    struct recording_plan plan = {
        .settings = settings,
        .target = &target,
        .signals = signals,
        .outputs = &outputs,
        .keep_threads_apart = profile.has_timeline || settings->render.view.by_thread,
        .owns_stdout = settings->json || outputs_use_stdout(&outputs),
        .shows_progress = true,
    };
    struct recording recording;
    TRY(recording_start(&recording, &plan, &profile));
    struct error *error = recording_run(&recording);
    bool is_complete = !error && deliver(settings, &target, &profile, &outputs);
    /* Reported now, as a launched command may run for long yet. */
    if (error)
        message_error(error);
    TRY(recording_finish(&recording, status));
    if (!is_complete)
        *status = STATUS_FAILED;
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .summary = "Sample a process, and write a flamegraph or another profile",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN | -- COMMAND...)",
    .examples = "  perfspy record --pid 1234 --duration 30 -o out.svg\n"
                "  perfspy record --pgrep redis-server --threads -o out.svg -o out.json\n"
                "  perfspy record --native -o out.svg -- python3 app.py\n"
                "  perfspy record --pid 1234 --lock-held g_cache -o holders.svg\n"
                "  perfspy record --pid 1234 --track-lock g_cache -o app.perfspy\n"
                "  perfspy record --subprocesses -- make -j4\n",
    .groups = (const struct option_group *const[]){&target_options, &sampling_options, &lock_options, &tracing_options,
                                                   &capture_options, &output_options, &view_options, &symbol_options,
                                                   &message_options, NULL},
    .can_launch = true,
    .run = run_record,
};
