/* Tells the user how much of the time that locks had waiters could not be put down to a releaser, and why. */
#pragma once

#include "sampler/pipeline/locks/ledger.h"

/* Counts a time for which the lock had waiters. */
void releaser_notes_count(struct lock_ledger *ledger, uint32_t lock, uint64_t weight);

/* Counts a part of that time as nobody's. */
void releaser_notes_count_lapse(struct lock_ledger *ledger, uint32_t lock, enum lapse lapse, uint64_t weight);

/* Adds the notes, and starts the counts afresh. */
void releaser_notes_add(struct lock_ledger *ledger);
