/* Sorts the samples of threads that were not running by what they waited for. */
#pragma once

#include "profile/profile.h"

struct reason {
    const char *name; /* A lock's name, or a noun such as "a timer". Untrusted bytes, which last as long as the list. */
    enum thread_state state;
    bool is_lock_like; /* As in struct wait_traits. */
    double weight;
};

/* Set `profile`, and leave the rest zero. */
struct reasons {
    const struct profile *profile;
    ARRAY(struct reason) list;
    struct interner names; /* Numbered as the list is. */
    struct map places;
};

/* Adds the sample's weight to its reason, and returns that one's place in the list. Running is a reason too. */
uint32_t reasons_add(struct reasons *reasons, const struct sample *sample);

/* Adds every sample that was not running, and sorts the list from the greatest weight. Nothing may be added after. */
void reasons_rank(struct reasons *reasons);

void reasons_deinit(struct reasons *reasons);
