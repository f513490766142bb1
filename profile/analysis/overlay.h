/* The two sides of a diff in one profile, in which a renamed function has its new name on both. */
#pragma once

#include "profile/profile.h"
#include "profile/side.h"

struct overlay {
    struct profile profile; /* A sample's thread is its enum side. It has the notes and the command of the new side. */
    struct map new_names;   /* By the string of an old name: that of the new one. */
    struct map old_names;   /* The other way. */
};

/* The profiles are sums of identity_add_stacks(), in one unit. The old weights are multiplied by `old_scale`. */
void overlay_init(struct overlay *overlay, const struct profile *before, const struct profile *after, double old_scale);
void overlay_deinit(struct overlay *overlay);

/* What the function was called on the old side, or NULL if that is the same. */
const char *overlay_old_name(const struct overlay *overlay, const char *name);
