/* The self weight of each function, over all its frames and lines, drawn or not. It is the SELF of `report`. */
#pragma once

#include "profile/names/frame_names.h"
#include "profile/side.h"

struct own_weight {
    double sides[SIDE_COUNT]; /* Only SIDE_NEW, unless the profile is an overlay. */
};

struct own_weights {
    struct frame_names names;
    struct interner functions;
    ARRAY(struct own_weight) weights; /* Numbered as the functions are. */
};

void own_weights_init(struct own_weights *own, const struct profile *profile, bool is_overlay);
void own_weights_deinit(struct own_weights *own);

/* That of the function of one of the profile's frames. */
struct own_weight own_weights_of(const struct own_weights *own, uint32_t frame);
