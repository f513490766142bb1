/* Enters what the backends find out about locks in the profile: their names, and the time held and waited. */
#pragma once

#include "profile/analysis/holds.h"
#include "sampler/lock_mailbox.h"
#include "sampler/pipeline/locks/releasers.h"
#include "sampler/pipeline/process_table.h"

struct lock_ledger {
    const struct sampling *sampling;
    const struct lock_options *locks;
    struct profile *profile;
    struct lock_finder *finder;
    const struct process_table *processes;
    struct releasers releasers;
    struct map met_names;     /* The numbers, from 1, of the names to which a waiter has led. */
    struct map shared_locks;  /* By key. */
    bool has_seen_other_wait; /* A thread waited for something of the kind LOCK_OTHER. */
    bool has_named_loop, has_seen_loop;
    uint64_t doubtful_count; /* Holds that seemed long, but could not be proved to be. */
    uint64_t suspended_ns;   /* For how long perfspy has been suspended, in all. */
    uint64_t cut_ns;         /* Since when the totals count, in an endless recording. */
};

void lock_ledger_init(struct lock_ledger *ledger, const struct sampling *sampling, const struct lock_options *locks,
                      const struct process_table *processes, upkeep *clients);
void lock_ledger_deinit(struct lock_ledger *ledger);

/* Selects the locks of an order, which must still have their names. */
void lock_ledger_select(struct lock_ledger *ledger, struct process_image *image, const struct lock_order *order);

/* Sets which selected locks the thread holds, and the ids in the capture's list. */
void lock_ledger_read_holds(struct lock_ledger *ledger, struct process_image *image, struct event *event,
                            struct known_thread *thread);

/* Sets which lock the thread waits for. The thread's last stack must be that of this capture. */
void lock_ledger_read_wait(struct lock_ledger *ledger, struct process_image *image, const struct event *event,
                           struct known_thread *thread);

/* Whether the capture's stack is needed to tell what the thread waits for, or to show that. */
bool lock_ledger_needs_wait_stack(const struct lock_ledger *ledger, const struct process_image *image,
                                  const struct capture *capture);

/* Counts a sample of a thread that waits, and sets its `waits_for`. Returns whether the sample is to be kept. */
bool lock_ledger_count_wait(struct lock_ledger *ledger, struct process_image *image, pid_t tid,
                            const struct known_thread *thread, struct sample *sample);

/* Adds the waits of a process that have been held back, because they might have gone on. */
void lock_ledger_end_waits(struct lock_ledger *ledger, struct process_image *image);

/* For each waiter's sample. A lock whose watchpoint cannot tell its holder is left to its releaser from then on. */
void lock_ledger_see_sleeper(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                             uint64_t ts_ns);

/* For EVENT_LOCK_SHARING, EVENT_LOCK_CHANGE, EVENT_HELD_TIME and EVENT_HOLD. */
void lock_ledger_handle(struct lock_ledger *ledger, struct process_image *image, const struct event *event);

/* Brings the totals of a process's locks up to that instant, for a cut. */
void lock_ledger_settle(struct lock_ledger *ledger, struct process_image *image, uint64_t ts_ns);

/* Completes the entries of a process's locks, and frees what the image has of them. */
void lock_ledger_close_image(struct lock_ledger *ledger, struct process_image *image, uint64_t ts_ns);

/* Adds a note on what is shown of a rwlock's readers. */
void lock_ledger_note_readers(struct lock_ledger *ledger);

/* Adds the closing notes of a recording or a segment. */
void lock_ledger_finish(struct lock_ledger *ledger);
