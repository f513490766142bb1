/* perfspy dump: prints every thread's stack now. */
#include "cmd/dump.h"

#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/recorder_setup.h"
#include "cmd/session/target.h"
#include "render/report/dump_report.h"

static struct error *check_usage(const struct settings *settings)
{
    bool has_pids = settings->target.pids.count > 0, has_pattern = settings->target.pattern != NULL;
    if (has_pids == has_pattern)
        return error_hint(error_usage(has_pids ? "more than one kind of target given" : "no target given"),
                          "Give --pid PID or --pgrep PATTERN.");
    return settings_check_conflicts(settings);
}

/* Ctrl-Z must wait, or a thread that we have stopped would stay stopped with us. */
static struct error *inspect_without_pause(const struct settings *settings, const pid_list *pids,
                                           struct inspection *inspection)
{
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &stop, &before);
    struct error *error = recorder_setup_inspect(settings, pids, inspection);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

struct error *dump_processes(const struct settings *settings, const pid_list *pids, const char *program,
                             void (*print_json)(json_t *))
{
    CLEANUP(inspection_deinit) struct inspection inspection = {0};
    TRY(inspect_without_pause(settings, pids, &inspection));
    if (!inspection.threads.count && settings->sampling.thread_globs.count)
        return error_hint(error_new("no thread of %s matches --thread", program),
                          "Leave out --thread to see their names and ids.");

    if (settings->json)
        print_json(dump_report_json(&inspection, &settings->render.view));
    else
        dump_report_write(TEXT_DOCUMENT(stdout), &inspection, &settings->render.view);
    fflush(stdout);
    message_notes(&inspection.profile);
    return NULL;
}

static struct error *run_dump(const struct settings *settings, struct signals *signals, int *status)
{
    (void)signals;
    *status = STATUS_OK;
    CLEANUP(target_deinit) struct target target = {0};
    TRY(check_usage(settings));
    TRY(target_resolve(&settings->target, &target));
    return dump_processes(settings, &target.pids, target.program, message_json);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Print what every thread is doing now",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN)",
    .examples = "  perfspy dump --pid 1234\n"
                "  perfspy dump --pgrep app.py --locals\n",
    .groups = (const struct option_group *const[]){&target_options, &capture_options, &dump_options, &symbol_options,
                                                   &message_options, NULL},
    .run = run_dump,
};
