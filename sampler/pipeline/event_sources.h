/* Passes each call of event_source.h on to the sources that are open. */
#pragma once

#include "base/error.h"
#include "sampler/pipeline/process_image.h"

struct pipeline;

struct open_source {
    const struct event_source *source;
    void *self;
};

/* All zeros is none. */
typedef ARRAY(struct open_source) event_sources;

/* Call event_sources_close() even if this fails. */
MUST_CHECK struct error *event_sources_open(event_sources *sources, struct pipeline *pipeline);
MUST_CHECK struct error *event_sources_prepare(const event_sources *sources);
void event_sources_start(const event_sources *sources);
void event_sources_suspend(const event_sources *sources);
void event_sources_add_code(const event_sources *sources, struct process_image *image, const struct mapping *mapping);
void event_sources_work(const event_sources *sources);
void event_sources_close_image(const event_sources *sources, struct process_image *image, uint64_t ts_ns);
void event_sources_cut(const event_sources *sources, uint64_t end_ns);
void event_sources_renumber(const event_sources *sources, struct copier *copier);

/* Leaves none. */
void event_sources_close(event_sources *sources, uint64_t end_ns);
