/* Chooses a trace's arrows. Each leads to a thread that was woken: from the hold whose end woke it, or else from the
 * sampled thread that did. */
#pragma once

#include "profile/profile.h"

/* Of the arrows between threads, a trace has those that end the longest waits. Viewers slow down with many more. */
#define MAX_THREAD_ARROWS 20000

struct placed_hold {
    const struct hold *hold;
    uint32_t lane; /* Holds of one lock that truly overlap, as in merged profiles, go on further tracks. */
    uint64_t start_ns, end_ns;
    uint64_t flow_id; /* Of the arrow that leaves it, or 0. */
};

typedef ARRAY(struct placed_hold) placed_hold_list;

/* Where an arrow meets a thread's track. */
struct arrow_end {
    uint64_t at_ns, flow_id;
    uint32_t thread;
    bool leaves;
    uint32_t lock;         /* That of the hold at the other end; or LOCK_NONE, and then the next two apply. */
    uint32_t other_thread; /* The one at the other end. */
    enum wait_kind via;
};

struct arrows {
    ARRAY(struct arrow_end) ends; /* By thread and time. */
    size_t left_out;              /* How many were over the limit. */
};

/* Sets the holds' flow ids too. All the ids follow `flow_id_base`. The caller frees the ends. */
struct arrows arrows_find(const struct profile *profile, placed_hold_list *holds, uint64_t flow_id_base);
