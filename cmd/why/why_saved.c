#include "cmd/why/why_saved.h"

#include <string.h>

#include "base/memory.h"
#include "cmd/session/saved_operand.h"
#include "profile/analysis/causes/causes.h"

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
    TRY(saved_operand_check(path, &settings->target));
    if (settings->sampling.duration_ns)
        return error_hint(error_usage("--duration needs a running target"),
                          "Choose part of a saved profile with --from and --to.");
    const char *option = find_recording_option(settings);
    if (option)
        return error_hint(error_usage("--%s needs a running target", option), "A saved profile is read as it is.");
    return NULL;
}

struct error *why_load_saved(const char *path, const struct symbol_settings *symbols, struct profile *profile)
{
    TRY(saved_operand_read(path, "why", true, symbols, profile));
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
