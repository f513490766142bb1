#include "sampler/pipeline/event_sources.h"

#include "base/memory.h"
#include "symbolize/names/functions.h"

static void renumber(void *self, struct copier *copier)
{
    const struct event_sources *sources = self;
    EVENT_SOURCES_CALL(sources, renumber, copier);
}

void event_sources_init(struct event_sources *sources, upkeep *clients)
{
    sources->context.is_traced = must_zalloc(sources->context.trace->pattern_count);
    upkeep_register(clients, (struct upkeep_client){sources, .renumber = renumber});
}

void event_sources_deinit(struct event_sources *sources)
{
    EVENT_SOURCES_CALL(sources, close, 0);
    free(sources->open.items);
    free(sources->context.is_traced);
}

struct error *event_sources_open(struct event_sources *sources, const struct event_source *source)
{
    void *self = NULL;
    TRY(source->open(&sources->context, &self));
    if (self)
        ARRAY_PUSH(&sources->open, (struct open_source){source, self});
    return NULL;
}

struct error *event_sources_prepare(const struct event_sources *sources)
{
    ARRAY_EACH(open, &sources->open) {
        if (open->source->prepare)
            TRY(open->source->prepare(open->self));
    }
    return NULL;
}

/* Probes are set in a binary's file, so they never fire in a copy of its code. */
void event_sources_note_moved_text(struct event_sources *sources, struct module *module)
{
    const struct trace_options *trace = sources->context.trace;
    for (size_t i = 0; i < trace->pattern_count; i++) {
        CLEANUP(found_function_list_deinit) found_function_list list = functions_find(module, trace->patterns[i]);
        sources->context.is_traced[i] |= list.count > 0;
        if (list.count)
            profile_add_note(sources->context.profile,
                             "Calls of %s are missing: %s has moved its code, as to huge pages, where probes do not "
                             "reach. Turn that off to trace it.",
                             trace->patterns[i], module->file->path);
    }
}

void event_sources_finish(struct event_sources *sources, uint64_t end_ns)
{
    EVENT_SOURCES_CALL(sources, close, end_ns);
    sources->open.count = 0;
    const struct trace_options *trace = sources->context.trace;
    for (size_t i = 0; i < trace->pattern_count; i++)
        if (!sources->context.is_traced[i])
            profile_add_note(sources->context.profile, "No function or callable matched %s, so it was not traced.",
                             trace->patterns[i]);
}
