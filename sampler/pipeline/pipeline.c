#include "sampler/pipeline/pipeline.h"

#include "base/memory.h"
#include "sampler/pipeline/growth_stack.h"
#include "sampler/pipeline/samples.h"
#include "sampler/pipeline/thread_naming.h"
#include "symbolize/names/functions.h"

struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options, struct profile *profile)
{
    *pipeline = (struct pipeline){.options = options, .profile = profile};
    pipeline->modules = options->cache ? &options->cache->modules : &pipeline->own_modules;
    pipeline->modules->debug_search = options->debug_search;
    pipeline->is_traced = must_zalloc(options->trace.pattern_count);
    pipeline->resident = (struct resident_ledger){.options = options, .profile = profile};
    pipeline->time = (struct time_ledger){.options = options, .profile = profile};
    lock_ledger_init(&pipeline->ledger, options, profile);
    pipeline->ledger.processes = &pipeline->processes;
    lock_selection_init(&pipeline->selection, &pipeline->ledger);
    return stack_maker_init(&pipeline->stacks, profile, options->kernel);
}

static void close_image(struct pipeline *pipeline, struct process_image *image, uint64_t ts_ns)
{
    if (!image)
        return;
    event_sources_close_image(&pipeline->sources, image, ts_ns);
    lock_ledger_close_image(&pipeline->ledger, image, ts_ns);
    process_image_free(image);
}

static void close_images(struct pipeline *pipeline, uint64_t ts_ns)
{
    MAP_EACH(entry, &pipeline->processes) {
        close_image(pipeline, entry->pointer, ts_ns);
    }
    map_deinit(&pipeline->processes);
}

void pipeline_deinit(struct pipeline *pipeline)
{
    close_images(pipeline, 0);
    event_sources_close(&pipeline->sources, 0);
    free(pipeline->is_traced);
    lock_selection_deinit(&pipeline->selection);
    lock_ledger_deinit(&pipeline->ledger);
    resident_ledger_deinit(&pipeline->resident);
    stack_maker_deinit(&pipeline->stacks);
    module_set_deinit(&pipeline->own_modules);
}

struct process_image *pipeline_image(const struct pipeline *pipeline, pid_t pid)
{
    return map_get_pointer(&pipeline->processes, (uint64_t)pid);
}

static void replace_image(struct pipeline *pipeline, const struct event *event, struct process_image *image)
{
    close_image(pipeline, pipeline_image(pipeline, event->pid), event->ts_ns);
    if (!image) {
        map_remove(&pipeline->processes, (uint64_t)event->pid);
        return;
    }
    image->program_ns = event->ts_ns;
    map_put_pointer(&pipeline->processes, (uint64_t)event->pid, image);
}

static void observe(const struct pipeline *pipeline, struct event *event, const struct sample *sample)
{
    if (pipeline->options->observe)
        pipeline->options->observe(pipeline->options->observer_context, event, sample);
}

static void handle_capture(struct pipeline *pipeline, struct process_image *image, struct event *event)
{
    struct sample sample;
    if (pipeline_add_capture(pipeline, image, event, &sample))
        observe(pipeline, event, &sample);
}

static void handle_fork(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    if (event->tid != event->pid) {
        /* It may have the id of a thread that has gone. */
        if (image)
            process_image_forget_thread(image, event->tid);
        return;
    }
    const struct process_image *parent = pipeline_image(pipeline, event->parent);
    if (parent)
        replace_image(pipeline, event, process_image_fork(parent, event->pid));
}

/* Probes are set in a binary's file, so they never fire in a copy of its code. */
static void note_untraceable_code(struct pipeline *pipeline, struct module *module)
{
    const struct trace_options *trace = &pipeline->options->trace;
    for (size_t i = 0; i < trace->pattern_count; i++) {
        CLEANUP(found_function_list_deinit) found_function_list list = functions_find(module, trace->patterns[i]);
        pipeline->is_traced[i] |= list.count > 0;
        if (list.count)
            profile_add_note(pipeline->profile,
                             "Calls of %s are missing: %s has moved its code, as to huge pages, where probes do not "
                             "reach. Turn that off to trace it.",
                             trace->patterns[i], module->file->path);
    }
}

static void handle_mapping(struct pipeline *pipeline, struct process_image *image, struct event *event)
{
    struct mapping mapping = process_image_map(image, pipeline->modules, &event->mapping, event->ts_ns);
    if (mapping.module)
        event_sources_add_code(&pipeline->sources, image, &mapping);
    const struct mapping *moved =
        event->mapping.is_moved_text ? address_space_find(&image->space, event->mapping.start) : NULL;
    if (moved && moved->module)
        note_untraceable_code(pipeline, moved->module);
}

void pipeline_handle(struct pipeline *pipeline, struct event *event)
{
    struct process_image *image = pipeline_image(pipeline, event->pid);
    time_ledger_add(&pipeline->time, event);
    switch (event->type) {
    case EVENT_CAPTURE:
        handle_capture(pipeline, image, event);
        return;
    case EVENT_REPEATS:
        pipeline_add_repeats(pipeline, image, event);
        break;
    case EVENT_PYTHON_CODE:
        python_namer_add_code(&pipeline->stacks.python, &event->code);
        break;
    case EVENT_MAPPING:
        if (image)
            handle_mapping(pipeline, image, event);
        break;
    case EVENT_CODE_LISTING:
        if (image)
            address_space_prune(&image->space, &event->listing);
        break;
    case EVENT_PROGRAM:
        pipeline->has_seen_program = true;
        replace_image(pipeline, event,
                      process_image_new(event->pid, pipeline_add_name(pipeline, event->pid, event->name)));
        break;
    case EVENT_FORK:
        handle_fork(pipeline, image, event);
        break;
    case EVENT_EXIT:
        replace_image(pipeline, event, NULL);
        resident_ledger_close(&pipeline->resident, event);
        break;
    case EVENT_RESIDENT:
        resident_ledger_add(&pipeline->resident, event);
        break;
    case EVENT_LOCK_CHANGE:
    case EVENT_LOCK_SHARING:
    case EVENT_HOLD:
    case EVENT_HELD_TIME:
        if (image)
            lock_ledger_handle(&pipeline->ledger, image, event);
        break;
    case EVENT_GAP:
        pipeline->ledger.suspended_ns += event->gap.duration_ns;
        break;
    case EVENT_NOTE:
        (event->is_passing ? profile_add_passing_note : profile_add_note)(pipeline->profile, "%s", event->note);
        break;
    }
    observe(pipeline, event, NULL);
}

void pipeline_select_locks(struct pipeline *pipeline)
{
    MAP_EACH(entry, &pipeline->processes) {
        lock_selection_update(&pipeline->selection, entry->pointer);
    }
}

void pipeline_finish(struct pipeline *pipeline, uint64_t end_ns)
{
    close_images(pipeline, end_ns);
    event_sources_close(&pipeline->sources, end_ns);
    const struct trace_options *trace = &pipeline->options->trace;
    for (size_t i = 0; i < trace->pattern_count; i++)
        if (!pipeline->is_traced[i])
            profile_add_note(pipeline->profile, "No function or callable matched %s, so it was not traced.",
                             trace->patterns[i]);
    if (pipeline->options->is_endless)
        return;
    if (mode_trigger(pipeline->options->mode) == TRIGGER_GROWTH)
        growth_stack_add_advice(pipeline->profile);
    lock_ledger_finish(&pipeline->ledger);
    namer_add_advice(&pipeline->stacks.namer);
    if (pipeline->has_rejected_thread && !pipeline->profile->samples.count)
        profile_add_note(pipeline->profile, "No thread that ran matches --thread. Use --threads to see their names.");
}

const struct address_space *pipeline_address_space(const struct pipeline *pipeline, pid_t pid)
{
    const struct process_image *image = pipeline_image(pipeline, pid);
    return image ? &image->space : NULL;
}
