/* Makes a long hold of a contention that has passed the threshold. */
#pragma once

#include "sampler/pipeline/locks/contention.h"
#include "sampler/pipeline/locks/long_holds.h"

bool releaser_holds_are_wanted(const struct lock_ledger *ledger);

/* Whether its lock is taken to be held, before any release has shown by whom. */
bool contention_counts_as_held(const struct lock_ledger *ledger, const struct contention *contention);

/* For the EVENT_WAKE that ends the contention. `home` is the releaser's process, or NULL if that is not in the target.
 */
void releaser_holds_add(struct lock_ledger *ledger, const struct contention *contention, const struct blame *blame,
                        struct process_image *home, const struct event *event);

/* An open hold, by an unknown thread. */
void releaser_holds_add_unreleased(struct lock_ledger *ledger, const struct contention *contention,
                                   enum hold_entry entry);
