#include "cmd/session/recorder_setup.h"

#include "base/clock.h"
#include "cmd/session/recording.h"
#include "sampler/inspect.h"

#define RECALL_NS (5 * NS_PER_S)

static struct recorder_options options_of(const struct recording_settings *settings, const pid_list *pids)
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
        .trace = {.patterns = settings->trace.patterns.items,
                  .pattern_count = settings->trace.patterns.count,
                  .strict_count = settings->trace.patterns.count - settings->trace.config_count,
                  .qt_events = settings->trace.qt_events},
        .debug_search = {.dirs = settings->symbols.debug_dirs.items,
                         .dir_count = settings->symbols.debug_dirs.count,
                         .use_debuginfod = settings->symbols.use_debuginfod},
    };
}

struct error *recorder_setup_start(struct recording *recording)
{
    const struct recording_plan *plan = &recording->plan;
    struct recorder_options *options = &recording->options;
    *options = options_of(plan->settings, &recording->pids);
    options->scope.is_launched = plan->target->command != NULL;
    options->sampling.has_timeline = recording->profile->has_timeline;
    options->trace.address = *recording->sdk_address ? recording->sdk_address : NULL;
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
    } else if (locks->is_wanted && options->sampling.has_timeline) {
        /* Whoever reads the profile can leave out the uncontended holds, but could not put them back. */
        locks->times_holds = locks->lists_uncontended = true;
    }
    return recorder_start(options, recording->profile, &recording->recorder);
}

struct error *recorder_setup_inspect(const struct recording_settings *settings, const pid_list *pids,
                                     struct inspection *inspection)
{
    struct recorder_options options = options_of(settings, pids);
    return inspect(&options, inspection);
}
