#include "cmd/session/recording_settings.h"

#include "base/memory.h"

const char *mode_choice(size_t index)
{
    return mode_name((enum mode)index);
}

struct error *store_mode(const char *value, void *field)
{
    struct sampling_settings *sampling = field;
    sampling->has_mode = true;
    return option_choose(mode_choice, value, &sampling->mode);
}

static const char *backend_choice(size_t index)
{
    static const char *const names[] = {
        [BACKEND_AUTO] = "auto", [BACKEND_EBPF] = "ebpf", [BACKEND_PTRACE] = "ptrace", NULL};
    return names[index];
}

static struct error *store_backend(const char *value, void *field)
{
    return option_choose(backend_choice, value, field);
}

#define SETTINGS struct recording_settings
const struct option_spec recording_options[] = {
    {.heading = "Sampling"},
    {DURATION_OPTION(sampling.duration_ns)},
    {"rate", 'r', "samples a second, up to 10000 (default: 100; memory and heap 1000)",
     VALUE("HZ", store_rate, sampling.rate_hz)},
    {MODE_OPTION("what to count", sampling)},
    {IDLE_OPTION(sampling)},
    {.heading = "Locks"},
    {INCLUDE(lock_role_options, locks)},
    {"track-lock", 0, "keep every sample, and note who holds this lock; repeatable",
     VALUE("NAME", store_in_set, locks.tracked)},
    {"threshold", 0, "save holds at least this long (default: 10ms)", THRESHOLD_VALUE(locks.threshold_ns)},
    {.table = span_options},
    {"config", 0, "read what to trace from JSON", VALUE("FILE", store_one_path, trace.config_path)},
    {.table = capture_options},
    {0},
};

const struct option_spec span_options[] = {
    {.heading = "Spans"},
    {"trace", 0, "a span for each call of this function or callable; repeatable",
     VALUE("GLOB", store_in_set, trace.patterns)},
    {"trace-qt-events", 0, "a span for each event that Qt delivers", FLAG(trace.qt_events)},
    {0},
};

const struct option_spec capture_options[] = {
    {.table = all_threads_capture_options},
    {THREAD_OPTION(sampling.thread_globs)},
    {0},
};

const struct option_spec all_threads_capture_options[] = {
    {.heading = "Capture"},
    {"backend", 0, "how to sample", VALUE("NAME", store_backend, sampling.backend), .choice = backend_choice},
    {"nonblocking", 0, "never stop the target: --backend ebpf", FIELD(sampling.backend), .store = store_backend,
     .implied = "ebpf"},
    {"subprocesses", 's', "follow children, with a root frame for each process", FLAG(sampling.subprocesses)},
    {"native", 'n', "in Python, interleave native frames", FLAG(sampling.native)},
    {"kernel", 0, "add kernel frames (eBPF only)", FLAG(sampling.kernel)},
    {"command-line", 0, "keep the target's arguments in outputs, passwords and all", FLAG(target.keeps_command_line)},
    {0},
};

enum mode recording_mode(const struct recording_settings *settings)
{
    if (settings->sampling.has_mode)
        return settings->sampling.mode;
    return lock_settings_given(&settings->locks)->count || settings->sampling.tasks ? MODE_WALL : MODE_CPU;
}

static struct error *check_crowd_usage(const struct recording_settings *settings)
{
    const char *target = settings->target.cgroup ? "--cgroup" : "--system";
    const struct trace_settings *trace = &settings->trace;
    if (settings->sampling.backend == BACKEND_PTRACE)
        return error_hint(error_usage("%s needs the eBPF backend", target), "Leave out --backend ptrace.");
    if (mode_weighs_bytes(recording_mode(settings)))
        return error_hint(error_usage("--mode %s cannot go with %s", mode_name(recording_mode(settings)), target),
                          "Give the process with --pid, and add --subprocesses for its children.");
    if (trace->patterns.count || trace->qt_events || trace->config_path)
        return error_hint(error_usage("spans cannot be traced with %s", target),
                          "Give the process with --pid, and add --subprocesses for its children.");
    return NULL;
}

struct error *recording_check_usage(const struct recording_settings *settings)
{
    const struct sampling_settings *sampling = &settings->sampling;
    if (target_is_crowd(&settings->target))
        TRY(check_crowd_usage(settings));
    if (sampling->kernel && mode_is_of_heap(recording_mode(settings)))
        return error_hint(error_usage("--kernel cannot go with --mode %s, as the kernel does not call malloc()",
                                      mode_name(recording_mode(settings))),
                          "Leave out --kernel.");
    if (sampling->kernel && sampling->backend == BACKEND_PTRACE)
        return error_hint(error_usage("--kernel needs the eBPF backend"), "Leave out --kernel or --backend ptrace.");
    if (sampling->locals && (sampling->kernel || sampling->backend == BACKEND_EBPF))
        return error_hint(error_usage("--locals needs the ptrace backend, which holds a thread still while it is read"),
                          "Leave out --locals or %s.",
                          sampling->kernel ? "--kernel" : "--backend ebpf (--nonblocking)");
    if (sampling->tasks && mode_trigger(recording_mode(settings)) != TRIGGER_SWEEP)
        return error_hint(error_usage("--tasks samples on the wall clock, and cannot go with --mode %s",
                                      mode_name(recording_mode(settings))),
                          "Leave out --mode. For the CPU time or memory of tasks, leave out --tasks.");
    if (sampling->tasks && lock_settings_role(&settings->locks) != LOCK_ROLE_ANY)
        return error_hint(error_usage("--tasks cannot go with --lock-held or --lock-waiting, which keep only threads"),
                          "Leave out one of them, or use --track-lock.");
    return lock_settings_check(&settings->locks, mode_traits(recording_mode(settings)));
}

struct recorder_options recording_to_recorder(const struct recording_settings *settings, const pid_list *pids)
{
    const struct sampling_settings *sampling = &settings->sampling;
    const struct lock_settings *locks = &settings->locks;
    return (struct recorder_options){
        .scope = {.kind = sampling->subprocesses ? SCOPE_TREE : SCOPE_PIDS,
                  .pids = pids->items,
                  .pid_count = pids->count},
        .backend = sampling->locals ? BACKEND_PTRACE : sampling->backend,
        .sampling = {.mode = recording_mode(settings),
                     .rate_hz = sampling->rate_hz ?: mode_traits(recording_mode(settings))->default_rate_hz,
                     .duration_ns = sampling->duration_ns},
        .stacks = {.kernel = sampling->kernel, .native = sampling->native, .reads_locals = sampling->locals},
        .threads = {.globs = sampling->thread_globs.items,
                    .glob_count = sampling->thread_globs.count,
                    .keeps_command_line = settings->target.keeps_command_line},
        .locks = {.is_wanted = lock_settings_given(locks)->count > 0,
                  .role = lock_settings_role(locks),
                  .names = lock_settings_names(locks).items,
                  .name_count = lock_settings_names(locks).count,
                  .threshold_ns = locks->threshold_ns,
                  .lists_uncontended = locks->uncontended},
        .tasks = {.are_sampled = sampling->tasks,
                  .are_pointed_out = recording_mode(settings) == MODE_WALL &&
                                     lock_settings_role(locks) == LOCK_ROLE_ANY && settings->offers_tasks},
        .trace = {.patterns = settings->trace.patterns.items,
                  .pattern_count = settings->trace.patterns.count,
                  .strict_count = settings->trace.patterns.count - settings->trace.config_count,
                  .qt_events = settings->trace.qt_events},
        .debug_search = symbol_settings_search(&settings->symbols),
    };
}
