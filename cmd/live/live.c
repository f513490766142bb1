#include "cmd/live/live.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "cmd/cli/messages.h"
#include "cmd/dump.h"
#include "cmd/live/command_output.h"
#include "cmd/live/search.h"
#include "cmd/session/recording.h"
#include "sampler/target/process_command.h"

#define LONGEST_SLEEP_NS (250 * NS_PER_MS)
#define SWITCH_PATIENCE_NS (2 * NS_PER_S)

struct live {
    struct live_plan plan;
    struct live_search search;
    struct command_output output;
    uint64_t deadline_ns;
    bool is_ending;

    /* Shared with the threads that call live_switch() and live_status(). */
    atomic_bool should_sample;
    int switch_fd;        /* An eventfd that becomes readable when `should_sample` may have changed. */
    pthread_mutex_t lock; /* Guards `status`. */
    pthread_cond_t has_changed;
    struct live_status status;

    /* The rest is about the latest target. We are attached while the recording has a recorder. */
    struct recording_settings settings;
    struct target target;
    struct outputs no_outputs;
    struct profile profile;
    struct recording recording;
    bool is_suspended;
    uint64_t cut_due_ns;
};

const char *live_state_name(enum live_state state)
{
    static const char *const names[] = {
        [LIVE_WAITING] = "waiting", [LIVE_SAMPLING] = "sampling", [LIVE_STOPPED] = "stopped", [LIVE_ENDED] = "ended"};
    return names[state];
}

struct error *live_new(const struct live_plan *plan, struct live **live)
{
    TRY(target_check_usage(&plan->settings->target));
    TRY(recording_check_usage(plan->settings));
    plan->signals->catches_requests = true;
    TRY(signals_catch(plan->signals));
    *live = must_alloc(sizeof **live);
    **live = (struct live){.plan = *plan,
                           .output = {-1, -1},
                           .should_sample = true,
                           .switch_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .has_changed = PTHREAD_COND_INITIALIZER,
                           .recording.launch.exit_fd = -1};
    (*live)->plan.waits &= plan->settings->target.pattern != NULL;
    struct error *error = (*live)->switch_fd < 0 ? error_from_errno(errno, "cannot make an eventfd") : NULL;
    if (!error && plan->owns_terminal && plan->settings->target.command)
        error = command_output_start(&(*live)->output);
    if (error)
        live_free(TAKE_POINTER(*live));
    return error;
}

void live_free(struct live *live)
{
    if (!live)
        return;
    live_search_deinit(&live->search);
    command_output_deinit(&live->output);
    target_deinit(&live->target);
    profile_deinit(&live->profile);
    close_pointee(&live->switch_fd);
    free(live);
}

struct live_status live_status(struct live *live)
{
    HOLD_MUTEX(&live->lock);
    return live->status;
}

void live_switch(struct live *live, bool samples)
{
    struct timespec deadline = timespec_from_ns(clock_now_ns() + SWITCH_PATIENCE_NS);
    HOLD_MUTEX(&live->lock);
    live->should_sample = samples;
    eventfd_write(live->switch_fd, 1);
    while (live->should_sample == samples && live->status.state != LIVE_ENDED &&
           (live->status.state == LIVE_STOPPED) == samples &&
           pthread_cond_clockwait(&live->has_changed, &live->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
}

static void post_status(struct live *live, const struct live_status *status)
{
    HOLD_MUTEX(&live->lock);
    live->status = *status;
    pthread_cond_broadcast(&live->has_changed);
}

static void post_state(struct live *live, enum live_state state, bool is_attached)
{
    struct live_status status = live_status(live);
    status.state = state;
    if (!is_attached)
        status.pid = 0;
    post_status(live, &status);
}

/* What does not fit is cut off between two characters. */
static void copy_printable(char *buffer, size_t size, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    size_t length = strnlen(text, size - 1);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    *(char *)mempcpy(buffer, text, length) = '\0';
}

static void post_target(struct live *live)
{
    struct live_status status = {.state = LIVE_SAMPLING,
                                 .pid = live->recording.pids.count ? live->recording.pids.items[0] : 0,
                                 .rate_hz = live->profile.rate_hz,
                                 .attach_count = live_status(live).attach_count + 1};
    copy_printable(status.program, sizeof status.program, live->target.program);
    copy_printable(status.command, sizeof status.command, live->target.command_line);
    copy_printable(status.backend, sizeof status.backend, profile_string(&live->profile, live->profile.backend));
    post_status(live, &status);
}

static void deliver(struct live *live, struct profile *profile)
{
    window_add(live->plan.window, profile);
    CLEANUP(segment_release_pointee)
    const struct segment *segment =
        window_next(live->plan.window, window_facts(live->plan.window).newest_serial - 1, 0);
    live->plan.on_segment(live->plan.context, segment);
}

static void cut(struct live *live)
{
    /* The next cut is due a little early, as the loop wakes when the backend has samples, and seldom on time. */
    live->cut_due_ns = clock_now_ns() + live->plan.segment_ns - live->plan.segment_ns / 8;
    if (live->plan.waits)
        live_search_remember(&live->search, live->plan.settings->target.pattern, &live->target);
    struct profile segment;
    if (recorder_cut(live->recording.recorder, &segment))
        deliver(live, &segment);
}

void live_cut(struct live *live)
{
    if (!live->recording.recorder || live->is_suspended)
        return;
    recorder_catch_up(live->recording.recorder);
    cut(live);
}

/* Returns whether it was sampling. */
static bool suspend(struct live *live)
{
    if (!live->recording.recorder || TAKE_VALUE(live->is_suspended, true))
        return false;
    recorder_suspend(live->recording.recorder);
    cut(live);
    return true;
}

static void resume(struct live *live)
{
    if (!live->recording.recorder || !TAKE_VALUE(live->is_suspended, false))
        return;
    recorder_resume(live->recording.recorder);
    live->cut_due_ns = clock_now_ns() + live->plan.segment_ns;
}

struct error *live_dump(struct live *live)
{
    if (!live->recording.recorder)
        return error_new("cannot dump: no process is being watched just now");
    if (target_is_crowd(&live->plan.settings->target))
        return error_hint(error_new("cannot dump all of %s", live->target.command_line),
                          "Use `perfspy dump --pid PID`.");
    AUTO_FREE pid_list living = {0};
    struct proc_stat stat;
    ARRAY_APPEND(&living, &live->recording.pids);
    ARRAY_KEEP(pid, &living, proc_read_stat(*pid, &stat) && !proc_has_exited(&stat));
    if (!living.count)
        return error_new("cannot dump: %s has exited", live->target.program);
    /* A thread can have only one tracer. */
    bool has_paused = strcmp(live_status(live).backend, "ptrace") == 0 && suspend(live);
    struct error *error = dump_processes(live->plan.settings, &live->plan.render->view, &living, live->target.program,
                                         live->plan.messages.json ? message_json_line : NULL);
    if (has_paused)
        resume(live);
    return error;
}

static struct error *attach(struct live *live)
{
    live->settings = *live->plan.settings;
    live->settings.sampling.duration_ns = 0;
    if (live->plan.tracks_locks)
        live_target_track_locks(&live->target, &live->settings);
    profile_deinit(&live->profile);
    profile_init(&live->profile, true);
    struct recording_plan plan = {.settings = &live->settings,
                                  .target = &live->target,
                                  .signals = live->plan.signals,
                                  .outputs = &live->no_outputs,
                                  .keep_threads_apart = true,
                                  .is_endless = true,
                                  .view = &live->plan.render->view,
                                  .title = live->plan.render->title,
                                  .is_quiet = live->plan.messages.quiet || live->plan.owns_terminal,
                                  .owns_stdout = live->plan.messages.json,
                                  .owns_terminal = live->plan.owns_terminal,
                                  .output_fd = live->output.fd};
    TRY(recording_start(&live->recording, &plan, &live->profile));
    live->is_suspended = false;
    live->cut_due_ns = clock_now_ns() + live->plan.segment_ns;
    post_target(live);
    live->plan.on_event(live->plan.context, LIVE_ATTACHED);
    return NULL;
}

static void complain(const struct live *live, struct error *error, bool is_new)
{
    if (is_new && !live->plan.owns_terminal)
        message_error(error);
    else
        error_free(error);
}

static void say_why_waiting(const struct live *live, bool is_first)
{
    AUTO_FREE char *pattern = is_first ? target_describe_pattern(&live->plan.settings->target) : NULL;
    if (pattern)
        message_print("waiting for a process that matches '%s'", pattern);
    pid_t pid = live->search.newly_passed_over;
    AUTO_FREE char *command = pid ? process_command(pid, false) : NULL;
    if (command)
        message_print("passing over %s (pid %d): it matches, but is another program", command, pid);
}

static struct error *look_for_target(struct live *live)
{
    bool is_first = !live->search.has_looked;
    target_deinit(&live->target);
    TRY(live_search_look(&live->search, &live->plan.settings->target, &live->target));
    if (!live->target.pids.count) {
        if (!live->plan.messages.quiet && !live->plan.owns_terminal)
            say_why_waiting(live, is_first);
        return NULL;
    }
    pid_t pid = live->target.pids.items[0];
    struct error *error = target_describe(&live->plan.settings->target, &live->target) ?: attach(live);
    if (!error)
        live_search_remember(&live->search, live->plan.settings->target.pattern, &live->target);
    /* A program that has just begun may yet load the lock, and the next one to start may have it. */
    if (!error || error->is_usage || (error->code == ENOLCK && is_first && live_target_has_settled(pid)))
        return error;
    complain(live, error, live_search_fail(&live->search, pid, error));
    return NULL;
}

/* Fails if a lock's name never matched a lock. */
static struct error *detach(struct live *live)
{
    struct profile segment;
    bool has_segment;
    struct error *error = recording_stop_and_cut(&live->recording, &segment, &has_segment);
    if (has_segment)
        deliver(live, &segment);
    enum live_state idle = live->should_sample ? LIVE_WAITING : LIVE_STOPPED;
    post_state(live, live->is_ending ? LIVE_ENDED : idle, false);
    return error;
}

static void handle_signals(struct live *live)
{
    for (struct signal_event event; !live->is_ending && signals_next(live->plan.signals, &event);) {
        if (signals_is_request(event.number)) {
            live->plan.on_signal(live->plan.context, event.number);
        } else if (event.number == SIGTSTP) {
            bool has_paused = suspend(live);
            live->plan.on_event(live->plan.context, LIVE_SUSPENDING);
            signals_stop_self();
            if (has_paused)
                resume(live);
            live->plan.on_event(live->plan.context, LIVE_CONTINUED);
        } else {
            live->recording.stop_signal = event;
            live->is_ending = true;
        }
    }
}

static void obey_switch(struct live *live)
{
    bool samples = live->should_sample, is_attached = live->recording.recorder != NULL;
    if (samples == (live_status(live).state != LIVE_STOPPED))
        return;
    if (samples)
        resume(live);
    else
        suspend(live);
    enum live_state active = is_attached ? LIVE_SAMPLING : LIVE_WAITING;
    post_state(live, samples ? active : LIVE_STOPPED, is_attached);
}

static void await_event(const struct live *live, enum live_state state)
{
    const struct recorder *recorder = live->recording.recorder;
    struct pollfd sources[] = {
        {.fd = live->switch_fd, .events = POLLIN},
        {.fd = live->plan.signals->fd, .events = POLLIN},
        {.fd = live->plan.wake_fd, .events = POLLIN},
        {.fd = live->recording.launch.exit_fd, .events = POLLIN},
        {.fd = recorder ? recorder_fd(recorder) : -1, .events = POLLIN},
    };
    uint64_t now_ns = clock_now_ns(), wake_ns = MIN(now_ns + LONGEST_SLEEP_NS, live->deadline_ns);
    if (state != LIVE_STOPPED)
        wake_ns = MIN(wake_ns, recorder ? live->cut_due_ns + live->plan.segment_ns / 4 : live->search.due_ns);
    struct timespec timeout = timespec_from_ns(wake_ns - MIN(wake_ns, now_ns));
    eventfd_t count;
    if (ppoll(sources, COUNT_OF(sources), &timeout, NULL) > 0 && sources[0].revents)
        eventfd_read(live->switch_fd, &count);
}

static struct error *follow_target(struct live *live)
{
    if (!recording_has_target_ended(&live->recording)) {
        recorder_work(live->recording.recorder);
        if (!live->is_suspended && clock_now_ns() >= live->cut_due_ns)
            cut(live);
        return NULL;
    }
    live->is_ending = !live->plan.waits;
    struct error *error = detach(live);
    if (live->plan.waits)
        complain(live, TAKE_POINTER(error), true);
    live->plan.on_event(live->plan.context, LIVE_TARGET_GONE);
    return error;
}

static struct error *run_loop(struct live *live)
{
    const struct live_plan *plan = &live->plan;
    if (plan->waits) {
        TRY(look_for_target(live));
    } else {
        TRY(target_resolve(&plan->settings->target, &live->target));
        TRY(attach(live));
    }
    uint64_t duration_ns = plan->settings->sampling.duration_ns;
    live->deadline_ns = duration_ns ? clock_now_ns() + duration_ns : UINT64_MAX;
    while (!live->is_ending) {
        await_event(live, live_status(live).state);
        handle_signals(live);
        if (live->is_ending || clock_now_ns() >= live->deadline_ns)
            break;
        obey_switch(live);
        if (live->recording.recorder)
            TRY(follow_target(live));
        else if (live_status(live).state == LIVE_WAITING && clock_now_ns() >= live->search.due_ns)
            TRY(look_for_target(live));
        live->is_ending |= !live->is_ending && !plan->on_wake(plan->context);
    }
    return NULL;
}

struct error *live_run(struct live *live)
{
    struct error *error = run_loop(live);
    live->is_ending = true;
    if (live->recording.recorder)
        error = detach(live);
    post_state(live, LIVE_ENDED, false);
    window_close(live->plan.window);
    return error;
}

void live_print_output(struct live *live)
{
    command_output_release(&live->output);
}

struct error *live_finish(struct live *live, int *status)
{
    struct error *error = recording_finish(&live->recording, status);
    command_output_release(&live->output);
    return error;
}
