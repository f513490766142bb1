/* perfspy heap: counts a running Python's objects by type and by owner, or what grew between two counts. */
#include <poll.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/cli/signals.h"
#include "cmd/command.h"
#include "cmd/session/heap_library.h"
#include "cmd/session/outputs.h"
#include "cmd/session/target.h"
#include "render/report/census_report.h"
#include "sampler/sources/heap/census.h"

struct heap_settings {
    struct target_settings target;
    uint64_t duration_ns;
    size_t limit; /* 0 if it was not given. */
    bool prints_library;
    struct output_settings output;
    struct message_settings messages;
};

static struct error *print_library(const struct heap_settings *settings)
{
    if (settings->target.pids.count || settings->target.pattern)
        return error_hint(error_usage("--library takes no target"),
                          "Start the service with LD_PRELOAD=$(perfspy heap --library).");
    AUTO_FREE char *preload = NULL;
    TRY(heap_library_unpack(&preload));
    puts(preload);
    return NULL;
}

static struct error *count_all(const struct target *target, struct census *census)
{
    ARRAY_EACH(pid, &target->pids) {
        TRY(census_take(*pid, census));
    }
    return NULL;
}

/* Ctrl-C ends the wait early. */
static struct error *wait_until(struct signals *signals, uint64_t deadline_ns)
{
    TRY(signals_catch(signals));
    for (uint64_t now_ns; (now_ns = clock_now_ns()) < deadline_ns;) {
        struct timespec timeout = timespec_from_ns(deadline_ns - now_ns);
        ppoll(&(struct pollfd){.fd = signals->fd, .events = POLLIN}, 1, &timeout, NULL);
        for (struct signal_event event; signals_next(signals, &event);) {
            if (event.number != SIGTSTP)
                return NULL;
            signals_stop_self();
        }
    }
    return NULL;
}

static struct error *take(const struct invocation *call, const struct target *target, struct census *census)
{
    const struct heap_settings *settings = call->settings;
    if (settings->duration_ns) {
        uint64_t start_ns = clock_now_ns();
        census->is_change = true;
        census->sign = -1;
        TRY(count_all(target, census));
        if (!settings->messages.quiet)
            message_print("counted the objects of %s once. Ctrl-C counts again at once.", target->program);
        TRY(wait_until(call->signals, start_ns + settings->duration_ns));
        census->sign = 1;
        census->profile.duration_ns = clock_now_ns() - start_ns;
    }
    TRY(count_all(target, census));
    struct profile *profile = &census->profile;
    profile->command = profile_add_string(profile, target->command_line);
    profile->title = profile_add_string(profile, census->is_change ? "What grew, by owner" : "Objects by owner");
    census_finish(census);
    return NULL;
}

static struct error *run_heap(struct invocation *call)
{
    const struct heap_settings *settings = call->settings;
    if (settings->prints_library)
        return print_library(settings);
    if (call->command || (!settings->target.pids.count && !settings->target.pattern))
        return error_hint(
            error_usage(call->command ? "heap counts the objects of a Python that is running" : "no target given"),
            "Give --pid PID or --pgrep PATTERN. To launch a command, use `perfspy record --mode heap`.");
    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    CLEANUP(target_deinit) struct target target = {0};
    CLEANUP(census_deinit) struct census census;
    census_init(&census);
    TRY(outputs_open(&outputs, &settings->output, settings->messages.json));
    if (ARRAY_ANY(output, &outputs.list, output->format->timeline == TIMELINE_REQUIRED))
        return error_hint(error_usage("a census has no timeline to write a trace of"),
                          "Choose .svg, .html, .folded or .pb.gz.");
    TRY(target_resolve(&settings->target, &target));
    TRY(take(call, &target, &census));

    size_t limit = option_limit_or_default(settings->limit, settings->messages.json);
    if (settings->messages.json)
        message_json(census_report_json(&census, limit));
    else if (!outputs_use_stdout(&outputs))
        census_report_write(TEXT_DOCUMENT(stdout), &census, limit);
    fflush(stdout);
    if (census.changed_count || census.unreadable_count)
        profile_add_note(&census.profile, "Not counted: %ju that changed while they were read, and %ju unreadable.",
                         (uintmax_t)census.changed_count, (uintmax_t)census.unreadable_count);
    struct render_options options = {.title = profile_string(&census.profile, census.profile.title),
                                     .icicle = true,
                                     .min_width_percent = RENDER_DEFAULT_MIN_WIDTH_PERCENT};
    if (!outputs_write(&outputs, &census.profile, &options, target.program))
        call->status = STATUS_FAILED;
    if (!settings->messages.quiet)
        outputs_print_written(&outputs);
    return NULL;
}

#define SETTINGS struct heap_settings
static const struct option_spec command_options[] = {
    {INCLUDE(target_options, target)},
    {.heading = "Census"},
    {"duration", 'd', "count again after this long, and rank what grew", VALUE("TIME", store_duration, duration_ns)},
    {LIMIT_OPTION(limit)},
    {"command-line", 0, "keep the target's arguments in outputs, passwords and all", FLAG(target.keeps_command_line)},
    {"library", 0, "only print the LD_PRELOAD that lets --mode heap attach later", FLAG(prints_library)},
    {INCLUDE(output_options, output)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command heap_command = {
    .name = "heap",
    .summary = "Count a running Python's objects, by type and by what keeps them",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN | --library)",
    .examples = "  perfspy heap --pid 1234\n"
                "  perfspy heap --pgrep app.py --duration 60 -o grew.svg\n"
                "  LD_PRELOAD=$(perfspy heap --library) ./server\n",
    .options = command_options,
    .settings_size = sizeof(struct heap_settings),
    .can_launch = true,
    .run = run_heap,
};
