/* Carries events from a backend's thread to the pipeline's, so that slow work such as loading debug data loses none. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "sampler/event.h"

/* How far a backend has got, and what it has counted since it was opened. */
struct backend_progress {
    uint64_t settled_ns; /* The backend has published all events from before this time. */
    uint64_t tallies[TALLY_COUNT];
    uint64_t used_cpu_ns;
    uint64_t swept_weight;       /* What sweeps were due to deliver: threads, as /proc counts them, times periods. */
    uint64_t passed_over_weight; /* The part of `swept_weight` that was skipped, as a filter would drop it. */
    uint64_t pending_weight;     /* The weight of captures that have begun and are not yet delivered. */
};

struct event_queue {
    event_list unpublished; /* Only the backend's thread uses the members before the lock. */
    size_t unpublished_size, unpublished_repeats;
    uint64_t dropped_weight, dropped_wakes;
    struct backend_progress unpublished_progress;
    pthread_mutex_t lock;
    struct backend_progress published_progress;
    struct backend_progress progress; /* As of the events last taken. Only the pipeline uses it. */
    event_list published;
    atomic_size_t published_size, published_repeats;
    size_t max_size, max_repeats; /* Limits on what is published and not yet taken. */
    int ready_fd;                 /* Readable when events wait to be taken. */
};

MUST_CHECK struct error *event_queue_init(struct event_queue *queue);
void event_queue_deinit(struct event_queue *queue);

/* Takes over the event. If the pipeline has fallen far behind, a capture, a list of repeats or a wake is dropped and
 * counted, and the result is false. */
bool event_queue_push(struct event_queue *queue, struct event *event);

/* Hands what was pushed to the pipeline, and wakes it if that is anything. If it has fallen far behind, each report of
 * tasks loses its tasks. */
void event_queue_publish(struct event_queue *queue);
void event_queue_wake(struct event_queue *queue);

/* All that has been published, for the caller to free. */
event_list event_queue_take(struct event_queue *queue);
