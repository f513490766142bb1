/* Works out which locks the user's names stand for in each process, and tells the backend. It tries again whenever more
 * code is loaded or a pointer may have moved. */
#pragma once

#include "sampler/lock_mailbox.h"
#include "sampler/pipeline/locks/ledger.h"

struct lock_selection {
    struct lock_ledger *ledger;
    struct lock_mailbox *mailbox;
    bool can_watch_writes, is_launched;
    ARRAY(struct error *) failures; /* For each name: why it has stood for no lock so far, or NULL. */
};

void lock_selection_init(struct lock_selection *selection, struct lock_ledger *ledger);
void lock_selection_deinit(struct lock_selection *selection);

/* Looks the names up again and sends a new order, if anything may have changed. */
void lock_selection_update(struct lock_selection *selection, struct process_image *image);

/* The error of a name that has stood for no lock. Unless `is_final`, a name that may yet find one is no error. */
MUST_CHECK struct error *lock_selection_check(struct lock_selection *selection, bool is_final);
