/* Decides what every frame of a view is called, and which frames go before a stack. Private to the view. */
#pragma once

#include "profile/analysis/view.h"

#define VIEW_MAX_THREAD_ROOTS 2

/* Indices into the labels of a view. */
struct labelling {
    uint32_t *of_frame;                           /* Meaningful for the frames that samples reach. */
    uint32_t (*of_thread)[VIEW_MAX_THREAD_ROOTS]; /* Process and thread roots, for the threads that have samples. */
    uint32_t thread_roots;                        /* How many of those there are. */
    uint32_t *of_lock;                     /* For the locks that samples are of; or NULL, if there are no lock roots. */
    uint32_t *of_wait;                     /* For the locks that samples wait for. */
    uint32_t of_state[THREAD_STATE_COUNT]; /* For the other states that get a leaf. */
    uint32_t of_empty_stack;               /* Meaningful if a sample has no frames. */
};

/* Fills in the view's labels, strings and added_roots. */
void labelling_init(struct labelling *labelling, struct view *view, const struct profile *profile,
                    const struct view_options *options);
void labelling_deinit(struct labelling *labelling);

/* Whether the sample's path ends in a frame that says why its thread was not running. */
static inline bool has_state_leaf(const struct profile *profile, const struct sample *sample)
{
    return !mode_counts_cpu_time(profile->mode) && sample->state != THREAD_RUNNING;
}

static inline uint32_t labelling_of_state(const struct labelling *labelling, const struct sample *sample)
{
    return sample->waits_for == LOCK_NONE ? labelling->of_state[sample->state] : labelling->of_wait[sample->waits_for];
}
