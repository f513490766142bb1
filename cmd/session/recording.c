#include "cmd/session/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/session/memory_guard.h"
#include "sampler/target/diagnose.h"
#include "sampler/target/offspring.h"

#define LONGEST_SLEEP_NS (250 * NS_PER_MS)
#define SAVE_INTERVAL_NS (200 * NS_PER_MS) /* With the longest sleep, a kill loses less than half a second. */
#define KEEP_OLD_FILES_NS NS_PER_S
#define RECALL_NS (5 * NS_PER_S)
#define NOTABLE_CPU_NS (100 * NS_PER_MS)

static bool is_launched(const struct recording *recording)
{
    return recording->launch.pid > 0;
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static struct error *prepare_command(struct recording *recording)
{
    const struct recording_plan *plan = &recording->plan;
    TRY(launch_environment_init(&recording->environment, unless_empty(recording->sdk_address),
                                unless_empty(recording->heap_invitation), &plan->settings->trace,
                                plan->target->command));
    struct launch_options options = {
        .argv = plan->target->command,
        .variables = recording->environment.variables.items,
        .signal_mask = plan->signals->inherited_mask,
        .ignores_sigchld = plan->signals->inherited_ignoring_sigchld,
        .stdout_to_stderr = plan->owns_stdout,
        .shuns_terminal = plan->owns_terminal,
        .output_fd = plan->output_fd,
    };
    recording->pids = (pid_list){.items = &recording->launch.pid, .count = 1};
    return launch_prepare(&options, &recording->launch);
}

static uint64_t draw_secret(void)
{
    uint64_t secret;
    return getrandom(&secret, sizeof secret, GRND_NONBLOCK) == sizeof secret ? secret : clock_now_ns();
}

/* The addresses are random, so that no other process can take them first. */
static void choose_addresses(struct recording *recording)
{
    if (recording->profile->has_timeline)
        snprintf(recording->sdk_address, sizeof recording->sdk_address, "perfspy-%d-%016" PRIx64, getpid(),
                 draw_secret());
    if (mode_is_of_heap(recording_mode(recording->plan.settings)))
        snprintf(recording->heap_invitation, sizeof recording->heap_invitation,
                 "perfspy-heap-%016" PRIx64 "/%016" PRIx64, draw_secret(), draw_secret());
}

static void advise(void *context, const char *problem, const char *remedy)
{
    struct recording *recording = context;
    progress_erase(&recording->progress);
    message_print("%s", problem);
    message_detail("%s", remedy);
}

static struct error *start_recorder(struct recording *recording)
{
    const struct recording_plan *plan = &recording->plan;
    struct recorder_options *options = &recording->options;
    *options = recording_to_recorder(plan->settings, &recording->pids);
    options->scope.is_launched = plan->target->command != NULL;
    if (target_is_crowd(&plan->settings->target))
        options->scope =
            (struct scope){plan->target->cgroup ? SCOPE_CGROUP : SCOPE_SYSTEM, .cgroup = plan->target->cgroup};
    if (!plan->is_quiet)
        options->advice_listener = (struct advice_listener){advise, recording};
    options->sampling.has_timeline = recording->profile->has_timeline;
    options->trace.address = unless_empty(recording->sdk_address);
    options->sampling.invitation = unless_empty(recording->heap_invitation);
    options->threads.keeps_apart = plan->keep_threads_apart;
    options->sampling.is_endless = plan->is_endless;
    options->sampling.recall_ns = plan->is_endless ? RECALL_NS : 0;
    options->cache = plan->cache;
    options->calibration = plan->calibration;
    struct lock_options *locks = &options->locks;
    if (plan->on_hold) {
        options->sampling.mode = MODE_WALL;
        locks->is_wanted = locks->lists_holds = true;
        locks->role = LOCK_ROLE_HOLDER;
        locks->on_hold = plan->on_hold;
        locks->context = plan->context;
    } else if (plan->explains_waits) {
        locks->is_wanted = locks->explains_waits = true;
    } else if (locks->is_wanted && options->sampling.has_timeline) {
        /* Whoever reads the profile can leave out the uncontended holds, but could not put them back. */
        locks->times_holds = locks->lists_uncontended = true;
    }
    options->tasks.are_named = locks->lists_holds || locks->times_holds;
    return recorder_start(options, recording->profile, &recording->recorder);
}

static struct error *release_command(struct recording *recording)
{
    struct error *error = launch_release(&recording->launch);
    if (error) {
        recorder_stop(TAKE_POINTER(recording->recorder));
        return error;
    }
    /* Only after its exec can we tell whether the program is 32-bit, and by then it is too late to refuse. */
    struct error *problem = diagnose_target(recording->launch.pid);
    if (problem && problem->code == ENOEXEC)
        profile_add_note(recording->profile, "%s is a 32-bit program. %s", recording->plan.target->program,
                         problem->hint);
    error_free(problem);
    return NULL;
}

static void announce(const struct recording *recording)
{
    const pid_list *pids = &recording->pids;
    AUTO_FREE char *others = pids->count > 1 ? must_format(" and %zu more", pids->count - 1) : NULL;
    const struct target *target = recording->plan.target;
    AUTO_FREE char *subject = pids->count ? must_format("%s (pid %d)%s", target->program, pids->items[0], others ?: "")
                                          : must_strdup(target->command_line);
    message_print("sampling %s at %s%u Hz with %s", subject, *recording->heap_invitation ? "up to " : "",
                  recording->profile->rate_hz, profile_string(recording->profile, recording->profile->backend));
}

static void describe(struct profile *profile, const struct recording_plan *plan)
{
    struct utsname system = {0};
    uname(&system);
    AUTO_FREE char *host =
        must_format("%s (%s %s %s)", system.nodename, system.sysname, system.release, system.machine);
    AUTO_FREE char *options = target_describe_own_command(&plan->settings->target);
    profile->command = profile_add_string(profile, plan->target->command_line);
    profile->title = profile_add_string(profile, plan->title);
    profile->host = profile_add_string(profile, host);
    profile->options = profile_add_string(profile, options);
    bool is_crowd = target_is_crowd(&plan->settings->target);
    profile->merges_programs =
        plan->view ? plan->view->by_program || (is_crowd && !plan->view->splits_programs) : is_crowd;
    profile->has_process_roots = is_crowd || plan->settings->sampling.subprocesses || plan->target->pids.count > 1;
}

struct error *recording_start(struct recording *recording, const struct recording_plan *plan, struct profile *profile)
{
    *recording =
        (struct recording){.plan = *plan, .profile = profile, .pids = plan->target->pids, .launch.exit_fd = -1};
    describe(profile, plan);
    TRY(signals_catch(plan->signals));
    TRY(outputs_begin(plan->outputs, profile));
    choose_addresses(recording);
    struct error *error = plan->target->command ? prepare_command(recording) : NULL;
    if (!error)
        error = start_recorder(recording);
    if (!error && is_launched(recording))
        error = release_command(recording);
    if (error) {
        if (is_launched(recording))
            launch_abandon(&recording->launch);
        launch_environment_deinit(&recording->environment);
        return error;
    }
    if (!plan->is_quiet)
        announce(recording);
    /* Redrawing a line would wipe out what the command prints, its prompts above all. */
    bool command_has_terminal = is_launched(recording) && (plan->owns_stdout || isatty(STDOUT_FILENO));
    progress_init(&recording->progress, plan->shows_progress && !plan->is_quiet && !command_has_terminal);
    return NULL;
}

static void await_event(const struct recording *recording, uint64_t timeout_ns)
{
    struct pollfd sources[] = {
        {.fd = recording->plan.signals->fd, .events = POLLIN},
        {.fd = recording->launch.exit_fd, .events = POLLIN},
        {.fd = recording->recorder ? recorder_fd(recording->recorder) : -1, .events = POLLIN},
    };
    struct timespec timeout = timespec_from_ns(timeout_ns);
    ppoll(sources, COUNT_OF(sources), &timeout, NULL);
}

/* Returns whether a signal asks us to end. */
static bool handle_signals(struct recording *recording)
{
    for (struct signal_event event; signals_next(recording->plan.signals, &event);) {
        if (event.number != SIGTSTP) {
            recording->stop_signal = event;
            return true;
        }
        progress_erase(&recording->progress);
        recorder_suspend(recording->recorder);
        signals_stop_self();
        recorder_resume(recording->recorder);
    }
    return false;
}

/* A daemon that a launched command leaves behind must not keep us waiting. */
bool recording_has_target_ended(const struct recording *recording)
{
    return recorder_is_finished(recording->recorder) ||
           (is_launched(recording) && launch_has_exited(&recording->launch));
}

static void forward_signal(const struct recording *recording, const struct signal_event *event)
{
    if (is_launched(recording) && event->number && !event->is_from_keyboard && event->sender != recording->launch.pid)
        kill(recording->launch.pid, event->number);
}

/* A program can make events faster than they are saved. Each save would then take longer than the last, and we would
 * miss signals and the program's end. */
static void limit_new_items(size_t *count, size_t *saved_count)
{
    const size_t max_per_save = 250000;
    *count = *saved_count = MIN(*count, *saved_count + max_per_save);
}

/* Returns false if saving failed. */
static bool save_if_due(struct recording *recording)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns - recording->saved_ns < SAVE_INTERVAL_NS)
        return true;
    recording->saved_ns = now_ns;
    /* The recorder sets the duration only when it stops. */
    struct profile so_far = *recording->profile;
    so_far.duration_ns = now_ns - so_far.start_ns;
    limit_new_items(&so_far.spans.count, &recording->saved_spans);
    limit_new_items(&so_far.flows.count, &recording->saved_flows);
    limit_new_items(&so_far.counters.count, &recording->saved_counters);
    if (!outputs_save(recording->plan.outputs, &so_far))
        return false;
    /* Drop the files that ours replace, unless a launched command may yet prove to lack a lock, or the heap library. */
    bool may_yet_fail = is_launched(recording) && (lock_settings_names(&recording->plan.settings->locks).count ||
                                                   (*recording->heap_invitation && !so_far.heap.sample_count));
    if (so_far.duration_ns >= KEEP_OLD_FILES_NS && !may_yet_fail)
        outputs_commit(recording->plan.outputs);
    return true;
}

static bool has_memory_left(struct recording *recording, struct memory_guard *guard)
{
    struct error *error = memory_guard_check(guard, recording->profile);
    if (!error)
        return true;
    profile_add_note(recording->profile, "The recording was ended early, for lack of memory. It is whole up to then.");
    recording->early_end = error_context(error, "the recording was ended early");
    return false;
}

static uint64_t left_out_cpu_ns(const struct recording *recording)
{
    return recording->plan.settings->sampling.subprocesses ? 0 : offspring_cpu_ns(&recording->pids);
}

/* A profile of a script, a build or a server's master must not pass for one of the whole job. */
static void note_busy_children(struct profile *profile, uint64_t before_ns, uint64_t after_ns)
{
    if (after_ns > before_ns + MAX(NOTABLE_CPU_NS, profile->target_cpu_ns))
        profile_add_note(profile,
                         "The target's children used %.0f ms of CPU time, more than it did, and were not sampled. Add "
                         "--subprocesses.",
                         (double)(after_ns - before_ns) / NS_PER_MS);
}

struct error *recording_run(struct recording *recording)
{
    const struct recording_plan *plan = &recording->plan;
    uint64_t duration_ns = plan->settings->sampling.duration_ns;
    uint64_t deadline_ns = duration_ns ? recording->profile->start_ns + duration_ns : UINT64_MAX;
    struct memory_guard guard;
    memory_guard_init(&guard, plan->settings->sampling.max_memory_bytes);
    uint64_t children_before_ns = is_launched(recording) ? 0 : left_out_cpu_ns(recording);
    for (uint64_t now_ns; (now_ns = clock_now_ns()) < deadline_ns && !recording_has_target_ended(recording);) {
        await_event(recording, MIN(deadline_ns - now_ns, LONGEST_SLEEP_NS));
        if (handle_signals(recording))
            break;
        recorder_work(recording->recorder);
        progress_update(&recording->progress, recording->profile, duration_ns);
        if (!has_memory_left(recording, &guard) || !save_if_due(recording) ||
            (plan->on_wake && !plan->on_wake(plan->context)))
            break;
    }
    memory_guard_release();
    progress_erase(&recording->progress);
    if (plan->on_exit && is_launched(recording) && recording_has_target_ended(recording))
        plan->on_exit(recording->launch.pid, plan->context);
    struct error *error = recorder_check_target(recording->recorder);
    recorder_stop(TAKE_POINTER(recording->recorder));
    note_busy_children(recording->profile, children_before_ns, left_out_cpu_ns(recording));
    if (error)
        outputs_abandon(plan->outputs);
    forward_signal(recording, &recording->stop_signal);
    return error;
}

struct error *recording_stop_and_cut(struct recording *recording, struct profile *segment, bool *has_segment)
{
    struct error *error = recorder_check_target(recording->recorder);
    *has_segment = recorder_stop_and_cut(TAKE_POINTER(recording->recorder), segment);
    forward_signal(recording, &recording->stop_signal);
    return error;
}

static void await_command_briefly(struct recording *recording)
{
    await_event(recording, LONGEST_SLEEP_NS);
    for (struct signal_event event; signals_next(recording->plan.signals, &event);) {
        if (event.number == SIGTSTP) {
            signals_stop_self();
        } else if (!recording->plan.signals->catches_requests || !signals_is_request(event.number)) {
            recording->stop_signal = event;
            forward_signal(recording, &event);
        }
    }
}

static struct error *await_command(struct recording *recording, int *status)
{
    for (int waits = 0; !launch_has_exited(&recording->launch); waits++) {
        /* Say nothing during the first wait, as the command may be on its way out. */
        if (waits == 1 && !recording->plan.is_quiet)
            message_print("waiting for %s (pid %d) to exit", recording->plan.target->program, recording->launch.pid);
        await_command_briefly(recording);
    }
    launch_environment_deinit(&recording->environment);
    return launch_reap(&recording->launch, status);
}

struct error *recording_finish(struct recording *recording, int *status)
{
    struct error *error = is_launched(recording) ? await_command(recording, status) : NULL;
    if (error)
        error_free(TAKE_POINTER(recording->early_end));
    return error ?: TAKE_POINTER(recording->early_end);
}
