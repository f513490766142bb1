/* perfspy snapshot: measures a command several times, and writes the baseline that `check` compares with. */
#include "base/memory.h"
#include "cmd/check/baseline.h"
#include "cmd/check/runner.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"

#define DEFAULT_PATH "perf.snap"

/* With fewer samples in a run, only a gross change in the largest functions can show. */
#define FEW_SAMPLES 200

struct snapshot_settings {
    struct run_settings run;
    text_list paths;
};

static void close_output_pointee(struct output_file **file)
{
    output_file_close(*file);
}

static struct error *measure(struct runner *runner, struct snapshot_builder *builder)
{
    char *const *command = runner->settings.recording.target.command;
    size_t runs = runner_planned_runs(&runner->settings);
    TRY(runner_warm_up(runner, command));
    while (builder->run_count < runs && !runner->is_interrupted) {
        runner_show_progress(runner, builder->run_count, runs);
        TRY(runner_add_run(runner, command, builder));
    }
    runner_show_progress(runner, runs, runs);
    return runner_check_filtered(runner, command, builder);
}

/* The runs so far are kept, but do not replace a baseline that was measured in full. */
static struct error *keep_interrupted(const struct output_file *file, const struct snapshot *snapshot)
{
    if (!snapshot->run_count || output_file_is_direct(file))
        return error_new("interrupted: no snapshot was written");
    CLEANUP(close_output_pointee) struct output_file *partial = NULL;
    TRY(output_file_open_new(output_file_path(file), ".partial", &partial));
    TRY(snapshot_output_write(partial, snapshot));
    return error_hint(error_new("interrupted after %zu runs", snapshot->run_count),
                      "They are saved in %s, and %s is untouched.", output_file_path(partial), output_file_path(file));
}

static void summarise(const struct message_settings *settings, const struct snapshot *snapshot,
                      const struct output_file *file)
{
    double total_ms = snapshot_total_ms(snapshot), samples = total_ms * snapshot->rate_hz / 1000;
    AUTO_FREE char *clock = snapshot_describe_clock(snapshot);
    if (!settings->quiet)
        message_print("%zu runs of %.1f ms of %s, at %u Hz with %s: %ju lost, %ju truncated, %ju guessed",
                      snapshot->run_count, total_ms, clock, snapshot->rate_hz, snapshot->facts.backend,
                      (uintmax_t)snapshot->lost, (uintmax_t)snapshot->truncated, (uintmax_t)snapshot->guessed);
    if (samples < FEW_SAMPLES)
        message_print("a run has only %.0f samples, so most checks will be inconclusive: give the command more work",
                      samples);
    if (!settings->quiet && !output_file_is_stdout(file))
        message_print("wrote %s", output_file_path(file));
    if (settings->json)
        message_json(json_pack("{s:o, s:s, s:s, s:i, s:I, s:f, s:I, s:I, s:I, s:I}", "output",
                               json_of_text(output_file_path(file)), "mode", mode_name(snapshot->mode), "backend",
                               snapshot->facts.backend, "rate_hz", (int)snapshot->rate_hz, "runs",
                               (json_int_t)snapshot->run_count, "run_ms", total_ms, "functions",
                               (json_int_t)snapshot->functions.count, "lost", (json_int_t)snapshot->lost, "truncated",
                               (json_int_t)snapshot->truncated, "guessed", (json_int_t)snapshot->guessed));
}

static struct error *run_snapshot(struct invocation *call)
{
    struct snapshot_settings *settings = call->settings;
    settings->run.recording.target.command = call->command;
    const text_list *paths = &settings->paths;
    TRY(runner_check_usage(&settings->run, false));
    if (paths->count > 1)
        return error_usage("snapshot writes one file, but -o was given %zu times", paths->count);
    CLEANUP(close_output_pointee) struct output_file *file = NULL;
    TRY(snapshot_output_open(paths->count ? paths->items[0] : DEFAULT_PATH, &file));
    if (settings->run.messages.json && output_file_is_stdout(file))
        return error_hint(error_usage("--json and -o - both need stdout"), "Write the snapshot to a file.");

    CLEANUP(runner_deinit) struct runner runner;
    runner_init(&runner, &settings->run, call->signals);
    CLEANUP(snapshot_builder_deinit) struct snapshot_builder builder;
    snapshot_builder_init(&builder);
    TRY(measure(&runner, &builder));
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    snapshot_builder_finish(&builder, &snapshot);
    snapshot_facts_set(&snapshot, &runner.settings, call->command);
    if (runner.is_interrupted)
        return keep_interrupted(file, &snapshot);
    TRY(snapshot_output_write(file, &snapshot));
    summarise(&settings->run.messages, &snapshot, file);
    return NULL;
}

#define SETTINGS struct snapshot_settings
static const struct option_spec command_options[] = {
    {.heading = "Output"},
    {OUTPUT_OPTION("the snapshot, or - (default: perf.snap)", paths)},
    {INCLUDE(run_options, run)},
    {0},
};

const struct command snapshot_command = {
    .name = "snapshot",
    .summary = "Measure a command several times, as a baseline for check",
    .synopsis = "[OPTIONS] [-o FILE] -- COMMAND...",
    .examples = "  perfspy snapshot -o perf.snap -- ./benchmark\n"
                "  perfspy snapshot --gil --runs 20 -o gil.snap -- python3 app.py\n",
    .options = command_options,
    .settings_size = sizeof(struct snapshot_settings),
    .can_launch = true,
    .run = run_snapshot,
};
