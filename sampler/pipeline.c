#include "sampler/pipeline.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/memory.h"
#include "sampler/process_image.h"

struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options, struct profile *profile)
{
    *pipeline = (struct pipeline){.options = options, .profile = profile};
    module_set_init(&pipeline->modules, &options->debug_search);
    unwinder_init(&pipeline->unwinder);
    namer_init(&pipeline->namer, profile);
    return options->kernel ? kernel_symbols_load("/proc/kallsyms", &pipeline->kernel_symbols) : NULL;
}

void pipeline_deinit(struct pipeline *pipeline)
{
    MAP_EACH(entry, &pipeline->processes) {
        process_image_free(entry->pointer);
    }
    map_deinit(&pipeline->processes);
    if (pipeline->kernel_symbols)
        kernel_symbols_free(pipeline->kernel_symbols);
    namer_deinit(&pipeline->namer);
    unwinder_deinit(&pipeline->unwinder);
    module_set_deinit(&pipeline->modules);
}

static struct process_image *find_image(const struct pipeline *pipeline, pid_t pid)
{
    return map_get_pointer(&pipeline->processes, (uint64_t)pid);
}

static void replace_image(struct pipeline *pipeline, pid_t pid, struct process_image *image)
{
    process_image_free(find_image(pipeline, pid));
    if (image)
        map_put_pointer(&pipeline->processes, (uint64_t)pid, image);
    else
        map_remove(&pipeline->processes, (uint64_t)pid);
}

static bool is_thread_wanted(const struct recorder_options *options, pid_t tid, const char *name)
{
    for (size_t i = 0; i < options->thread_glob_count; i++) {
        char number[16];
        snprintf(number, sizeof number, "%d", tid);
        if (fnmatch(options->thread_globs[i], name, 0) == 0 || fnmatch(options->thread_globs[i], number, 0) == 0)
            return true;
    }
    return options->thread_glob_count == 0;
}

static void push_user_frames(struct pipeline *pipeline, struct process_image *image, const struct event *event,
                             struct stack_builder *builder)
{
    const struct capture *capture = &event->capture;
    const struct native_stack *native =
        unwinder_unwind(&pipeline->unwinder, &image->space, &capture->registers, &capture->stack);
    if (!native->is_complete) {
        pipeline->profile->tallies[TALLY_TRUNCATED] += capture->weight;
        namer_push_marker(&pipeline->namer, FRAME_NAME_TRUNCATED, builder);
    }
    for (size_t i = native->frames.count; i-- > 0;) {
        const struct native_frame *frame = &native->frames.items[i];
        bool is_generated = !frame->mapping || !frame->mapping->module;
        namer_push_native(&pipeline->namer, frame, is_generated ? process_image_perf_map(image, event->ts_ns) : NULL,
                          builder);
    }
}

static uint32_t build_stack(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    static const char *const markers[] = {
        [IN_EXEC] = "[exec]", [IN_EXIT] = "[exit]", [IN_KERNEL_WORKER] = "[io_uring]"};
    const struct capture *capture = &event->capture;
    struct stack_builder builder = {.weight = capture->weight, .serial = ++pipeline->sample_serial};
    if (capture->whereabouts == IN_PROGRAM)
        push_user_frames(pipeline, image, event, &builder);
    else
        namer_push_marker(&pipeline->namer, markers[capture->whereabouts], &builder);
    for (size_t i = capture->kernel_frames.count; i-- > 0;)
        namer_push_kernel(&pipeline->namer, pipeline->kernel_symbols, capture->kernel_frames.items[i] - (i > 0),
                          &builder);
    if (builder.has_unnamed)
        pipeline->profile->tallies[TALLY_UNNAMED] += capture->weight;
    return builder.stack;
}

static void handle_capture(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    struct profile *profile = pipeline->profile;
    if (!image) {
        /* Until a launched command has begun, its process is still running our own code. */
        if (pipeline->has_seen_program)
            profile->tallies[TALLY_LOST] += event->capture.weight;
        return;
    }
    if (!is_thread_wanted(pipeline->options, event->tid, event->name)) {
        pipeline->has_rejected_thread = true;
        return;
    }
    bool is_apart = pipeline->options->keep_threads_apart;
    struct sample sample = {
        .ts_ns = event->ts_ns,
        .weight = event->capture.weight,
        .thread = process_image_thread(image, profile, is_apart ? event->tid : 0, is_apart ? event->name : ""),
        .stack = build_stack(pipeline, image, event),
    };
    profile_add_sample(profile, &sample);
}

static void handle_fork(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    if (event->tid != event->pid) {
        /* It may have the id of a thread that has gone. */
        if (image)
            map_remove(&image->threads, (uint64_t)event->tid);
        return;
    }
    const struct process_image *parent = find_image(pipeline, event->parent);
    if (parent)
        replace_image(pipeline, event->pid, process_image_fork(parent, event->pid));
}

void pipeline_handle(struct pipeline *pipeline, struct event *event)
{
    struct process_image *image = find_image(pipeline, event->pid);
    switch (event->type) {
    case EVENT_CAPTURE:
        handle_capture(pipeline, image, event);
        break;
    case EVENT_MAPPING:
        if (image)
            process_image_map(image, &pipeline->modules, &event->mapping);
        break;
    case EVENT_PROGRAM:
        pipeline->has_seen_program = true;
        replace_image(pipeline, event->pid,
                      process_image_new(event->pid, profile_add_string(pipeline->profile, event->name)));
        break;
    case EVENT_FORK:
        handle_fork(pipeline, image, event);
        break;
    case EVENT_EXIT:
        replace_image(pipeline, event->pid, NULL);
        break;
    case EVENT_NOTE:
        profile_add_note(pipeline->profile, "%s", event->note);
        break;
    }
}

void pipeline_finish(struct pipeline *pipeline)
{
    namer_add_advice(&pipeline->namer);
    if (pipeline->has_rejected_thread && !pipeline->profile->samples.count)
        profile_add_note(pipeline->profile, "No thread that ran matches --thread. Use --threads to see their names.");
}

const struct address_space *pipeline_address_space(const struct pipeline *pipeline, pid_t pid)
{
    const struct process_image *image = find_image(pipeline, pid);
    return image ? &image->space : NULL;
}
