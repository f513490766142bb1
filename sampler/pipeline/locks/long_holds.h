/* Enters the long holds that a backend reports in the profile, each with the stack that its holder was mostly in. */
#pragma once

#include "sampler/pipeline/locks/ledger.h"

enum hold_entry {
    HOLD_FINAL,       /* It goes in the profile's holds, and to the options' `on_hold`. */
    HOLD_INTERIM,     /* It goes only to `on_hold`. */
    HOLD_OPEN_AT_CUT, /* It goes in the profile's `open_holds`. */
};

/* `hold` has its lock, thread, stack and evidence, and gets the rest from the report. */
void long_holds_enter(struct lock_ledger *ledger, struct hold hold, const struct hold_report *report,
                      enum hold_entry entry);

/* Whether --thread keeps that thread's holds. */
bool long_holds_want_thread(const struct lock_ledger *ledger, struct process_image *image, pid_t tid);

/* Remembers a holder's stack for the hold that it is in. */
void long_holds_add_sighting(struct known_lock *lock, struct sighting sighting);

/* For an EVENT_HOLD. A report that is not final is only passed to the options' `on_hold`, and kept for
 * long_holds_add_open(). */
void long_holds_add(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                    const struct event *event);

/* Adds the lock's hold that has not ended by that instant, as last reported, to the profile's `open_holds`. */
void long_holds_add_open(struct lock_ledger *ledger, struct process_image *image, const struct known_lock *lock,
                         uint64_t ts_ns);
