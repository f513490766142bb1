/* Enters a process's event loops in the profile. They all share one entry, under LOOP_NAME. */
#pragma once

#include "sampler/pipeline/locks/ledger.h"

/* For an EVENT_LOOP, or a capture's `held_loop`. A loop counts as watched while it runs. */
void loops_see(struct lock_ledger *ledger, struct process_image *image, struct loop_change change, uint64_t ts_ns);

/* Whether the name stands for the event loops of that process. In a native program it may be a variable's. */
bool loops_are_called(const struct process_image *image, const char *name);

/* Why the loops cannot be watched as asked, or NULL. */
MUST_CHECK struct error *loops_check(const struct lock_ledger *ledger);

/* Takes over the error of a name that stood for no lock, and says what it lacks if that name is LOOP_NAME. */
MUST_CHECK struct error *loops_explain_absence(const struct lock_ledger *ledger, const struct process_image *image,
                                               const char *name, struct error *error);

/* Adds a note if loops were asked for by name, and none has run. */
void loops_note_if_none(struct lock_ledger *ledger);
