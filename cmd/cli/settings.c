#include "cmd/cli/settings.h"

#include "base/clock.h"
#include "base/memory.h"

#define DEFAULT_TOLERANCE_PCT 5
#define DEFAULT_THRESHOLD_NS (10 * NS_PER_MS)

enum {
    DEFAULT_RATE_HZ = 100,
    DEFAULT_MEMORY_RATE_HZ = 1000 /* A hundred megabytes can come within a few ticks of the other. */
};

void settings_init(struct settings *settings)
{
    *settings = (struct settings){
        .sampling.rate_hz = RATE_NOT_GIVEN,
        .sampling.mode = MODE_NOT_GIVEN,
        .locks.threshold_ns = DEFAULT_THRESHOLD_NS,
        .gate = {.warm_ups = 1, .tolerance_pct = DEFAULT_TOLERANCE_PCT},
        .render.min_width_percent = RENDER_DEFAULT_MIN_WIDTH_PERCENT,
    };
}

void settings_deinit(struct settings *settings)
{
    free(settings->target.pids.items);
    free(settings->sampling.thread_globs.items);
    free(settings->locks.held.items);
    free(settings->locks.waiting.items);
    free(settings->locks.tracked.items);
    free(settings->trace.patterns.items);
    free(settings->filter.spans.items);
    free(settings->filter.focus.items);
    free(settings->filter.ignore.items);
    free(settings->gate.budgets.items);
    free(settings->watch.on_spans.items);
    free(settings->watch.formats.items);
    free(settings->watch.hosts.items);
    free(settings->symbols.debug_dirs.items);
    free(settings->output.paths.items);
    free(settings->operands.items);
}

static struct error *check_backend(const struct settings *settings)
{
    const struct sampling_settings *sampling = &settings->sampling;
    if (sampling->kernel && sampling->backend == BACKEND_PTRACE)
        return error_hint(error_usage("--kernel needs the eBPF backend"), "Leave out --kernel or --backend ptrace.");
    if (sampling->locals && (sampling->kernel || sampling->backend == BACKEND_EBPF))
        return error_hint(error_usage("--locals needs the ptrace backend, which holds a thread still while it is read"),
                          "Leave out --locals or %s.",
                          sampling->kernel ? "--kernel" : "--backend ebpf (--nonblocking)");
    return NULL;
}

const text_list *settings_lock_names(const struct lock_settings *locks)
{
    if (locks->tracked.count)
        return &locks->tracked;
    return locks->waiting.count ? &locks->waiting : &locks->held;
}

struct error *settings_check_locks(const struct settings *settings)
{
    const struct lock_settings *locks = &settings->locks;
    const text_list *names = settings_lock_names(locks);
    if (locks->held.count && locks->waiting.count)
        return error_hint(error_usage("--lock-waiting cannot be combined with --lock-held or --gil"),
                          "A profile shows the holders or the waiters. For the GIL's waiters, use --lock-waiting gil.");
    if (locks->tracked.count && (locks->held.count || locks->waiting.count))
        return error_hint(error_usage("--track-lock cannot be combined with --lock-held, --gil or --lock-waiting"),
                          "Record with --track-lock NAME -o FILE.perfspy, and give the others to `perfspy render`.");
    if (names->count && settings->sampling.mode == MODE_CPU)
        return error_hint(error_usage("--mode cpu cannot be combined with a lock option: a thread may hold a lock or "
                                      "wait for one while it sleeps, and the CPU clock would miss that"),
                          "Leave out --mode cpu. Samples that were not on a CPU end in a frame such as [sleeping].");
    if (names->count && settings->sampling.mode == MODE_MEMORY)
        return error_hint(error_usage("--mode memory cannot be combined with a lock option, which measures time"),
                          "Make one recording of memory, and another of the locks.");
    ARRAY_EACH(name, names) {
        if (!**name && names->count > 1)
            return error_hint(error_usage("a lock option without a name cannot be combined with named locks"),
                              "Name every lock, or none.");
    }
    return NULL;
}

struct error *settings_check_conflicts(const struct settings *settings)
{
    TRY(check_backend(settings));
    return settings_check_locks(settings);
}

enum lock_role settings_lock_role(const struct lock_settings *locks)
{
    if (locks->waiting.count)
        return LOCK_ROLE_WAITER;
    return locks->held.count ? LOCK_ROLE_HOLDER : LOCK_ROLE_ANY;
}

static struct lock_options locks_for_recorder(const struct lock_settings *locks)
{
    const text_list *names = settings_lock_names(locks);
    struct lock_options options = {.threshold_ns = locks->threshold_ns, .lists_uncontended = locks->uncontended};
    if (names->count) {
        options.is_wanted = true;
        options.role = settings_lock_role(locks);
        options.names = names->items;
        options.name_count = *names->items[0] ? names->count : 0;
    }
    return options;
}

struct recorder_options settings_for_recorder(const struct settings *settings, const pid_t *pids, size_t pid_count)
{
    const struct sampling_settings *sampling = &settings->sampling;
    struct lock_options locks = locks_for_recorder(&settings->locks);
    enum mode usual_mode = locks.is_wanted ? MODE_WALL : MODE_CPU;
    uint32_t usual_rate_hz = sampling->mode == MODE_MEMORY ? DEFAULT_MEMORY_RATE_HZ : DEFAULT_RATE_HZ;
    return (struct recorder_options){
        .pids = pids,
        .pid_count = pid_count,
        .backend = sampling->locals ? BACKEND_PTRACE : sampling->backend,
        .mode = sampling->mode == MODE_NOT_GIVEN ? usual_mode : sampling->mode,
        .locks = locks,
        .trace = {.patterns = settings->trace.patterns.items,
                  .pattern_count = settings->trace.patterns.count,
                  .strict_count = settings->trace.patterns.count - settings->trace.config_count,
                  .qt_events = settings->trace.qt_events},
        .rate_hz = sampling->rate_hz == RATE_NOT_GIVEN ? usual_rate_hz : sampling->rate_hz,
        .duration_ns = sampling->duration_ns,
        .subprocesses = sampling->subprocesses,
        .kernel = sampling->kernel,
        .native = sampling->native,
        .reads_locals = sampling->locals,
        .keeps_command_line = settings->target.keeps_command_line,
        .thread_globs = sampling->thread_globs.items,
        .thread_glob_count = sampling->thread_globs.count,
        .debug_search = {.dirs = settings->symbols.debug_dirs.items,
                         .dir_count = settings->symbols.debug_dirs.count,
                         .use_debuginfod = settings->symbols.use_debuginfod},
    };
}
