/* Interprets a backend's events, in order, into a profile. It is the same for both backends, and can be fed by a test.
 * This module only owns the parts and routes events to them. */
#pragma once

#include "sampler/pipeline/event_sources.h"
#include "sampler/pipeline/jit_check.h"
#include "sampler/pipeline/ledgers/heap_ledger.h"
#include "sampler/pipeline/ledgers/resident.h"
#include "sampler/pipeline/ledgers/time_ledger.h"
#include "sampler/pipeline/samples.h"

/* What a pipeline works with, besides the options. It must all outlive the pipeline. */
struct pipeline_setup {
    const struct host *host;
    struct module_set *modules;
    bool is_ebpf;
    bool has_wakes;                              /* The backend reports them. */
    struct register_requests *register_requests; /* Or NULL. */
    struct lock_mailbox *lock_mailbox;           /* It must be set if locks are wanted. */
};

struct pipeline {
    struct profile *profile;
    const struct sampling *sampling;
    struct observer observer;
    struct module_set *modules;
    upkeep upkeep;
    struct process_table processes;
    struct stack_maker stacks;
    struct sample_maker samples;
    struct resident_ledger resident;
    struct heap_ledger heap;
    struct jit_checker jits;
    uint64_t latest_ns; /* Of the events so far. */
    struct time_ledger time;
    struct lock_ledger ledger;
    struct lock_selection selection;
    struct event_sources sources;
};

/* Sets the profile's mode, rate and unit. The pipeline must not move. Whether or not this fails, pipeline_deinit()
 * releases what there is. */
MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options,
                                       const struct pipeline_setup *setup, struct profile *profile);
void pipeline_deinit(struct pipeline *pipeline);

/* May take descriptors out of the event. */
void pipeline_handle(struct pipeline *pipeline, struct event *event);

/* To be called after each batch of events. */
void pipeline_end_batch(struct pipeline *pipeline);

/* Completes the profile of a recording that ended at that time. */
void pipeline_finish(struct pipeline *pipeline, uint64_t end_ns);
