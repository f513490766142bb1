/* Turns captures, their repeats and wakes into the profile's samples and wakes, and into the time that locks were held
 * and waited for. */
#pragma once

#include "sampler/pipeline/ledgers/heap_ledger.h"
#include "sampler/pipeline/locks/selection.h"
#include "sampler/pipeline/stack_maker.h"
#include "sampler/register_requests.h"

struct sample_maker {
    struct profile *profile;
    const struct sampling *sampling;
    const struct lock_options *locks;
    struct process_table *processes;
    struct stack_maker *stacks;
    struct lock_ledger *ledger;
    struct lock_selection *selection;
    struct register_requests *register_requests; /* Or NULL. */
    const struct task_options *tasks;
    struct heap_ledger *heap;
    uint64_t torn_task_weight, late_task_weight, unlisted_task_weight;
    bool has_seen_task, has_thinned_tasks_out;
    bool has_seen_program;    /* Before the first EVENT_PROGRAM, a launched command is running our own code. */
    bool has_rejected_thread; /* --thread has left out a sample. */
};

/* `image` may be NULL. Says whether the capture became `sample`, rather than samples of its locks or none at all. */
bool sample_maker_add_capture(struct sample_maker *maker, struct process_image *image, struct event *event,
                              struct sample *sample);

/* `image` may be NULL. */
void sample_maker_add_repeats(struct sample_maker *maker, struct process_image *image, const struct event *event);

/* For an EVENT_WAKE, which the profile gets if it is the first since the thread's last sample found it asleep. If it
 * releases a lock that records no owner, the waker's recent samples become a holder's. `image` may be NULL. */
void sample_maker_add_wake(struct sample_maker *maker, struct process_image *image, const struct event *event);
