/* Decides what every frame of a view is called, and which frames go before and after a stack. */
#pragma once

#include "profile/analysis/view.h"

#define VIEW_MAX_THREAD_ROOTS 2

/* Indices into the labels of a view. */
struct labelling {
    uint32_t *of_frame;                           /* Meaningful for the frames that samples reach. */
    uint32_t (*of_thread)[VIEW_MAX_THREAD_ROOTS]; /* Process and thread roots, for the threads that have samples. */
    uint32_t thread_roots;                        /* How many of those there are. */
    uint32_t *of_lock;       /* For the locks that samples are of; or NULL, if there are no lock roots. */
    uint32_t *of_state_leaf; /* For the state leaves that samples have. */
    uint32_t of_empty_stack; /* Meaningful if a sample has no frames. */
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

/* Those frames are numbered: one for each state, and then one for each lock that can be waited for. */
static inline size_t state_leaf_of(const struct profile *profile, const struct sample *sample)
{
    /* A recording with no lock option names semaphores and the like only for `why`, and counts no waiting for them. */
    const struct profile_lock *lock = &profile->locks.items[sample->waits_for];
    bool is_shown = sample->waits_for != LOCK_NONE && (lock->waited_ns || !lock->is_unsure || sample->lock);
    return is_shown ? THREAD_STATE_COUNT + (size_t)sample->waits_for : sample->state;
}

/* Such as "[sleeping]" or "[waiting for gil]", for the caller to free. */
char *state_leaf_text(const struct profile *profile, size_t leaf);
