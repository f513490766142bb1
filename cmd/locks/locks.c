/* perfspy locks: lists long holds as they happen, and then ranks the code behind them. */
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/locks/hold_log.h"
#include "cmd/locks/locks_saved.h"
#include "cmd/session/memory_guard.h"
#include "cmd/session/recording.h"
#include "cmd/session/summary.h"
#include "profile/analysis/holds.h"
#include "render/report/document.h"
#include "render/report/locks_report.h"

enum {
    MAX_LIVE_FRAMES = 6
};

struct locks_settings {
    struct recording_settings recording;
    struct output_settings output;
    struct render_options render;
    struct message_settings messages;
    const char *log_path;
};

struct listing {
    const struct locks_settings *settings;
    const char *saved_path; /* The profile to list, or NULL for a running target. */
    struct outputs outputs;
    struct hold_log log;
    struct error *log_error;
    bool has_printed;
    struct frame_names names;
    size_t named_stack_count; /* What the profile had when `names` was made, or 0. */
};

/* A log is read beside other logs, so it needs the time of day. */
static void print_time_of_day(FILE *stream, uint64_t wall_ns)
{
    struct timespec time = timespec_from_ns(wall_ns);
    struct tm local = {0};
    localtime_r(&time.tv_sec, &local);
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", &local);
    fprintf(stream, "# %s.%03d\n", stamp, (int)((uint64_t)time.tv_nsec / NS_PER_MS));
}

static const struct frame_names *names_of(struct listing *listing, const struct profile *profile)
{
    if (TAKE_VALUE(listing->named_stack_count, profile->stacks.count) != profile->stacks.count) {
        frame_names_deinit(&listing->names);
        frame_names_init(&listing->names, profile);
    }
    return &listing->names;
}

static void list_hold(void *context, const struct profile *profile, const struct hold *hold,
                      const struct waiter *waiters)
{
    struct listing *listing = context;
    const struct view_options *view = &listing->settings->render.view;
    if (listing->log.stream && !listing->log_error) {
        uint64_t wall_offset_ns = listing->saved_path ? profile->wall_start_ns - profile->start_ns
                                                      : clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
        print_time_of_day(listing->log.stream, wall_offset_ns + hold->ts_ns);
        locks_write_hold(TEXT_DOCUMENT(listing->log.stream), names_of(listing, profile), hold, waiters, view, SIZE_MAX);
        listing->log_error = hold_log_flush(&listing->log);
    } else if (!listing->log.stream && !listing->settings->messages.json) {
        locks_write_hold(TEXT_DOCUMENT(stdout), names_of(listing, profile), hold, waiters, view, MAX_LIVE_FRAMES);
        fflush(stdout);
        listing->has_printed = true;
    }
}

/* In `perfspy locks | head`, nobody would be left to read the rest. */
static bool can_still_write(void *context)
{
    const struct listing *listing = context;
    return !listing->log_error && !ferror(stdout);
}

static void explain_if_no_holds(struct profile *profile, const struct lock_settings *settings)
{
    if (profile->holds.count)
        return;
    AUTO_FREE lock_total_list totals = holds_by_lock(profile);
    size_t watched_count = 0;
    bool was_held = false, was_awaited = false, was_other_awaited = false;
    bool lists_all = true; /* Whether or not a thread waited. */
    ARRAY_EACH(total, &totals) {
        watched_count += total->facts->is_watched;
        lists_all &= settings->uncontended || lock_kind_is_loop(total->facts->kind);
        was_held |= total->facts->held_ns > 0;
        *(total->facts->is_watched ? &was_awaited : &was_other_awaited) |= total->facts->waited_ns > 0;
    }
    double threshold_ms = (double)settings->threshold_ns / NS_PER_MS;
    if (was_awaited)
        profile_add_note(
            profile,
            "No long holds: threads waited, but in holds of under %g ms or for a holder that is not known. "
            "Try a lower --threshold; `perfspy record --lock-held` shows where many short holds add up.",
            threshold_ms);
    else if (was_held)
        profile_add_note(profile,
                         "No long holds: none of %g ms or more %s. Try a lower --threshold%s; "
                         "`perfspy record --lock-held` shows where many short holds add up.",
                         threshold_ms, lists_all ? "was seen" : "kept a thread waiting",
                         lists_all ? "" : " or --uncontended");
    else if (watched_count)
        profile_add_note(profile, "No long holds: %s. Try a longer --duration, or another --lock.",
                         watched_count == 1 ? "the lock was never held" : "none of the locks was ever held");
    else if (lock_settings_names(settings).count && !was_other_awaited)
        profile_add_note(profile, "No long holds: no such lock was seen.");
    else if (was_other_awaited)
        profile_add_note(profile, "No long holds: no lock was found whose holder can be known.");
    else
        profile_add_note(profile, "No long holds: no lock was found, and no thread was seen waiting for one. "
                                  "Name one with --lock NAME.");
    if (was_other_awaited)
        profile_add_note(profile, "Threads were blocked on something whose holder is not known.");
}

static void print_json(const struct profile *profile, const struct locks_settings *settings)
{
    json_t *result = summary_json(profile);
    json_object_set_new(result, "threshold_ms", json_real((double)settings->recording.locks.threshold_ns / NS_PER_MS));
    json_object_set_new(result, "holds", locks_holds_json(profile, &settings->render.view));
    json_object_set_new(result, "culprits", locks_culprits_json(profile, &settings->render.view));
    json_object_set_new(result, "waits", locks_waits_json(profile, &settings->render.view));
    message_json(result);
}

static void conclude(const struct listing *listing, const struct profile *profile)
{
    const struct locks_settings *settings = listing->settings;
    if (settings->messages.json) {
        print_json(profile, settings);
    } else {
        struct view_options view = settings->render.view;
        view.by_process = profile->has_process_roots;
        if (listing->has_printed)
            putchar('\n');
        locks_write_totals(TEXT_DOCUMENT(stdout), profile, &view);
        fflush(stdout);
    }
    if (!settings->messages.quiet)
        message_print("%zu long hold%s in %.2f s", profile->holds.count, profile->holds.count == 1 ? "" : "s",
                      (double)profile->duration_ns / NS_PER_S);
    summary_print_warnings(profile);
}

/* Returns whether every output was written. */
static bool deliver(struct listing *listing, const struct target *target, struct profile *profile)
{
    const struct locks_settings *settings = listing->settings;
    struct render_options options = settings->render;
    options.view.by_process = profile->has_process_roots;
    explain_if_no_holds(profile, &settings->recording.locks);
    bool is_complete = outputs_write(&listing->outputs, profile, &options, target->program);
    conclude(listing, profile);
    if (!settings->messages.quiet)
        outputs_print_written(&listing->outputs);
    return is_complete;
}

static struct error *watch(struct listing *listing, const struct target *target, struct signals *signals, int *status)
{
    const struct locks_settings *settings = listing->settings;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, outputs_need_timeline(&listing->outputs));
    struct recording_plan plan = {
        .settings = &settings->recording,
        .is_quiet = settings->messages.quiet,
        .target = target,
        .signals = signals,
        .outputs = &listing->outputs,
        .keep_threads_apart = true,
        .owns_stdout = settings->messages.json,
        .on_wake = can_still_write,
        .on_hold = list_hold,
        .context = listing,
    };
    struct recording recording;
    TRY(recording_start(&recording, &plan, &profile));
    struct error *error = recording_run(&recording);
    bool is_complete = !error && deliver(listing, target, &profile);
    /* Reported now, as a launched command may run for long yet. */
    if (message_error(error))
        hold_log_abandon(&listing->log);
    bool has_failed = message_error(TAKE_POINTER(listing->log_error)) || !is_complete;
    TRY(recording_finish(&recording, status));
    if (has_failed)
        *status = STATUS_FAILED;
    return NULL;
}

static struct error *list_saved(struct listing *listing)
{
    CLEANUP(profile_deinit) struct profile profile;
    TRY(locks_load_saved(listing->saved_path, &listing->settings->recording, &profile));
    ARRAY_EACH(hold, &profile.holds) {
        list_hold(listing, &profile, hold, hold_waiters(&profile, hold));
    }
    conclude(listing, &profile);
    return TAKE_POINTER(listing->log_error);
}

static struct error *open_outputs(struct outputs *outputs, const struct locks_settings *settings)
{
    if (settings->output.format && !settings->output.paths.count)
        return error_usage("--format needs -o FILE");
    TRY(outputs_open(outputs, &settings->output, settings->messages.json));
    if (outputs_use_stdout(outputs))
        return error_hint(error_usage("the list of holds and -o - both need stdout"), "Write the profile to a file.");
    ARRAY_EACH(output, &outputs->list) {
        if (!output->format->shows_events)
            return error_hint(
                error_usage("the %s format shows samples, and locks takes none", format_name(output->format)),
                "Write .html, .perfspy, .pftrace or .trace.json, or use `perfspy record --lock-held`.");
    }
    return NULL;
}

static void listing_deinit(struct listing *listing)
{
    outputs_deinit(&listing->outputs);
    frame_names_deinit(&listing->names);
    hold_log_deinit(&listing->log);
}

static struct error *run_locks(struct invocation *call)
{
    struct locks_settings *settings = call->settings;
    settings->recording.target.command = call->command;
    const char *log_path = settings->log_path;
    bool is_saved = call->operands.count;
    CLEANUP(target_deinit) struct target target = {0};
    CLEANUP(listing_deinit)
    struct listing listing = {.settings = settings, .saved_path = is_saved ? call->operands.items[0] : NULL};
    TRY(is_saved ? locks_check_saved_usage(listing.saved_path, &settings->recording, &settings->output)
                 : target_check_usage(&settings->recording.target));
    TRY(recording_check_usage(&settings->recording));
    if (log_path && settings->messages.json && strcmp(log_path, "-") == 0)
        return error_hint(error_usage("--json and --log - both need stdout"), "Write the log to a file.");
    TRY(open_outputs(&listing.outputs, settings));
    if (!is_saved)
        TRY(target_resolve(&settings->recording.target, &target));

    if (log_path)
        TRY(hold_log_open(&listing.log, log_path));
    struct error *error = is_saved ? list_saved(&listing) : watch(&listing, &target, call->signals, &call->status);
    if (error)
        hold_log_abandon(&listing.log);
    return error;
}

#define SETTINGS struct locks_settings
static const struct option_spec command_options[] = {
    {INCLUDE(target_options, recording.target)},
    {.heading = "Holds"},
    {"lock", 0, "repeatable (default: Python's locks, or else every lock)",
     VALUE("NAME", store_in_set, recording.locks.held)},
    {"lock-held", 0, "the same, as record spells it", LOCK_NAME_VALUE(recording.locks.held)},
    {"gil", 'g', "--lock gil", GIL_FLAG(recording.locks.held)},
    {"threshold", 0, "list holds at least this long (default: 10ms)", THRESHOLD_VALUE(recording.locks.threshold_ns)},
    {"uncontended", 0, "also list holds that kept no thread waiting", FLAG(recording.locks.uncontended)},
    {"log", 0, "append the holds to this file, not to stdout", VALUE("FILE", store_one_path, log_path)},
    {DURATION_OPTION(recording.sampling.duration_ns)},
    {"rate", 'r', "looks at the locks a second (default: 1000)", VALUE("HZ", store_rate, recording.sampling.rate_hz),
     .initial = "1000"},
    {FULL_FILENAMES_OPTION(render.view.has_full_paths)},
    {INCLUDE(capture_options, recording)},
    {INCLUDE(memory_options, recording.sampling)},
    {INCLUDE(output_options, output)},
    {INCLUDE(symbol_options, recording.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command locks_command = {
    .name = "locks",
    .summary = "List long holds of a lock or the GIL, and who waited",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN | -- COMMAND... | FILE)",
    .examples = "  perfspy locks --gil --pgrep app.py\n"
                "  perfspy locks --pid 1234 --lock g_cache --threshold 2ms --log holds.log\n"
                "  perfspy locks --gil --pid 1234 -o holds.perfspy\n"
                "  perfspy locks holds.perfspy --threshold 50ms\n",
    .options = command_options,
    .settings_size = sizeof(struct locks_settings),
    .max_operands = 1,
    .can_launch = true,
    .run = run_locks,
};
