/* Joins the sample of a sleeping thread to the sample, at the same tick, of the thread that is holding it up. That is
 * the owner of the lock that it waits for, or else the thread that next releases what it waits for. The waker's stack
 * at the wake would not do: by then the slow work is over. */
#pragma once

#include "profile/analysis/causes/wait_ends.h"

enum link_type {
    LINK_NONE,         /* The thread is running, waiting for a CPU, or stopped. */
    LINK_THREAD,       /* `sample` is that of the thread that it waits for. */
    LINK_NOT_SAMPLED,  /* `wake` names that thread, which has no sample at this tick. */
    LINK_HANDING_OVER, /* A waiter has been woken and has yet to take the lock, so its next releaser is no holder. */
    LINK_OUTSIDE,      /* It waits for a timer, the disk, the network or the kernel, as `via` says. */
    LINK_NOT_ENDED,    /* The wait outlasted the recording, so nothing has released it. */
    LINK_UNKNOWN,      /* The wait ended, and we did not see how. */
};

enum evidence {
    EVIDENCE_RELEASER,
    EVIDENCE_OWNER
};

struct wait_link {
    enum link_type type;
    enum wait_kind via;
    enum evidence evidence;
    uint32_t sample;
    const struct wake *wake; /* The release, or the sighting of an owner; NULL if the lock itself named its owner. */
    uint64_t ended_ns;       /* By when the wait was over, which is the same for all its samples; or UINT64_MAX. */
};

struct wait_links {
    const struct profile *profile;
    struct wait_ends ends;
    uint32_t *paths;      /* See stacks_without_lines(). */
    uint32_t *own_stacks; /* See own_stacks_find(). */
    struct map timelines; /* Of each lock that is waited for, the times of its releases, holders and woken waiters. */
};

/* The profile has a timeline, and must not gain samples or wakes while this is in use. It takes O(n log n). */
void wait_links_init(struct wait_links *links, const struct profile *profile);
void wait_links_deinit(struct wait_links *links);

/* The same for all samples that are in the same function of the program's own, called the same way. */
static inline uint32_t wait_links_path(const struct wait_links *links, uint32_t sample)
{
    return links->paths[links->own_stacks[links->profile->samples.items[sample].stack]];
}

/* `sample` is an index into the profile's samples, and not that of a suspended task. */
struct wait_link wait_links_follow(const struct wait_links *links, uint32_t sample);
