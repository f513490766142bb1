/* Something that adds spans and the like to a recording with a timeline, beside the backend's samples.
 * The pipeline calls it from its own thread, which may be busy for seconds: what cannot wait needs a thread of its own.
 */
#pragma once

#include "sampler/pipeline/process_table.h"

/* What the sources see of a recording, and share with each other. */
struct source_context {
    struct profile *profile;
    struct process_table *processes;
    const struct module_set *modules;
    const struct scope *scope;
    const struct sampling *sampling;
    const struct trace_options *trace;
    bool can_use_ebpf;
    bool was_ptrace_chosen; /* By the user, rather than for want of eBPF. */
    bool probes_qt;         /* Qt's events are timed by uprobes, so the Python SDK need not time them. */
    bool has_qt_by_sdk;     /* The SDK has timed them in some process. */
    bool *is_traced;  /* For each pattern: a source has found something that it matches, or has said why it cannot. */
    uint64_t stop_ns; /* When sampling stopped or is due to, or UINT64_MAX. */
};

/* All but open() and close() may be NULL. */
struct event_source {
    /* Leaves `self` NULL if it has nothing to do. The pipeline has seen nothing yet, and a launched command has yet to
     * exec. */
    struct error *(*open)(struct source_context *context, void **self);

    /* Sampling is about to begin, and the pipeline knows all that a running target has mapped. */
    struct error *(*prepare)(void *self);

    /* Sampling has begun, or goes on after suspend(). */
    void (*start)(void *self);
    void (*suspend)(void *self);

    /* The process has mapped code of this module. */
    void (*add_code)(void *self, struct process_image *image, const struct mapping *mapping);

    /* After each batch of the backend's events, and several times a second. */
    void (*work)(void *self);

    /* The process has exited or run another program, or the recording is over. `image` is about to be freed. */
    void (*close_image)(void *self, struct process_image *image, uint64_t ts_ns);

    /* For an endless recording: a segment that ends at that time is about to be cut. */
    void (*cut)(void *self, uint64_t end_ns);

    /* The profile's ids change: it must put each one that it holds through the copier. */
    void (*renumber)(void *self, struct copier *copier);

    /* Completes its part of the profile, and lets go of the target. Every image has been closed. `end_ns` is 0 if
     * the recording was abandoned. */
    void (*close)(void *self, uint64_t end_ns);
};
