/* perfspy dump: prints every thread's stack now. */
#include "cmd/dump.h"

#include "base/memory.h"
#include "base/signal_set.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "render/report/dump_report.h"
#include "sampler/inspect.h"

struct dump_settings {
    struct recording_settings recording;
    struct view_options view;
    struct message_settings messages;
};

static struct error *check_usage(const struct recording_settings *settings)
{
    bool has_pids = settings->target.pids.count > 0, has_pattern = settings->target.pattern != NULL;
    if (has_pids == has_pattern)
        return error_hint(error_usage(has_pids ? "more than one kind of target given" : "no target given"),
                          "Give --pid PID or --pgrep PATTERN.");
    return recording_check_usage(settings);
}

/* Ctrl-Z must wait, or a thread that we have stopped would stay stopped with us. */
static struct error *inspect_without_pause(struct recorder_options options, struct inspection *inspection)
{
    sigset_t stop = SIGNAL_SET(SIGTSTP), before;
    pthread_sigmask(SIG_BLOCK, &stop, &before);
    struct error *error = inspect(&options, inspection);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

struct error *dump_processes(const struct recording_settings *settings, const struct view_options *view,
                             const pid_list *pids, const char *program, void (*print_json)(json_t *))
{
    CLEANUP(inspection_deinit) struct inspection inspection = {0};
    TRY(inspect_without_pause(recording_to_recorder(settings, pids), &inspection));
    if (!inspection.threads.count && settings->sampling.thread_globs.count)
        return error_hint(error_new("no thread of %s matches --thread", program),
                          "Leave out --thread to see their names and ids.");

    if (print_json)
        print_json(dump_report_json(&inspection, view));
    else
        dump_report_write(TEXT_DOCUMENT(stdout), &inspection, view);
    fflush(stdout);
    message_notes(&inspection.profile);
    return NULL;
}

static struct error *run_dump(struct invocation *call)
{
    const struct dump_settings *settings = call->settings;
    CLEANUP(target_deinit) struct target target = {0};
    TRY(check_usage(&settings->recording));
    TRY(target_resolve(&settings->recording.target, &target));
    return dump_processes(&settings->recording, &settings->view, &target.pids, target.program,
                          settings->messages.json ? message_json : NULL);
}

#define SETTINGS struct dump_settings
static const struct option_spec command_options[] = {
    {INCLUDE(target_options, recording.target)},
    {INCLUDE(capture_options, recording)},
    {.heading = "Frames"},
    {"locals", 'l', "show the variables of Python frames (ptrace only)", FLAG(recording.sampling.locals)},
    {FULL_FILENAMES_OPTION(view.has_full_paths)},
    {INCLUDE(symbol_options, recording.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command dump_command = {
    .name = "dump",
    .summary = "Print what every thread is doing now",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN)",
    .examples = "  perfspy dump --pid 1234\n"
                "  perfspy dump --pgrep app.py --locals\n",
    .options = command_options,
    .settings_size = sizeof(struct dump_settings),
    .run = run_dump,
};
