#include "cmd/cli/settings.h"

#include "base/clock.h"
#include "base/memory.h"

#define DEFAULT_TOLERANCE_PCT 5
#define DEFAULT_THRESHOLD_NS (10 * NS_PER_MS)

void settings_init(struct settings *settings)
{
    *settings = (struct settings){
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

const text_list *lock_settings_given(const struct lock_settings *locks)
{
    if (locks->tracked.count)
        return &locks->tracked;
    return locks->waiting.count ? &locks->waiting : &locks->held;
}

struct error *settings_check_locks(const struct settings *settings)
{
    const struct lock_settings *locks = &settings->locks;
    const text_list *names = lock_settings_given(locks);
    if (locks->held.count && locks->waiting.count)
        return error_hint(error_usage("--lock-waiting cannot be combined with --lock-held or --gil"),
                          "A profile shows the holders or the waiters. For the GIL's waiters, use --lock-waiting gil.");
    if (locks->tracked.count && (locks->held.count || locks->waiting.count))
        return error_hint(error_usage("--track-lock cannot be combined with --lock-held, --gil or --lock-waiting"),
                          "Record with --track-lock NAME -o FILE.perfspy, and give the others to `perfspy render`.");
    const struct mode_traits *mode = mode_traits(settings_mode(settings));
    if (names->count && !mode->has_off_cpu)
        return error_hint(error_usage("--mode %s cannot be combined with a lock option: a thread may hold a lock or "
                                      "wait for one while it sleeps, and the CPU clock would miss that",
                                      mode->name),
                          "Leave out --mode %s. Samples that were not on a CPU end in a frame such as [sleeping].",
                          mode->name);
    if (names->count && mode->weighs_bytes)
        return error_hint(
            error_usage("--mode %s cannot be combined with a lock option, which measures time", mode->name),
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

enum lock_role lock_settings_role(const struct lock_settings *locks)
{
    if (locks->waiting.count)
        return LOCK_ROLE_WAITER;
    return locks->held.count ? LOCK_ROLE_HOLDER : LOCK_ROLE_ANY;
}

text_list lock_settings_names(const struct lock_settings *locks)
{
    const text_list *given = lock_settings_given(locks);
    return given->count && *given->items[0] ? *given : (text_list){0};
}

enum mode settings_mode(const struct settings *settings)
{
    if (settings->sampling.mode != MODE_NOT_GIVEN)
        return settings->sampling.mode;
    return lock_settings_given(&settings->locks)->count ? MODE_WALL : MODE_CPU;
}
