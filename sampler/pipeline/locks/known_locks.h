/* Gives each lock of a process its entry in the profile, and keeps the time for which it has been watched. That is what
 * its held time is a share of. */
#pragma once

#include "sampler/pipeline/locks/ledger.h"

static inline struct profile_lock *known_lock_entry(const struct lock_ledger *ledger, const struct known_lock *lock)
{
    return &ledger->profile->locks.items[lock->id];
}

/* The instant on a clock that stands still while perfspy does. */
static inline uint64_t lock_ledger_clock(const struct lock_ledger *ledger, uint64_t ts_ns)
{
    return ts_ns > ledger->suspended_ns ? ts_ns - ledger->suspended_ns : 0;
}

/* Makes it known under its name, or gives that to what is known at its address. */
struct known_lock *known_lock_add(struct lock_ledger *ledger, struct process_image *image, const struct lock *found);

/* For a lock that has been found by its address. A new one is named, unless `name` is given, and selected if wanted. */
struct known_lock *known_lock_meet(struct lock_ledger *ledger, struct process_image *image, uint64_t address,
                                   enum lock_kind kind, const char *name);

/* The same for the GIL that a capture has found. */
struct known_lock *known_lock_meet_gil(struct lock_ledger *ledger, struct process_image *image,
                                       const struct runtime_result *result);

/* Selects it or not, as the process's orders have it. One that is found by its use counts as watched from when such
 * locks were first looked for: it would have been found then, had it been used so. */
void known_lock_reconsider(struct lock_ledger *ledger, const struct process_image *image, struct known_lock *lock,
                           uint64_t ts_ns);

void known_lock_deselect(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns);

/* Adds the time up to that instant to its entry. */
void known_lock_settle(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns);

/* Makes it one with the locks of other processes that have that key, unless that is 0. */
void known_lock_share(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock, uint64_t key);
