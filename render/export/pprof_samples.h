/* Adds up the samples that pprof cannot tell apart, in an order that does not depend on how they were collected. */
#pragma once

#include "profile/analysis/view.h"

struct pprof_sample {
    uint32_t node;
    const struct sample *like; /* One of them, for its thread, state and locks. */
    double weight;
};

typedef ARRAY(struct pprof_sample) pprof_sample_list;

/* The caller frees its items. */
pprof_sample_list pprof_samples_merge(const struct profile *profile, const struct view *view);
