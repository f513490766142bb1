/* Passes each call of event_source.h on to the sources that are open. */
#pragma once

#include "sampler/pipeline/event_source.h"

struct open_source {
    const struct event_source *source;
    void *self;
};

struct event_sources {
    struct source_context context;
    ARRAY(struct open_source) open;
};

/* The caller has filled in the context, except `is_traced`. `sources` must not move afterwards. */
void event_sources_init(struct event_sources *sources, upkeep *clients);
void event_sources_deinit(struct event_sources *sources);

MUST_CHECK struct error *event_sources_open(struct event_sources *sources, const struct event_source *source);
MUST_CHECK struct error *event_sources_prepare(const struct event_sources *sources);

/* Calls that member of each open source that has it, with any further arguments. */
#define EVENT_SOURCES_CALL(sources, member, ...) \
    do { \
        ARRAY_EACH(open, &(sources)->open) { \
            if (open->source->member) \
                open->source->member(open->self __VA_OPT__(, ) __VA_ARGS__); \
        } \
    } while (0)

/* For a module whose code the process has copied to other memory. */
void event_sources_note_moved_text(struct event_sources *sources, struct module *module);

/* Closes them all, and notes the patterns that matched nothing. */
void event_sources_finish(struct event_sources *sources, uint64_t end_ns);
