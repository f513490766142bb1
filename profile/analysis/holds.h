/* Adds up a profile's holds: by lock, and by the code that held it. */
#pragma once

#include "profile/profile.h"

#define LOCK_FUTEX_PREFIX "futex " /* Starts the name of a futex that is known only by its address. */

struct lock_total {
    uint32_t lock;
    const struct profile_lock *facts; /* Stale once the profile gains a lock. */
    double held_fraction;             /* Of the time for which it was watched; 0 if it was not. */
    size_t hold_count;                /* Of the long holds that the profile lists. */
    uint64_t longest_ns;
};

typedef ARRAY(struct lock_total) lock_total_list;

/* The locks that were watched and used come first; then the most waited for, and then the most held. Leaves out what
 * may not be a lock, unless it was used as one. The caller frees the items. */
lock_total_list holds_by_lock(const struct profile *profile);

/* Whether some of its holds could be seen only while a thread waited, so that its held time is a lower bound. */
static inline bool lock_is_by_releaser(const struct profile_lock *lock)
{
    return lock->has_releasers || (lock->is_watched && lock_kind_holder(lock->kind) == HOLDER_RELEASER);
}

/* Whether it was seen to be held or waited for. */
bool lock_total_is_used(const struct lock_total *total);

/* The holds of locks with one name by the same code, on whatever lines and in whatever threads. Holds that differ only
 * in what that code was calling are one culprit if the callee is the runtime's, or if one hold has been seen to span
 * several such calls. */
struct culprit {
    uint32_t lock;  /* The lock of its longest hold. */
    uint32_t stack; /* The calls that all its holds share. */
    size_t count;
    uint64_t waited_ns; /* By all the waiters of all these holds. */
    uint64_t harm_ns;   /* The same, or for an event loop the time for which it was blocked. */
    uint64_t total_ns, median_ns, longest_ns;
    uint64_t p99_ns; /* By nearest rank, so it is the longest until there are 100. */
};

typedef ARRAY(struct culprit) culprit_list;

/* Ranked by `harm_ns`, then by the time that they held the lock. The caller frees the items. */
culprit_list holds_by_culprit(const struct profile *profile);

/* The hold's stack without the runtime's frames at its leaf, as a holder is often asleep in the C library. With
 * `only_interpreted`, no native frame is left there either. If no frame would be left, it is the whole stack.
 * The garbage collector stays, as its holds are not the work of the code that set it off. */
uint32_t hold_own_stack(const struct profile *profile, const struct hold *hold, bool only_interpreted);

/* The first of its `waiter_count` waiters, or NULL if it has none. */
const struct waiter *hold_waiters(const struct profile *profile, const struct hold *hold);

/* Whether it kept others waiting: threads, or the tasks of an event loop. */
static inline bool hold_is_contended(const struct profile *profile, const struct hold *hold)
{
    return hold->waiter_count || profile_lock_is_loop(profile, hold->lock);
}

/* Whether an event loop's thread was mostly "running", "sleeping" and so on; or NULL. */
static inline const char *hold_state_name(const struct hold *hold)
{
    return hold->state ? thread_state_name(hold->state - 1) : NULL;
}

/* False for a lock that kept threads waiting, and that no known thread was seen to release. */
bool hold_has_holder(const struct profile *profile, const struct hold *hold);

/* How its holder is known, as JSON spells it: "owner", "releaser" or "none". */
const char *hold_evidence(const struct profile *profile, const struct hold *hold);

/* A releaser is known only at the end of its hold, when the earlier samples may have been saved or cut off already.
 * This adds the lock to the `held` of those. */
void holds_mark_releasers(struct profile *profile);
