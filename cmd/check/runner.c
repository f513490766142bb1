#include "cmd/check/runner.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/session/recording.h"
#include "cmd/session/rendering.h"
#include "cmd/session/summary.h"
#include "sampler/target/proc.h"

enum {
    TIMER_RATE_HZ = 10000,
    SWEEP_RATE_HZ = 4000, /* A sample by ptrace, or of the wall clock, costs several times as much. */
    HOLD_RATE_HZ = 1000
};

struct error *runner_check_usage(const struct run_settings *settings, bool is_for_budgets)
{
    if (!settings->recording.target.command || !settings->recording.target.command[0])
        return error_hint(error_usage("no command to measure"), "Give it after --, as in: -- ./benchmark --size 100");
    if (settings->recording.trace.patterns.count && !settings->filters.spans.count)
        return error_hint(error_usage("--trace only makes spans for --span"),
                          "Add --span '%s', or choose a function with --focus.",
                          settings->recording.trace.patterns.items[0]);
    enum mode mode = recording_mode(&settings->recording);
    if (mode_weighs_bytes(mode) && !(mode_is_of_heap(mode) && is_for_budgets))
        return error_hint(
            error_usage("snapshots and baselines measure time, so they cannot take --mode %s", mode_name(mode)),
            "Record each version with `perfspy record --mode %s`, and compare with `perfspy diff`.\n"
            "Or limit the heap: perfspy check --mode heap --budget 'encode<=8MB' -- COMMAND",
            mode_name(mode));
    return recording_check_usage(&settings->recording);
}

static off_t prepare_input(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode))
        return lseek(STDIN_FILENO, 0, SEEK_CUR);
    int waiting = 0;
    if (!isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0)
        message_print("the command will not get what is piped in, as only one run could read it: use < FILE");
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    return -1;
}

static void choose_backend_and_rate(struct recording_settings *settings)
{
    struct sampling_settings *sampling = &settings->sampling;
    if (mode_is_of_heap(recording_mode(settings)))
        return;
    if (sampling->backend == BACKEND_AUTO && !sampling->kernel) {
        struct error *error = recorder_probe_ebpf();
        if (error)
            sampling->backend = BACKEND_PTRACE;
        error_free(error);
    }
    bool uses_timers =
        sampling->backend != BACKEND_PTRACE && mode_trigger(recording_mode(settings)) == TRIGGER_CPU_TIMER;
    if (!sampling->rate_hz)
        sampling->rate_hz = uses_timers ? TIMER_RATE_HZ : SWEEP_RATE_HZ;
}

void runner_init(struct runner *runner, const struct run_settings *settings, struct signals *signals)
{
    *runner = (struct runner){
        .settings = *settings,
        .signals = signals,
        .cache = recorder_cache_new(),
        .input_offset = prepare_input(),
        .shows_progress = !settings->messages.quiet && isatty(STDERR_FILENO),
    };
    if (settings->render.view.by_line || settings->render.view.by_thread)
        message_print("--lines and --threads do nothing here, as lines and threads do not survive a rebuild");
    /* A benchmark is often started by a script, and its children's time is part of the job. */
    runner->settings.recording.sampling.subprocesses = true;
    choose_backend_and_rate(&runner->settings.recording);
}

void runner_deinit(struct runner *runner)
{
    recorder_cache_free(runner->cache);
    map_deinit(&runner->told_notes);
}

static struct error *explain_failure(const struct target *target, int status)
{
    const char *signal_name = status > STATUS_SIGNAL_BASE ? sigabbrev_np(status - STATUS_SIGNAL_BASE) : NULL;
    struct error *error =
        signal_name ? error_new("'%s' ended with status %d (SIG%s)", target->command_line, status, signal_name)
                    : error_new("'%s' exited with status %d", target->command_line, status);
    return error_hint(error, "A run that fails measures nothing. Make the command succeed by itself first.");
}

static void ignore_hold(void *context, const struct profile *profile, const struct hold *hold,
                        const struct waiter *waiters)
{
    (void)context, (void)profile, (void)hold, (void)waiters;
}

static struct error *record(struct runner *runner, struct recording_plan plan, char *const *command,
                            struct profile *profile)
{
    CLEANUP(target_deinit) struct target target = {0};
    struct target_settings wanted = {.command = command,
                                     .keeps_command_line = plan.settings->target.keeps_command_line};
    TRY(target_resolve(&wanted, &target));
    struct outputs none = {0};
    plan.target = &target;
    plan.title = runner->settings.render.title;
    plan.signals = runner->signals;
    plan.outputs = &none;
    plan.cache = runner->cache;
    plan.keep_threads_apart |= profile->has_timeline;
    plan.owns_stdout = plan.is_quiet = true;
    if (runner->input_offset >= 0)
        lseek(STDIN_FILENO, runner->input_offset, SEEK_SET);
    struct recording recording;
    TRY(recording_start(&recording, &plan, profile));
    struct error *error = recording_run(&recording);
    int status = 0;
    struct error *exit_error = recording_finish(&recording, &status);
    runner->is_interrupted = recording.stop_signal.number != 0;
    if (!exit_error && status && !runner->is_interrupted)
        exit_error = explain_failure(&target, status);
    /* A command that fails may not have got as far as its locks. */
    if (exit_error || runner->is_interrupted)
        error_free(TAKE_POINTER(error));
    return exit_error ?: error;
}

static void init_profile(const struct runner *runner, struct profile *profile)
{
    profile_init(profile,
                 runner->settings.filters.spans.count || recording_mode(&runner->settings.recording) == MODE_HEAP_PEAK);
}

static struct error *apply_filters(const struct runner *runner, struct profile *profile)
{
    const struct run_settings *settings = &runner->settings;
    if (settings->filters.spans.count && profile->lost_events)
        return error_hint(error_new("--span cannot measure a run in which %ju spans or other events were lost",
                                    (uintmax_t)profile->lost_events),
                          "Mark up fewer, longer spans, or use --focus.");
    if (settings->filters.spans.count && !profile->spans.count)
        return error_hint(error_new("--span needs spans, and the command made none"),
                          "Mark them with the SDK, or make a span of each call of a function with --trace NAME.");
    struct filter filter = inputs_filter(&settings->filters, &settings->render.view);
    filter.omits_unsampled_time = filter.keeps_stackless_holds = true;
    /* As when a profile is read, --thread keeps those threads during a span, rather than the span's own. */
    static const char *const every_thread = "*";
    if (settings->recording.sampling.thread_globs.count && filter.spans.count)
        filter.threads = (struct pattern_list){&every_thread, 1};
    double whole_weight = profile_total_weight(profile);
    TRY(filter_apply(&filter, profile));
    /* The gate adds lost samples to the kept ones, which answer for only their share of them. */
    double kept_share = whole_weight > 0 ? profile_total_weight(profile) / whole_weight : 1;
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        profile->tallies[tally] = (uint64_t)llround((double)profile->tallies[tally] * kept_share);
    return NULL;
}

struct error *runner_check_filtered(const struct runner *runner, char *const *command,
                                    const struct snapshot_builder *builder)
{
    if (!runner_has_filters(&runner->settings) || runner->is_interrupted || profile_total_weight(&builder->stacks) > 0)
        return NULL;
    return error_hint(error_new("no sample of %s passed --focus, --ignore and --span", command[0]),
                      "%sTo try a pattern, record one run and give it to `perfspy report`.",
                      runner->settings.filters.ignore.count
                          ? "--ignore drops whole stacks, so to leave out a test runner, --focus on the tests. "
                          : "");
}

struct error *runner_warm_up(struct runner *runner, char *const *command)
{
    for (size_t i = 0; i < runner->settings.warm_ups && !runner->is_interrupted; i++) {
        CLEANUP(profile_deinit) struct profile profile;
        init_profile(runner, &profile);
        /* The runs share the BPF programs that the first one loads, so a warm-up must ask for calibration too. */
        struct calibration unused;
        struct recording_plan plan = {.settings = &runner->settings.recording, .calibration = &unused};
        TRY(record(runner, plan, command, &profile));
    }
    return NULL;
}

struct pace_reading {
    const struct profile *profile;
    struct calibration calibration;
    bool is_taken; /* False if --duration cut the run short: its length then says nothing of the machine's speed. */
};

/* Times the calibration loops as the command exits, under the conditions that it had: the same CPU, the same load on
 * that CPU's neighbours, and the interrupts of the sampling timer. */
static void read_pace(pid_t pid, void *context)
{
    struct pace_reading *reading = context;
    struct proc_stat stat;
    int cpu = proc_read_stat(pid, &stat) ? stat.cpu : CALIBRATION_ANY_CPU;
    calibration_measure(reading->profile->mode, cpu, &reading->calibration);
    reading->is_taken = true;
}

struct error *runner_add_run(struct runner *runner, char *const *command, struct snapshot_builder *builder)
{
    if (runner->is_interrupted)
        return NULL;
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(runner, &profile);
    struct pace_reading reading = {.profile = &profile};
    struct recording_plan plan = {.settings = &runner->settings.recording,
                                  .calibration = &reading.calibration,
                                  .on_exit =
                                      mode_weighs_bytes(recording_mode(&runner->settings.recording)) ? NULL : read_pace,
                                  .context = &reading};
    TRY(record(runner, plan, command, &profile));
    if (runner->is_interrupted)
        return NULL;
    /* `auto` may have had to settle for ptrace after all. Every run must be sampled alike. */
    runner->settings.recording.sampling.backend =
        strcmp(profile_string(&profile, profile.backend), "ptrace") == 0 ? BACKEND_PTRACE : BACKEND_EBPF;
    summary_explain_if_empty(&profile, &runner->settings.recording.sampling);
    message_new_notes(&runner->told_notes, &profile);
    TRY(apply_filters(runner, &profile));
    snapshot_builder_add_run(builder, &profile, reading.is_taken ? &reading.calibration : NULL);
    return NULL;
}

struct error *runner_record_holds(struct runner *runner, char *const *command, const struct budget *budget,
                                  struct profile *profile)
{
    init_profile(runner, profile);
    const char *name = budget->name;
    struct recording_settings settings = runner->settings.recording;
    settings.sampling.has_mode = false;
    settings.sampling.rate_hz = HOLD_RATE_HZ;
    settings.locks = (struct lock_settings){
        .held = {.items = &name, .count = 1},
        .threshold_ns = budget_hold_threshold_ns(budget),
        /* A Python with one thread never lets go of the GIL, and keeps nobody waiting. */
        .uncontended = strcasecmp(name, GIL_NAME) != 0,
    };
    struct recording_plan plan = {.settings = &settings, .keep_threads_apart = true, .on_hold = ignore_hold};
    TRY(record(runner, plan, command, profile));
    message_new_notes(&runner->told_notes, profile);
    return runner->is_interrupted ? NULL : apply_filters(runner, profile);
}

void runner_show_progress(const struct runner *runner, size_t done, size_t planned)
{
    if (runner->shows_progress)
        fprintf(stderr, done < planned ? "\033[Krun %zu of %zu\r" : "\033[K", done + 1, planned);
}

struct error *store_runs(const char *value, void *field)
{
    long runs;
    if (!option_parse_count(value, SNAPSHOT_MAX_RUNS, &runs))
        return error_usage("expected a whole number from 1 to %d, not '%s'", SNAPSHOT_MAX_RUNS, value);
    *(size_t *)field = (size_t)runs;
    return NULL;
}

static struct error *store_runs_or_none(const char *value, void *field)
{
    *(size_t *)field = 0;
    return strcmp(value, "0") == 0 ? NULL : store_runs(value, field);
}

#define SETTINGS struct run_settings
const struct option_spec run_options[] = {
    {.heading = "Runs"},
    {"runs", 0, "how many to measure (default: 10)", VALUE("N", store_runs, runs)},
    {"warm-up", 0, "how many to throw away first (default: 1)", VALUE("N", store_runs_or_none, warm_ups),
     .initial = "1"},
    {"duration", 'd', "sample only this much of each run",
     VALUE("TIME", store_time_limit, recording.sampling.duration_ns)},
    {"rate", 'r', "samples a second (default: 10000 for CPU time by eBPF, else 4000)",
     VALUE("HZ", store_rate, recording.sampling.rate_hz)},
    {MODE_OPTION("what to count", recording.sampling)},
    {IDLE_OPTION(recording.sampling)},
    {INCLUDE(lock_role_options, recording.locks)},
    {.heading = "What to judge"},
    {INCLUDE(stack_filter_options, filters)},
    {"trace", 0, "for --span: a span for each call of this function; repeatable",
     VALUE("GLOB", store_in_set, recording.trace.patterns)},
    {INCLUDE(capture_options, recording)},
    {INCLUDE(view_options, render)},
    {INCLUDE(symbol_options, recording.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};
