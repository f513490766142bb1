/* perfspy why: records every thread on the wall clock, or reads such a recording, and ranks the causes of its waits. */
#include <string.h>

#include "base/memory.h"
#include "cmd/command.h"
#include "cmd/session/inputs.h"
#include "cmd/session/memory_guard.h"
#include "cmd/session/recording.h"
#include "cmd/session/summary.h"
#include "cmd/why/why_saved.h"
#include "profile/analysis/causes/picture.h"
#include "render/report/why/why_report.h"

/* A command is often short, and at this rate 3 seconds rank a hold of a few milliseconds to within a few percent. */
#define LAUNCH_RATE_HZ 500

/* A running process may be in production, where each sweep takes CPU time from it. */
#define ATTACH_RATE_HZ 200

struct why_settings {
    struct recording_settings recording;
    struct input_settings inputs; /* Its filters choose the victims. */
    struct output_settings output;
    struct render_options render;
    struct message_settings messages;
    size_t limit; /* 0 if it was not given. */
};

struct inquiry {
    const struct why_settings *settings;
    const char *program;     /* The target's name, or NULL for a saved profile. */
    struct outputs whole;    /* The timelines and .perfspy files, which get the whole recording. */
    struct outputs pictures; /* The formats of stacks, which get the causes. */
    bool has_failed;         /* An output could not be written. */
};

static void inquiry_deinit(struct inquiry *inquiry)
{
    outputs_deinit(&inquiry->whole);
    outputs_deinit(&inquiry->pictures);
}

static struct error *open_outputs(struct inquiry *inquiry)
{
    const struct why_settings *settings = inquiry->settings;
    if (settings->output.format && !settings->output.paths.count)
        return error_usage("--format needs -o FILE");
    TRY(outputs_open(&inquiry->whole, &settings->output, settings->messages.json));
    ARRAY_EACH(output, &inquiry->whole.list) {
        if (!output->format->shows_events)
            ARRAY_PUSH(&inquiry->pictures.list, *output);
    }
    ARRAY_KEEP(output, &inquiry->whole.list, output->format->shows_events);
    return NULL;
}

static bool has_output_on_stdout(const struct inquiry *inquiry)
{
    return outputs_use_stdout(&inquiry->whole) || outputs_use_stdout(&inquiry->pictures);
}

static void write_outputs(struct inquiry *inquiry, struct outputs *outputs, const struct profile *profile,
                          const char *usual_title)
{
    struct render_options options = inquiry->settings->render;
    options.view.by_process = profile->has_process_roots;
    options.title = options.title ?: usual_title;
    /* What cannot be written from a saved profile needs no rescue. */
    inquiry->has_failed |= inquiry->program ? !outputs_write(outputs, profile, &options, inquiry->program)
                                            : outputs_write_each(outputs, profile, &options) > 0;
}

static void write_pictures(struct inquiry *inquiry, const struct profile *profile, const struct cause_query *query)
{
    if (!inquiry->pictures.list.count)
        return;
    CLEANUP(profile_deinit) struct profile picture;
    causes_to_profile(&picture, profile, query);
    if (!picture.samples.count)
        profile_add_note(&picture, "No causes: no sample found a wait to explain.");
    write_outputs(inquiry, &inquiry->pictures, &picture,
                  query->is_chosen ? "Critical path, by root cause"
                                   : "Causes of waiting, by the waiting that they caused");
}

static void print_text(const struct inquiry *inquiry, const struct findings *findings)
{
    FILE *stream = has_output_on_stdout(inquiry) ? stderr : stdout;
    why_write_chains(TEXT_DOCUMENT(stream), findings, inquiry->settings->limit);
    AUTO_FREE char *summary = why_summarize(findings);
    fputs(summary, stream);
    fflush(stream);
    message_notes(findings->profile);
}

static void print_json(const struct inquiry *inquiry, const struct findings *findings)
{
    json_t *result = why_json(findings, inquiry->settings->limit ?: SIZE_MAX), *paths = json_array();
    json_object_update_new(result, summary_json(findings->profile));
    AUTO_FREE char *summary = why_summarize(findings);
    json_object_set_new(result, "summary", json_string(summary));
    outputs_list_written(&inquiry->whole, paths);
    outputs_list_written(&inquiry->pictures, paths);
    json_object_set_new(result, "outputs", paths);
    message_json(result);
    summary_print_warnings(findings->profile);
}

static struct error *explain(struct inquiry *inquiry, struct profile *profile)
{
    const struct why_settings *settings = inquiry->settings;
    struct filter victims = inputs_filter(&settings->inputs, &settings->render.view);
    struct filter times = {.from_ns = TAKE_VALUE(victims.from_ns, 0), .to_ns = TAKE_VALUE(victims.to_ns, 0)};
    TRY(filter_apply(&times, profile));
    ARRAY_KEEP(sample, &profile->samples, !sample->is_suspended);
    AUTO_FREE bool *is_chosen = NULL;
    if (!filter_keeps_all(&victims))
        TRY(filter_choose_samples(&victims, profile, &is_chosen));
    struct cause_query query = {.is_chosen = is_chosen};
    write_pictures(inquiry, profile, &query);
    CLEANUP(findings_deinit) struct findings findings;
    findings_init(&findings, profile, &query, settings->render.view.has_full_paths);
    (settings->messages.json ? print_json : print_text)(inquiry, &findings);
    return NULL;
}

/* The recording is saved first, so that a mistyped --thread or --span does not lose it. */
static struct error *deliver(struct inquiry *inquiry, struct profile *profile)
{
    write_outputs(inquiry, &inquiry->whole, profile, NULL);
    struct error *error = explain(inquiry, profile);
    if (!inquiry->settings->messages.quiet) {
        outputs_print_written(&inquiry->whole);
        outputs_print_written(&inquiry->pictures);
    }
    return error;
}

static struct error *ask_target(struct inquiry *inquiry, struct invocation *call)
{
    struct why_settings *settings = call->settings;
    struct sampling_settings *sampling = &settings->recording.sampling;
    sampling->has_mode = true;
    sampling->mode = MODE_WALL;
    sampling->rate_hz = sampling->rate_hz ?: call->command ? LAUNCH_RATE_HZ : ATTACH_RATE_HZ;
    TRY(target_check_usage(&settings->recording.target));
    TRY(recording_check_usage(&settings->recording));
    TRY(open_outputs(inquiry));
    CLEANUP(target_deinit) struct target target = {0};
    TRY(target_resolve(&settings->recording.target, &target));
    inquiry->program = target.program;

    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, true);
    struct recording_plan plan = {
        .settings = &settings->recording,
        .view = &settings->render.view,
        .title = settings->render.title,
        .is_quiet = settings->messages.quiet,
        .target = &target,
        .signals = call->signals,
        .outputs = &inquiry->whole,
        .keep_threads_apart = true,
        .explains_waits = true,
        .owns_stdout = settings->messages.json || has_output_on_stdout(inquiry),
        .shows_progress = true,
    };
    struct recording recording;
    TRY(recording_start(&recording, &plan, &profile));
    struct error *error = recording_run(&recording);
    if (!error)
        summary_explain_if_empty(&profile, sampling);
    /* Reported now, as a launched command may run for long yet. */
    inquiry->has_failed |= message_error(error ?: deliver(inquiry, &profile));
    return recording_finish(&recording, &call->status);
}

static struct error *ask_file(struct inquiry *inquiry, const char *path)
{
    const struct why_settings *settings = inquiry->settings;
    TRY(why_check_saved_usage(path, &settings->recording));
    ARRAY_EACH(output, &settings->output.paths) {
        TRY(inputs_check_output(&settings->inputs, *output));
    }
    TRY(open_outputs(inquiry));
    CLEANUP(profile_deinit) struct profile profile;
    TRY(why_load_saved(path, &settings->recording.symbols, &profile));
    return deliver(inquiry, &profile);
}

static struct error *run_why(struct invocation *call)
{
    struct why_settings *settings = call->settings;
    settings->recording.target.command = call->command;
    settings->inputs.paths = call->operands;
    TRY(inputs_check_times(&settings->inputs));
    CLEANUP(inquiry_deinit) struct inquiry inquiry = {.settings = settings};
    TRY(call->operands.count ? ask_file(&inquiry, call->operands.items[0]) : ask_target(&inquiry, call));
    if (inquiry.has_failed)
        call->status = STATUS_FAILED;
    return NULL;
}

#define SETTINGS struct why_settings
static const struct option_spec command_options[] = {
    {INCLUDE(crowd_target_options, recording.target)},
    {.heading = "What to explain (default: waits for locks and semaphores)"},
    {"thread", 0, "all the time of threads with this name or id; repeatable",
     VALUE("GLOB", store_in_list, inputs.threads)},
    {"span", 0, "all the time of spans with this name; repeatable", VALUE("GLOB", store_in_list, inputs.spans)},
    {"slower-than", 0, "all the time of spans that took longer", VALUE("TIME", store_duration, inputs.slower_than_ns)},
    {"from", 0, "only from this long after the recording's start", VALUE("TIME", store_offset, inputs.from_ns)},
    {"to", 0, "only until this long after it", VALUE("TIME", store_duration, inputs.to_ns)},
    {"limit", 0, "causes to list, or all (default: 12, and all in JSON)", VALUE("N", store_limit, limit)},
    {.heading = "Sampling"},
    {DURATION_OPTION(recording.sampling.duration_ns)},
    {"rate", 'r', "samples of each thread a second (default: 200, or 500 for a command)",
     VALUE("HZ", store_rate, recording.sampling.rate_hz)},
    {INCLUDE(span_options, recording)},
    {INCLUDE(all_threads_capture_options, recording)},
    {INCLUDE(memory_options, recording.sampling)},
    {INCLUDE(output_options, output)},
    {INCLUDE(view_options, render)},
    {INCLUDE(symbol_options, recording.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command why_command = {
    .name = "why",
    .summary = "Follow each wait to its cause, through threads and processes",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN | --cgroup PATH | --system | -- COMMAND... | FILE)",
    .examples = "  perfspy why --pid 1234 --duration 5\n"
                "  perfspy why --pid 1234 --subprocesses --thread request -o causes.svg\n"
                "  perfspy why --pid 1234 -o waits.perfspy\n"
                "  perfspy why waits.perfspy --span frame --slower-than 16ms\n",
    .options = command_options,
    .settings_size = sizeof(struct why_settings),
    .max_operands = 1,
    .can_launch = true,
    .run = run_why,
};
