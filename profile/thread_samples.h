/* The indices of a profile's samples, grouped by thread and otherwise in their own order. Those of suspended tasks are
 * no thread's time, and come after the last thread's. */
#pragma once

#include "profile/profile.h"

struct thread_samples {
    uint32_t *indices;
    uint32_t *starts; /* Thread t has indices[starts[t]] up to, and not including, indices[starts[t + 1]]. */
};

void thread_samples_init(struct thread_samples *groups, const struct profile *profile);
void thread_samples_deinit(struct thread_samples *groups);

/* The place, among `indices`, of the thread's first sample from that time on; or the end of the thread's. */
uint32_t thread_samples_first_from(const struct thread_samples *groups, const struct profile *profile, uint32_t thread,
                                   uint64_t ts_ns);
