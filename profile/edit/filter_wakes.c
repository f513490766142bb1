#include "profile/edit/filter_parts.h"

#include "base/memory.h"
#include "profile/analysis/causes/wait_ends.h"

struct interval *filter_find_waits(const struct profile *profile)
{
    if (!profile->wakes.count)
        return NULL;
    CLEANUP(wait_ends_deinit) struct wait_ends ends;
    wait_ends_init(&ends, profile);
    const struct ended_wait *ended = ends.of_wakes;
    struct interval *waits = must_zalloc(profile->wakes.count * sizeof *waits);
    const struct sample *samples = profile->samples.items;
    for (size_t i = 0; i < profile->wakes.count; i++)
        if (ended[i].first != NO_SAMPLE)
            waits[i] = (struct interval){.start_ns = samples[ended[i].first].ts_ns,
                                         .end_ns = samples[ended[i].last].ts_ns + 1,
                                         .thread = profile->wakes.items[i].thread};
    return waits;
}

static bool has_sleep_in(const struct profile *profile, const struct thread_samples *groups,
                         const struct interval *wait)
{
    uint32_t place = thread_samples_first_from(groups, profile, wait->thread, wait->start_ns);
    for (; place < groups->starts[wait->thread + 1]; place++) {
        const struct sample *sample = &profile->samples.items[groups->indices[place]];
        if (sample->ts_ns >= wait->end_ns || sample_is_asleep(sample))
            return sample->ts_ns < wait->end_ns;
    }
    return false;
}

void filter_keep_wakes(struct profile *profile, const struct interval *waits)
{
    if (!waits)
        return;
    CLEANUP(thread_samples_deinit) struct thread_samples groups;
    thread_samples_init(&groups, profile);
    ARRAY_KEEP(wake, &profile->wakes, has_sleep_in(profile, &groups, &waits[wake - profile->wakes.items]));
}
