#include "sampler/pipeline.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/memory.h"

struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options, struct profile *profile)
{
    *pipeline = (struct pipeline){.options = options, .profile = profile};
    module_set_init(&pipeline->modules, &options->debug_search);
    return stack_maker_init(&pipeline->stacks, profile, options->kernel);
}

void pipeline_deinit(struct pipeline *pipeline)
{
    MAP_EACH(entry, &pipeline->processes) {
        process_image_free(entry->pointer);
    }
    map_deinit(&pipeline->processes);
    stack_maker_deinit(&pipeline->stacks);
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

static void observe(const struct pipeline *pipeline, struct event *event, const struct sample *sample)
{
    if (pipeline->options->observe)
        pipeline->options->observe(pipeline->options->observer_context, event, sample);
}

/* Makes a sample of the thread's last stack. `sample` has its time, weight and state. */
static bool add_sample(struct pipeline *pipeline, struct process_image *image, pid_t tid, struct known_thread *thread,
                       struct sample *sample)
{
    struct profile *profile = pipeline->profile;
    pipeline->has_rejected_thread |= !thread->is_wanted;
    if (!thread->is_wanted || (profile->mode == CLOCK_MODE_OFF_CPU && sample->state == THREAD_RUNNING))
        return false;
    bool is_apart = pipeline->options->keep_threads_apart;
    struct known_thread *listed = is_apart ? thread : process_image_thread(image, 0);
    if (!listed->entry)
        listed->entry = 1 + profile_add_thread(profile, &(struct thread){.pid = image->pid,
                                                                         .tid = is_apart ? tid : 0,
                                                                         .process_name = image->name});
    sample->thread = listed->entry - 1;
    sample->stack = thread->last.stack;
    profile->threads.items[sample->thread].name = listed->name;
    profile_add_sample(profile, sample);

    uint64_t weight = (uint64_t)sample->weight;
    profile->tallies[TALLY_TRUNCATED] += thread->last.is_truncated * weight;
    profile->tallies[TALLY_UNNAMED] += thread->last.has_unnamed * weight;
    profile->tallies[TALLY_GUESSED] += thread->last.is_guessed * weight;
    return true;
}

static void handle_capture(struct pipeline *pipeline, struct process_image *image, struct event *event)
{
    const struct recorder_options *options = pipeline->options;
    struct profile *profile = pipeline->profile;
    if (!image) {
        /* Until a launched command has begun, its process is still running our own code. */
        if (pipeline->has_seen_program)
            profile->tallies[TALLY_LOST] += event->capture.weight;
        return;
    }
    struct known_thread *thread = process_image_thread(image, event->tid);
    bool needs_name = options->keep_threads_apart || options->thread_glob_count;
    if (!needs_name || process_image_name_thread(image, profile, event, thread) || thread->name == STRING_EMPTY)
        thread->is_wanted = is_thread_wanted(options, event->tid, profile_string(profile, thread->name));
    if (thread->is_wanted)
        thread->last = stack_maker_make(&pipeline->stacks, image, event);
    if (thread->last.lacks_registers && pipeline->register_wishes)
        register_wishes_add(pipeline->register_wishes, event->tid);
    struct sample sample = {.ts_ns = event->ts_ns, .weight = event->capture.weight, .state = event->capture.state};
    if (add_sample(pipeline, image, event->tid, thread, &sample))
        observe(pipeline, event, &sample);
}

static void handle_repeats(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    ARRAY_EACH(repeat, &event->repeats) {
        struct known_thread *thread = image ? map_get_pointer(&image->threads, (uint64_t)repeat->tid) : NULL;
        struct sample sample = {.ts_ns = event->ts_ns, .weight = repeat->weight, .state = repeat->state};
        if (thread)
            add_sample(pipeline, image, repeat->tid, thread, &sample);
        else if (pipeline->has_seen_program)
            pipeline->profile->tallies[TALLY_LOST] += repeat->weight;
    }
}

static void handle_fork(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    if (event->tid != event->pid) {
        /* It may have the id of a thread that has gone. */
        if (image)
            process_image_forget_thread(image, event->tid);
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
        return;
    case EVENT_REPEATS:
        handle_repeats(pipeline, image, event);
        break;
    case EVENT_PYTHON_CODE:
        python_namer_add_code(&pipeline->stacks.python, &event->code);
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
    observe(pipeline, event, NULL);
}

void pipeline_finish(struct pipeline *pipeline)
{
    namer_add_advice(&pipeline->stacks.namer);
    if (pipeline->has_rejected_thread && !pipeline->profile->samples.count)
        profile_add_note(pipeline->profile, "No thread that ran matches --thread. Use --threads to see their names.");
}

const struct address_space *pipeline_address_space(const struct pipeline *pipeline, pid_t pid)
{
    const struct process_image *image = find_image(pipeline, pid);
    return image ? &image->space : NULL;
}
