/* Interprets a backend's events, in order, into a profile. It is the same for both backends, and can be fed by a test.
 */
#pragma once

#include "sampler/event.h"
#include "sampler/pipeline/event_sources.h"
#include "sampler/pipeline/locks/selection.h"
#include "sampler/pipeline/resident.h"
#include "sampler/pipeline/stack_maker.h"
#include "sampler/pipeline/time_ledger.h"
#include "sampler/register_wishes.h"

struct pipeline {
    const struct recorder_options *options;
    struct profile *profile;
    struct module_set *modules; /* The cache's, or else the next. */
    struct module_set own_modules;
    struct stack_maker stacks;
    struct register_wishes *register_wishes; /* Or NULL. */
    struct resident_ledger resident;
    struct time_ledger time;
    struct lock_ledger ledger;
    struct lock_selection selection; /* Its mailbox must be set if locks are wanted. */
    struct map processes;            /* By pid. */
    event_sources sources;
    bool *is_traced;  /* For each pattern: a source has found something that it matches, or has said why it cannot. */
    bool probes_qt;   /* Qt's events are timed by uprobes, so a Python need not do it. */
    uint64_t stop_ns; /* When sampling stopped or is due to, or UINT64_MAX. */
    bool can_use_ebpf;
    bool has_seen_program, has_rejected_thread;
};

/* Whether or not this fails, pipeline_deinit() releases what there is. */
MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options,
                                       struct profile *profile);
void pipeline_deinit(struct pipeline *pipeline);

/* May take descriptors out of the event. */
void pipeline_handle(struct pipeline *pipeline, struct event *event);

/* To be called after each batch of events. */
void pipeline_select_locks(struct pipeline *pipeline);

/* Completes the profile of a recording that ended at that time. */
void pipeline_finish(struct pipeline *pipeline, uint64_t end_ns);

/* The process as of the last event, or NULL. */
struct process_image *pipeline_image(const struct pipeline *pipeline, pid_t pid);

/* What the process has mapped as of the last event, or NULL. */
const struct address_space *pipeline_address_space(const struct pipeline *pipeline, pid_t pid);
