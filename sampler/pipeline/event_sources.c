#include "sampler/pipeline/event_sources.h"

#include "base/memory.h"
#include "sampler/pipeline/event_source.h"

#define CALL_EACH(sources, member, ...) \
    ARRAY_EACH(open, sources) { \
        if (open->source->member) \
            open->source->member(open->self __VA_OPT__(, ) __VA_ARGS__); \
    }

struct error *event_sources_open(event_sources *sources, struct pipeline *pipeline)
{
    const struct event_source *const all[] = {&probe_source, &sdk_source};
    for (size_t i = 0; i < COUNT_OF(all) && pipeline->profile->has_timeline; i++) {
        void *self = NULL;
        TRY(all[i]->open(pipeline, &self));
        if (self)
            ARRAY_PUSH(sources, (struct open_source){all[i], self});
    }
    return NULL;
}

struct error *event_sources_prepare(const event_sources *sources)
{
    ARRAY_EACH(open, sources) {
        if (open->source->prepare)
            TRY(open->source->prepare(open->self));
    }
    return NULL;
}

void event_sources_start(const event_sources *sources)
{
    CALL_EACH(sources, start)
}

void event_sources_suspend(const event_sources *sources)
{
    CALL_EACH(sources, suspend)
}

void event_sources_add_code(const event_sources *sources, struct process_image *image, const struct mapping *mapping)
{
    CALL_EACH(sources, add_code, image, mapping)
}

void event_sources_work(const event_sources *sources)
{
    CALL_EACH(sources, work)
}

void event_sources_close_image(const event_sources *sources, struct process_image *image, uint64_t ts_ns)
{
    CALL_EACH(sources, close_image, image, ts_ns)
}

void event_sources_cut(const event_sources *sources, uint64_t end_ns)
{
    CALL_EACH(sources, cut, end_ns)
}

void event_sources_renumber(const event_sources *sources, struct copier *copier)
{
    CALL_EACH(sources, renumber, copier)
}

void event_sources_close(event_sources *sources, uint64_t end_ns)
{
    CALL_EACH(sources, close, end_ns)
    free(sources->items);
    *sources = (event_sources){0};
}
