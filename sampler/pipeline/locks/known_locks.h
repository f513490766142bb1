/* Gives each lock of a process its entry in the profile, and counts the time for which the lock has been watched, of
 * which its held time is a share. */
#pragma once

#include "sampler/pipeline/locks/ledger.h"

static inline struct profile_lock *known_lock_entry(const struct lock_ledger *ledger, const struct known_lock *lock)
{
    return &ledger->profile->locks.items[lock->id];
}

/* The instant on a clock that stops while perfspy is suspended. */
static inline uint64_t lock_ledger_clock(const struct lock_ledger *ledger, uint64_t ts_ns)
{
    return ts_ns > ledger->suspended_ns ? ts_ns - ledger->suspended_ns : 0;
}

/* Adds a lock that was found by its name. If one is known at that address already, it gets this name. */
struct known_lock *known_lock_add(struct lock_ledger *ledger, struct process_image *image, const struct lock *found);

/* Finds or adds the lock at that address. A new one is selected if wanted, and gets `name` or else one from symbols. */
struct known_lock *known_lock_at(struct lock_ledger *ledger, struct process_image *image, uint64_t address,
                                 enum lock_kind kind, const char *name);

/* known_lock_at() for the global lock that a capture has found. */
struct known_lock *known_lock_of_gil(struct lock_ledger *ledger, struct process_image *image,
                                     const struct runtime_result *result);

/* Selects or deselects the lock, as the process's order has it. A lock that was found through a waiter counts as
 * watched since such locks were first looked for, as an earlier waiter would have revealed it too. */
void known_lock_reconsider(struct lock_ledger *ledger, const struct process_image *image, struct known_lock *lock,
                           uint64_t ts_ns);

void known_lock_deselect(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns);

/* Adds the time watched up to that instant to the lock's entry. */
void known_lock_settle(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns);

/* Merges the lock with those of other processes that have the same key. A key of 0 does nothing. */
void known_lock_share(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock, uint64_t key);
