/* perfspy watch: a flight recorder, which keeps the recent past and saves it when something happens. */
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/watch/settings.h"
#include "profile/edit/heap.h"

#define MAX_WINDOW_BYTES ((size_t)256 << 20)
#define MAX_PERIOD_ITEMS 2000000 /* Of about 40 bytes each. */
#define LONG_SEGMENT_NS NS_PER_S
#define SHORT_SEGMENT_NS (250 * NS_PER_MS)
#define IDLE_WARNING_NS (10 * NS_PER_S)

enum {
    MIN_SEGMENTS_IN_WINDOW = 4
};

struct watch {
    struct watch_settings *settings;
    struct trace_config config;
    struct window *window;
    struct live *live;
    struct server *server;
    struct saver saver;
    struct triggers triggers;

    uint64_t target_start_ns; /* Of the latest target's first segment. */
    bool is_target_unsaved;   /* That target has been sampled, and its end is yet to be saved. */
    struct profile worst;     /* The window around the worst trigger, if a pause would outlast it. */
    struct profile period;    /* All since the last save for --every. */
    uint64_t period_end_ns;   /* Or UINT64_MAX. */
    bool has_checked_triggers;
    int alarm_fd; /* A timer that wakes the loop when the next save is due. */
};

/* A profile of all zeros is absent. */
static bool is_present(const struct profile *profile)
{
    return profile->stacks.count > 0;
}

static void drop(struct profile *profile)
{
    profile_deinit(profile);
    *profile = (struct profile){0};
}

static bool save(struct watch *watch, enum save_cause cause, struct profile *profile)
{
    struct live_status status = live_status(watch->live);
    bool is_triggered = cause == CAUSE_HOLD || cause == CAUSE_SPAN;
    struct save save = {cause, status.program, profile, is_triggered ? &watch->triggers : NULL};
    return saver_save(&watch->saver, &save);
}

/* Where a window that ends now starts. It has nothing of an earlier target. */
static uint64_t window_start_ns(const struct watch *watch)
{
    uint64_t end_ns = window_facts(watch->window).end_ns;
    return MAX(watch->target_start_ns, end_ns - MIN(end_ns, watch->settings->window_ns));
}

static void save_window(struct watch *watch, enum save_cause cause)
{
    CLEANUP(profile_deinit) struct profile profile;
    window_extract(watch->window, window_start_ns(watch), UINT64_MAX, true, &profile);
    save(watch, cause, &profile);
}

static void keep_worst(struct watch *watch)
{
    uint64_t from_ns = MIN(window_start_ns(watch), watch->triggers.worst.ts_ns);
    if (!is_present(&watch->worst))
        window_extract(watch->window, MAX(from_ns, watch->target_start_ns), UINT64_MAX, true, &watch->worst);
}

static void save_triggers(struct watch *watch)
{
    if (!watch->triggers.count)
        return;
    keep_worst(watch);
    save(watch, watch->triggers.worst.cause, &watch->worst);
    drop(&watch->worst);
    triggers_clear(&watch->triggers, clock_now_ns());
}

static bool is_period_full(const struct profile *sum)
{
    size_t items = sum->samples.count + sum->wakes.count + sum->spans.count + sum->flows.count + sum->counters.count +
                   sum->arguments.count + sum->holds.count + sum->waiters.count + sum->heap.changes.count;
    return items > MAX_PERIOD_ITEMS;
}

/* What cannot be written stays for the next file, unless it `must_go`. */
static void save_period(struct watch *watch, bool must_go)
{
    if (!is_present(&watch->period))
        return;
    heap_make_samples(&watch->period);
    /* A note that there are no samples must not outlive this try. */
    size_t note_count = watch->period.notes.count;
    if (save(watch, CAUSE_EVERY, &watch->period) || must_go)
        drop(&watch->period);
    else
        watch->period.notes.count = note_count;
}

static void add_to_period(struct watch *watch, const struct segment *segment)
{
    if (!is_present(&watch->period))
        profile_init(&watch->period, true);
    segment_add_to(segment, &watch->period);
    if (!is_period_full(&watch->period))
        return;
    profile_add_note(&watch->period, "This file ends early, to bound perfspy's memory.");
    save_period(watch, true);
}

static void check_triggers_once(struct watch *watch)
{
    if (!TAKE_VALUE(watch->has_checked_triggers, true))
        triggers_warn_of_idle(&watch->triggers);
}

static void save_last_of_target(struct watch *watch, enum save_cause cause)
{
    if (!TAKE_VALUE(watch->is_target_unsaved, false))
        return;
    check_triggers_once(watch);
    save_triggers(watch);
    save_period(watch, true);
    save_window(watch, cause);
}

static void handle_segment(void *context, const struct segment *segment)
{
    struct watch *watch = context;
    const struct watch_settings *settings = watch->settings;
    const struct profile *profile = &segment->profile;
    uint64_t end_ns = profile->start_ns + profile->duration_ns;
    if (!TAKE_VALUE(watch->is_target_unsaved, true))
        watch->target_start_ns = profile->start_ns;
    message_new_notes(&watch->saver.told_notes, profile);
    if (settings->every_ns)
        add_to_period(watch, segment);
    if (triggers_see(&watch->triggers, profile))
        drop(&watch->worst);
    if (watch->triggers.count && end_ns >= triggers_complete_ns(&watch->triggers) &&
        end_ns >= watch->triggers.worst.ts_ns + settings->window_ns / 2)
        keep_worst(watch);
    if (end_ns > watch->target_start_ns + IDLE_WARNING_NS)
        check_triggers_once(watch);
}

static void set_alarm(const struct watch *watch)
{
    uint64_t due_ns = MIN(triggers_due_ns(&watch->triggers), watch->period_end_ns);
    struct itimerspec alarm = {.it_value = timespec_from_ns(due_ns == UINT64_MAX ? 0 : due_ns)};
    timerfd_settime(watch->alarm_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
}

static bool handle_wake(void *context)
{
    struct watch *watch = context;
    uint64_t every_ns = watch->settings->every_ns, now_ns = clock_now_ns();
    if (now_ns >= triggers_due_ns(&watch->triggers)) {
        live_cut(watch->live);
        save_triggers(watch);
    }
    if (now_ns >= watch->period_end_ns) {
        watch->period_end_ns = now_ns + every_ns - (now_ns - watch->period_end_ns) % every_ns;
        live_cut(watch->live);
        save_period(watch, false);
    }
    set_alarm(watch);
    return true;
}

static void handle_signal(void *context, int number)
{
    struct watch *watch = context;
    if (number == SIGUSR1) {
        message_error(live_dump(watch->live));
    } else if (number == SIGUSR2) {
        live_cut(watch->live);
        if (window_facts(watch->window).newest_serial)
            save_window(watch, CAUSE_SIGNAL);
        else
            message_print("SIGUSR2: nothing has been sampled yet");
    }
}

static void handle_event(void *context, enum live_event event)
{
    struct watch *watch = context;
    uint64_t every_ns = watch->settings->every_ns;
    if (event == LIVE_ATTACHED && every_ns)
        watch->period_end_ns = clock_now_ns() + every_ns;
    else if (event == LIVE_TARGET_GONE)
        save_last_of_target(watch, CAUSE_EXIT);
    set_alarm(watch);
}

/* Each segment has its own copy of the names, so segments are short only if a trigger or a client awaits them. */
static uint64_t choose_segment_ns(const struct watch_settings *settings)
{
    bool is_awaited = settings->triggers.on_hold_ns || settings->on_spans.count || settings->server.listen;
    return MIN(is_awaited ? SHORT_SEGMENT_NS : LONG_SEGMENT_NS, settings->window_ns / MIN_SEGMENTS_IN_WINDOW);
}

static void watch_deinit(struct watch *watch)
{
    window_close(watch->window);
    server_stop(watch->server);
    live_free(watch->live);
    window_free(watch->window);
    close_pointee(&watch->alarm_fd);
    saver_deinit(&watch->saver);
    triggers_deinit(&watch->triggers);
    drop(&watch->worst);
    drop(&watch->period);
    watch_settings_deinit(watch->settings);
    trace_config_deinit(&watch->config);
}

static struct error *run_to_the_end(struct watch *watch, int *status)
{
    struct error *error = live_run(watch->live);
    save_last_of_target(watch, CAUSE_END);
    server_stop(TAKE_POINTER(watch->server));
    size_t failure_count = watch->saver.failure_count;
    bool has_failed = error || failure_count;
    int failure = error && error->is_usage ? STATUS_USAGE : STATUS_FAILED;
    /* Reported now, as a launched command may run for long yet. */
    if (!message_error(error) && !window_facts(watch->window).newest_serial)
        message_print("nothing was sampled, so nothing was saved");
    if (failure_count)
        message_print("%zu save%s failed", failure_count, failure_count == 1 ? "" : "s");
    TRY(live_finish(watch->live, status));
    if (has_failed)
        *status = failure;
    return NULL;
}

static struct error *run_watch(struct invocation *call)
{
    struct watch_settings *settings = call->settings;
    settings->recording.target.command = call->command;
    CLEANUP(watch_deinit)
    struct watch watch = {
        .settings = settings,
        .window = window_new(settings->window_ns, MAX_WINDOW_BYTES),
        .saver = {&settings->saving, &settings->recording.sampling, &settings->render, settings->messages},
        .triggers.settings = &settings->triggers,
        .period_end_ns = UINT64_MAX,
        .alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), /* Without it, a save is only a little late. */
    };
    TRY(trace_config_apply(&settings->recording.trace, &watch.config));
    TRY(watch_settings_complete(settings));
    if (watch.config.trace_path)
        message_print("\"trace_file_on_start\" is ignored: for traces in --dir, add --format chrometrace");
    struct live_plan plan = {
        .settings = &settings->recording,
        .render = &settings->render,
        .messages = settings->messages,
        .signals = call->signals,
        .window = watch.window,
        .segment_ns = choose_segment_ns(settings),
        .waits = true,
        .wake_fd = watch.alarm_fd,
        .on_wake = handle_wake,
        .on_segment = handle_segment,
        .on_signal = handle_signal,
        .on_event = handle_event,
        .context = &watch,
    };
    TRY(live_new(&plan, &watch.live));
    TRY(saver_prepare(&watch.saver));
    if (settings->server.listen)
        TRY(server_start(&settings->server, &plan, watch.live, &watch.server));
    return run_to_the_end(&watch, &call->status);
}

const struct command watch_command = {
    .name = "watch",
    .summary = "Keep the recent past, and save it on a signal, a long hold or a timer",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN | --cgroup PATH | --system | -- COMMAND...)",
    .examples = "  perfspy watch --pid 1234 --dir saves        # kill -USR2 saves, -USR1 dumps\n"
                "  perfspy watch --pgrep app.py --gil --on-hold 50ms --dir stutters\n"
                "  perfspy watch --pid 1234 --trace draw_frame --on-span draw_frame:16ms\n"
                "  perfspy watch --pgrep redis-server --every 60s --keep 1440 -f pprof\n"
                "  perfspy watch --pid 1234 --listen\n",
    .options = watch_options,
    .settings_size = sizeof(struct watch_settings),
    .can_launch = true,
    .run = run_watch,
};
