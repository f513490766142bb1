/* Gives names to frames that were recorded without. The count of unnamed samples falls accordingly. */
#pragma once

#include "profile/profile.h"

bool frame_is_unnamed(const struct profile *profile, const struct frame *frame);

/* The weight of the samples that have such a frame. */
double late_names_weigh(const struct profile *profile, bool (*is_wanted)(const struct profile *, const struct frame *));

/* Puts each of `frames`, which must all differ, in the place of the frame with that id. Stacks keep their ids. */
void late_names_overwrite(struct profile *profile, const struct frame *frames);

typedef ARRAY(uint32_t) frame_id_list;

/* `replacements` has a list for each of the first `count` frames: a function and those inlined there, or nothing to
 * leave the frame alone. Samples, holds and blocks get other stacks. */
void late_names_expand(struct profile *profile, const frame_id_list *replacements, uint32_t count);
