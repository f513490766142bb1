#include "profile/thread_samples.h"

#include "base/memory.h"

static size_t group_of(const struct profile *profile, const struct sample *sample)
{
    return sample->is_suspended ? profile->threads.count : sample->thread;
}

void thread_samples_init(struct thread_samples *groups, const struct profile *profile)
{
    groups->indices = must_zalloc((profile->samples.count + 1) * sizeof *groups->indices);
    groups->starts = must_zalloc((profile->threads.count + 1) * sizeof *groups->starts);
    ARRAY_EACH(sample, &profile->samples) {
        groups->starts[group_of(profile, sample)]++;
    }
    for (size_t thread = 1; thread <= profile->threads.count; thread++)
        groups->starts[thread] += groups->starts[thread - 1];
    for (size_t i = profile->samples.count; i--;)
        groups->indices[--groups->starts[group_of(profile, &profile->samples.items[i])]] = (uint32_t)i;
}

void thread_samples_deinit(struct thread_samples *groups)
{
    free(groups->indices);
    free(groups->starts);
}

uint32_t thread_samples_first_from(const struct thread_samples *groups, const struct profile *profile, uint32_t thread,
                                   uint64_t ts_ns)
{
    uint32_t low = groups->starts[thread];
    for (uint32_t high = groups->starts[thread + 1]; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (profile->samples.items[groups->indices[middle]].ts_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
