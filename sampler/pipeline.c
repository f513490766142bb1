#include "sampler/pipeline.h"

#include "base/memory.h"
#include "sampler/growth_stack.h"
#include "sampler/thread_naming.h"

struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options, struct profile *profile)
{
    *pipeline = (struct pipeline){.options = options, .profile = profile};
    pipeline->modules = options->cache ? &options->cache->modules : &pipeline->own_modules;
    pipeline->modules->debug_search = options->debug_search;
    pipeline->is_traced = must_zalloc(options->trace.pattern_count);
    pipeline->resident = (struct resident_ledger){.options = options, .profile = profile};
    lock_ledger_init(&pipeline->ledger, options, profile);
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

/* One thread at one instant, as its last capture has it. */
struct moment {
    struct process_image *image;
    pid_t tid;
    struct known_thread *thread;
    struct sample sample;
};

static bool add_sample(struct pipeline *pipeline, struct moment *moment, uint32_t lock)
{
    struct profile *profile = pipeline->profile;
    struct known_thread *thread = moment->thread;
    struct sample *sample = &moment->sample;
    pipeline->has_rejected_thread |= !thread->is_wanted;
    if (!thread->is_wanted || sample->weight == 0 ||
        (profile->mode == CLOCK_MODE_OFF_CPU && sample->state == THREAD_RUNNING))
        return false;
    sample->thread =
        process_image_thread_entry(moment->image, profile, pipeline->options->keep_threads_apart ? moment->tid : 0);
    sample->stack = thread->last.stack;
    sample->lock = lock;
    uint32_t index = profile_add_sample(profile, sample);
    bool is_plain = !profile->has_timeline && !pipeline->options->locks.is_wanted && !thread->waits_for &&
                    !thread->last.is_truncated && !thread->last.has_unnamed && !thread->last.is_guessed;
    thread->merged_sample = is_plain ? index + 1 : 0;

    uint64_t weight = (uint64_t)sample->weight;
    profile->tallies[TALLY_TRUNCATED] += thread->last.is_truncated * weight;
    profile->tallies[TALLY_UNNAMED] += thread->last.has_unnamed * weight;
    profile->tallies[TALLY_GUESSED] += thread->last.is_guessed * weight;
    return true;
}

static uint64_t length_ns(const struct pipeline *pipeline, const struct moment *moment)
{
    return (uint64_t)moment->sample.weight * NS_PER_S / pipeline->options->rate_hz;
}

static void count_holder(struct pipeline *pipeline, struct moment *moment, struct known_lock *lock)
{
    const struct lock_options *options = &pipeline->options->locks;
    if (options->lists_holds || options->times_holds)
        lock_ledger_add_sighting(lock,
                                 (struct sighting){moment->sample.ts_ns, moment->tid, moment->thread->last.stack});
    if (options->lists_holds)
        return;
    pipeline->profile->locks.items[lock->id].held_ns += length_ns(pipeline, moment);
    if (options->role == LOCK_ROLE_HOLDER)
        add_sample(pipeline, moment, lock->id);
    else if (options->role == LOCK_ROLE_ANY)
        moment->sample.held = profile_add_lock_set(pipeline->profile, moment->sample.held, lock->id);
}

/* Says whether the moment became a sample in its own right, rather than one of a lock. */
static bool count_moment(struct pipeline *pipeline, struct moment *moment)
{
    const struct lock_options *options = &pipeline->options->locks;
    const struct known_lock *awaited = moment->thread->waits_for;
    if (awaited) {
        moment->sample.waits_for = awaited->id & 0xffffff;
        pipeline->profile->locks.items[awaited->id].waited_ns += length_ns(pipeline, moment);
        if (options->role == LOCK_ROLE_WAITER &&
            (awaited->is_selected || (moment->image->locks.wants_contended && awaited->kind != LOCK_GIL)))
            add_sample(pipeline, moment, awaited->id);
    }
    ARRAY_EACH(lock, &moment->thread->holds) {
        count_holder(pipeline, moment, *lock);
    }
    ARRAY_EACH(lock, &moment->image->locks.ownerless) {
        if ((*lock)->owner == moment->tid)
            count_holder(pipeline, moment, *lock);
    }
    return options->role == LOCK_ROLE_ANY && !options->lists_holds && add_sample(pipeline, moment, LOCK_NONE);
}

/* Where only holders are wanted, most threads need not be unwound. */
static bool needs_stack(const struct pipeline *pipeline, const struct moment *moment, const struct capture *capture)
{
    const struct lock_options *options = &pipeline->options->locks;
    /* A sleeper may yet get a name that is wanted. */
    if (!moment->thread->is_wanted && capture->state == THREAD_RUNNING)
        return false;
    if (options->role == LOCK_ROLE_WAITER)
        return capture->wait.address != 0 || (options->times_holds && moment->thread->holds.count);
    return (options->role == LOCK_ROLE_ANY && !options->lists_holds) || moment->thread->holds.count ||
           moment->image->locks.ownerless.count ||
           (capture->wait.address && !capture->wait.is_lock && moment->image->locks.wants_contended);
}

static struct made_stack make_stack(struct pipeline *pipeline, struct process_image *image, struct event *event)
{
    if (pipeline->options->mode == CLOCK_MODE_MEMORY)
        return growth_stack_make(&pipeline->stacks, image, event);
    return stack_maker_make(&pipeline->stacks, image, event);
}

static void handle_capture(struct pipeline *pipeline, struct process_image *image, struct event *event)
{
    struct profile *profile = pipeline->profile;
    if (!image) {
        /* Until a launched command has begun, its process is still running our own code. */
        if (pipeline->has_seen_program)
            profile->tallies[TALLY_LOST] += event->capture.weight;
        return;
    }
    lock_selection_update(&pipeline->selection, image);
    struct known_thread *thread = process_image_thread(image, event->tid);
    thread->inner_tid = event->capture.inner_tid;
    thread->thread_pointer = event->capture.thread_pointer;
    pipeline_name_thread(pipeline, image, event->tid, event->name, event->ts_ns);
    struct moment moment = {
        image,
        event->tid,
        thread,
        {.ts_ns = event->ts_ns, .weight = (double)event->capture.weight, .state = event->capture.state}};
    thread->merged_sample = 0;
    lock_ledger_read_holds(&pipeline->ledger, image, event, thread);
    thread->last =
        needs_stack(pipeline, &moment, &event->capture) ? make_stack(pipeline, image, event) : (struct made_stack){0};
    lock_ledger_read_wait(&pipeline->ledger, image, event, thread);
    if (thread->last.lacks_registers && pipeline->register_wishes)
        register_wishes_add(pipeline->register_wishes, event->tid);
    if (count_moment(pipeline, &moment))
        observe(pipeline, event, &moment.sample);
}

static void handle_repeats(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    ARRAY_EACH(repeat, &event->repeats) {
        struct known_thread *thread = image ? map_get_pointer(&image->threads, (uint64_t)repeat->tid) : NULL;
        struct sample sample = {.ts_ns = event->ts_ns, .weight = (double)repeat->weight, .state = repeat->state};
        if (thread && event->ts_ns >= thread->naming_due_ns)
            pipeline_name_thread(pipeline, image, repeat->tid, NULL, event->ts_ns);
        struct sample *merged =
            thread && thread->merged_sample ? &pipeline->profile->samples.items[thread->merged_sample - 1] : NULL;
        if (merged && merged->state == sample.state)
            merged->weight += sample.weight;
        else if (thread)
            count_moment(pipeline, &(struct moment){image, repeat->tid, thread, sample});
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
    const struct process_image *parent = pipeline_image(pipeline, event->parent);
    if (parent)
        replace_image(pipeline, event, process_image_fork(parent, event->pid));
}

static void handle_mapping(struct pipeline *pipeline, struct process_image *image, struct event *event)
{
    struct mapping mapping = process_image_map(image, pipeline->modules, &event->mapping, event->ts_ns);
    if (mapping.module)
        event_sources_add_code(&pipeline->sources, image, &mapping);
}

void pipeline_handle(struct pipeline *pipeline, struct event *event)
{
    struct process_image *image = pipeline_image(pipeline, event->pid);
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
            handle_mapping(pipeline, image, event);
        break;
    case EVENT_CODE_LISTING:
        if (image)
            address_space_prune(&image->space, &event->listing);
        break;
    case EVENT_PROGRAM:
        pipeline->has_seen_program = true;
        replace_image(pipeline, event,
                      process_image_new(event->pid, profile_add_string(pipeline->profile, event->name)));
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
    case EVENT_HOLD:
    case EVENT_HELD_TIME:
        if (image)
            lock_ledger_handle(&pipeline->ledger, image, event);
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
    if (pipeline->options->mode == CLOCK_MODE_MEMORY)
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
