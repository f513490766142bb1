/* The ledger's part for locks with HOLDER_GUARD, whose holder is whichever thread last claimed one by its guard. */
#pragma once

#include "sampler/pipeline/locks/ledger.h"

/* Takes the lock from the last thread to claim it, which may sleep on with a guard that no longer means anything. */
void guarded_locks_claim(struct process_image *image, struct known_lock *lock, pid_t tid);

void guarded_locks_add_unclaimed(struct known_lock *lock, const struct held_time *time);

/* If much of the lock's time had no claim since the last call, says so, and marks its totals as lower bounds. */
void guarded_locks_note_unclaimed(struct lock_ledger *ledger, struct known_lock *lock);
