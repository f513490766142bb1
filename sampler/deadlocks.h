/* Follows an inspection's threads from each waiter to the holder of what it waits for. */
#pragma once

#include "sampler/inspect.h"

/* Sets each thread's blocker, and lists the cycles. */
void inspection_find_deadlocks(struct inspection *inspection);

/* Whether the holder of a global lock waits, through others or not, for a thread that was awake. That one may be a
 * waiter for the global lock, as those wake every few milliseconds, so another look may yet show a cycle. */
bool inspection_may_hide_deadlock(const struct inspection *inspection);

/* Adds a note for each object of a runtime that is waited for and has no known holder. */
void inspection_note_unknown_holders(struct inspection *inspection);

/* Drops the cycles that `earlier` does not have. One that a timeout may break gets a note. */
void inspection_confirm_deadlocks(struct inspection *inspection, const struct inspection *earlier);
