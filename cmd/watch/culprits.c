#include "cmd/watch/culprits.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/edit/filter.h"

enum {
    ENOUGH_SAMPLES = 4 /* A hold's own stack is the commonest of about as many. */
};

typedef ARRAY(struct sample) sample_list;

static bool is_sample_of(const struct profile *profile, const struct sample *sample, const struct hold *hold)
{
    if (sample->thread != hold->thread || profile->lock_role == LOCK_ROLE_WAITER)
        return false;
    return profile->lock_role == LOCK_ROLE_ANY || sample->lock == hold->lock;
}

static void gather_samples(const struct profile *profile, const struct hold *hold, sample_list *samples)
{
    const struct sample *sample = ARRAY_FLOOR(&profile->samples, hold->ts_ns) ?: profile->samples.items;
    while (sample > profile->samples.items && sample[-1].ts_ns == hold->ts_ns)
        sample--;
    for (; sample && sample < profile->samples.items + profile->samples.count; sample++) {
        if (sample->ts_ns >= hold->ts_ns + hold->duration_ns)
            break;
        if (sample->ts_ns >= hold->ts_ns && is_sample_of(profile, sample, hold))
            ARRAY_PUSH(samples, *sample);
    }
}

/* Its measured length is shared among its samples. A hold may be too short to have any, but it has a stack. */
static void add_hold(struct profile *profile, const struct hold *hold, sample_list *samples)
{
    size_t first = samples->count;
    gather_samples(profile, hold, samples);
    size_t count = samples->count - first;
    if (!count || (count < ENOUGH_SAMPLES && hold->stack != STACK_EMPTY)) {
        struct sample only = count ? samples->items[first + count / 2] : (struct sample){.thread = hold->thread};
        only.stack =
            hold->stack ?: profile_add_stack(profile, STACK_EMPTY, profile_add_marker(profile, FRAME_NAME_UNKNOWN));
        only.weight = 1;
        samples->count = first;
        ARRAY_PUSH(samples, only);
    }
    double total = 0;
    for (size_t i = first; i < samples->count; i++)
        total += samples->items[i].weight;
    /* In whole milliseconds, which is as well as a hold is known. */
    double ms_per_weight = (double)hold->duration_ns / NS_PER_MS / total, so_far_ms = 0;
    for (size_t i = first; i < samples->count; i++) {
        double before_ms = round(so_far_ms);
        so_far_ms += samples->items[i].weight * ms_per_weight;
        samples->items[i].weight = round(so_far_ms) - before_ms;
        samples->items[i].lock = hold->lock;
    }
}

static size_t isolate_holds(struct profile *profile, const struct trigger_settings *settings)
{
    ARRAY_SORT(&profile->samples, array_compare_keys);
    sample_list samples = {0};
    size_t count = 0;
    ARRAY_EACH(hold, &profile->holds) {
        if (!trigger_is_hold(settings, profile, hold))
            continue;
        add_hold(profile, hold, &samples);
        count++;
    }
    free(profile->samples.items);
    memcpy(&profile->samples, &samples, sizeof samples);
    profile->lock_role = LOCK_ROLE_HOLDER;
    profile->unit = profile_add_string(profile, "ms");
    profile->ns_per_weight = NS_PER_MS;
    profile_add_note(profile, "Only the long holds are drawn, each as wide as it lasted.");
    return count;
}

static size_t isolate_spans(struct profile *profile, const struct trigger_settings *settings)
{
    ARRAY_KEEP(span, &profile->spans, trigger_is_span(settings, profile, span));
    size_t count = profile->spans.count, note_count = profile->notes.count;
    struct error *error = filter_apply(&(struct filter){.slower_than_ns = 1}, profile);
    if (error)
        count = 0;
    error_free(error);
    /* The filter's notes are about the options of `render`. */
    profile->notes.count = note_count;
    if (count && !profile->samples.count)
        profile_add_note(profile, "No samples: none fell within a slow span. Try a higher --rate, or --mode wall.");
    else if (count)
        profile_add_note(profile, "Only the time of the slow spans is drawn, %s.",
                         profile->lock_role == LOCK_ROLE_ANY ? "on their own threads" : "on any thread");
    return count;
}

char *culprits_isolate(struct profile *profile, const struct trigger_settings *settings, const struct trigger *worst)
{
    bool is_hold = worst->cause == CAUSE_HOLD;
    AUTO_FREE char *described = trigger_describe(worst);
    /* Any thread may be the holder that has yet to let go. */
    if (is_hold && !worst->tid)
        return must_format("All threads, as %s", described);
    size_t count = is_hold ? isolate_holds(profile, settings) : isolate_spans(profile, settings);
    if (!count)
        return must_format("After %s", described);
    const char *kind = is_hold ? "long hold" : "slow span";
    return count == 1 ? must_format("During a %s: %s", kind, described)
                      : must_format("During %zu %ss. The trigger: %s", count, kind, described);
}
