#include "profile/edit/filter_parts.h"

#include "base/memory.h"
#include "profile/analysis/wait_links.h"

struct interval *filter_find_waits(const struct profile *profile)
{
    if (!profile->wakes.count)
        return NULL;
    CLEANUP(wait_links_deinit) struct wait_links links;
    wait_links_init(&links, profile);
    AUTO_FREE struct ended_wait *ended = wait_links_ended_waits(&links);
    struct interval *waits = must_zalloc(profile->wakes.count * sizeof *waits);
    const struct sample *samples = profile->samples.items;
    for (size_t i = 0; i < profile->wakes.count; i++)
        if (ended[i].first != NO_SAMPLE)
            waits[i] = (struct interval){.start_ns = samples[ended[i].first].ts_ns,
                                         .end_ns = samples[ended[i].last].ts_ns + 1,
                                         .thread = profile->wakes.items[i].thread};
    return waits;
}

static bool has_sample_in(const struct profile *profile, const struct thread_samples *groups,
                          const struct interval *wait)
{
    uint32_t low = groups->starts[wait->thread], end = groups->starts[wait->thread + 1];
    for (uint32_t high = end; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (profile->samples.items[groups->indices[middle]].ts_ns < wait->start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end && profile->samples.items[groups->indices[low]].ts_ns < wait->end_ns;
}

void filter_keep_wakes(struct profile *profile, const struct interval *waits)
{
    if (!waits)
        return;
    CLEANUP(thread_samples_deinit) struct thread_samples groups;
    thread_samples_init(&groups, profile);
    ARRAY_KEEP(wake, &profile->wakes, has_sample_in(profile, &groups, &waits[wake - profile->wakes.items]));
}
