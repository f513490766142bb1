/* Sorts a thread's spans into lanes, which are extra tracks. Viewers need the spans on one track to nest. */
#pragma once

#include "profile/profile.h"

/* The module of a frame that stands for a span, in an import that had no samples. */
#define MODULE_OF_SPANS "[spans]"

struct placed_span {
    uint64_t owner; /* See lanes_owner(). */
    uint64_t start_ns, end_ns;
    uint32_t index; /* Among the profile's spans. */
    uint32_t lane;  /* 0 is the thread's own. The others take tasks and what overlaps, and are used again when free. */
};

typedef ARRAY(struct placed_span) placed_span_list;

/* A key for the thread that owns a set of lanes. Entries with the same pid and tid, as around an exec, share it. */
uint64_t lanes_owner(const struct thread *thread);

/* By owner, lane and time, with outer spans before inner ones. The caller frees the items. */
placed_span_list lanes_place(const struct profile *profile);
