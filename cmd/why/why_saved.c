#include "cmd/why/why_saved.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "profile/analysis/causes/causes.h"
#include "render/import/import.h"

static const char *find_recording_option(const struct recording_settings *settings)
{
    const struct sampling_settings *sampling = &settings->sampling;
    const struct {
        const char *name;
        bool is_given;
    } options[] = {
        {"rate", sampling->rate_hz},
        {"backend", sampling->backend != BACKEND_AUTO},
        {"native", sampling->native},
        {"kernel", sampling->kernel},
        {"trace", settings->trace.patterns.count},
        {"trace-qt-events", settings->trace.qt_events},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].is_given)
            return options[i].name;
    return NULL;
}

struct error *why_check_saved_usage(const char *path, const struct recording_settings *settings)
{
    const struct target_settings *target = &settings->target;
    if (target->pids.count || target->pattern || target->command || target_is_crowd(target))
        return error_hint(error_usage("unexpected argument '%s'", path), "Give a target or a saved profile, not both.");
    if (*path && !path[strspn(path, "0123456789")] && access(path, F_OK) != 0)
        return error_hint(error_usage("unexpected argument '%s'", path), "Did you mean --pid %s?", path);
    if (settings->sampling.duration_ns)
        return error_hint(error_usage("--duration needs a running target"),
                          "Choose part of a saved profile with --from and --to.");
    const char *option = find_recording_option(settings);
    if (option)
        return error_hint(error_usage("--%s needs a running target", option), "A saved profile is read as it is.");
    return NULL;
}

struct error *why_load_saved(const char *path, struct profile *profile)
{
    struct error *error = import_profile(path, true, profile);
    if (error && !strpbrk(path, "./") && strcmp(path, "-") != 0 && access(path, F_OK) != 0)
        return error_hint(error, "To launch it, put -- first: perfspy why [OPTIONS] -- %s", path);
    TRY(error);
    /* Only threads have causes. A profile with a timeline has no index of samples to keep in step. */
    if (profile->has_timeline)
        ARRAY_KEEP(sample, &profile->samples, !sample->is_suspended);
    AUTO_FREE char *lack = causes_find_lack(profile);
    if (!lack)
        return NULL;
    return error_hint(error_new("%s cannot say why threads waited: %s", strcmp(path, "-") ? path : "stdin", lack),
                      "Record one that can with `perfspy why --pid PID -o FILE.perfspy`.%s",
                      profile->holds.count ? " `perfspy locks FILE` lists this one's long holds." : "");
}
