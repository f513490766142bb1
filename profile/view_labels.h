/* Decides what every frame of a view is called, and which frames go before a stack. Private to the view. */
#pragma once

#include "profile/view.h"

#define VIEW_MAX_ADDED_ROOTS 2

/* Indices into the labels of a view. */
struct labelling {
    uint32_t *of_frame;                          /* Meaningful for the frames that samples reach. */
    uint32_t (*of_thread)[VIEW_MAX_ADDED_ROOTS]; /* The view's added roots, for the threads that have samples. */
    uint32_t of_empty_stack;                     /* Meaningful if a sample has no frames. */
};

/* Fills in the view's labels, strings and added_roots. */
void labelling_init(struct labelling *labelling, struct view *view, const struct profile *profile,
                    const struct view_options *options);
void labelling_deinit(struct labelling *labelling);
