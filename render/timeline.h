/* Lays a profile's samples out in time, on a track for each thread. Every format with a time axis is drawn from it. */
#pragma once

#include "profile/analysis/view.h"
#include "profile/thread_samples.h"

/* One thread's samples. */
struct track {
    const struct thread *thread;
    uint32_t lock; /* In a profile of lock holders, a thread has a track for each lock. */
    uint32_t *samples;
    size_t count;
    uint64_t first_ns;
    double weight;
};

struct timeline {
    const struct profile *profile;
    struct view view;           /* It has no roots for threads and processes, and is not reversed. */
    ARRAY(struct track) tracks; /* By process, thread and lock. None is empty. */
    struct track suspended;     /* The samples of suspended tasks. They overlap, so no time axis can show them. */

    /* These mean nothing in a profile without a timeline. */
    uint64_t origin_ns;   /* The instant from which all other times count. */
    uint64_t end_ns;      /* The end of the recording or of its last sample, whichever is later. */
    double ns_per_weight; /* 0 if weights are not time: each sample then covers the time since the one before. */
    uint64_t period_ns;   /* The usual time between a busy thread's samples. */

    struct thread_samples groups;
};

void timeline_init(struct timeline *timeline, const struct profile *profile, const struct view_options *options);
void timeline_deinit(struct timeline *timeline);

typedef void timeline_visitor(void *context, bool opens, uint32_t node, uint64_t at_ns);
typedef void sample_visitor(void *context, const struct sample *sample, uint64_t at_ns);

/* Reports, in time order, each opening and closing of a frame. They nest, and none is closed as soon as it opens.
 * Unless `visit_sample` is NULL, it also reports each sample where its time starts, after its frames have opened. */
void timeline_walk(const struct timeline *timeline, const struct track *track, timeline_visitor *visit,
                   sample_visitor *visit_sample, void *context);

/* Such as "io (8)", with the process if there are several, and the lock if it has one. The caller frees it. */
char *timeline_track_name(const struct timeline *timeline, const struct track *track);
