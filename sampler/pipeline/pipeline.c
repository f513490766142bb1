#include "sampler/pipeline/pipeline.h"

#include <sys/param.h>

#include "base/memory.h"
#include "profile/edit/heap.h"
#include "sampler/pipeline/growth_stack.h"
#include "sampler/pipeline/loops.h"
#include "sampler/pipeline/task_samples.h"
#include "sampler/pipeline/thread_naming.h"

static void describe_weights(struct profile *profile, const struct sampling *sampling)
{
    profile->mode = sampling->mode;
    profile->rate_hz = sampling->rate_hz;
    profile->ns_per_weight = mode_weighs_bytes(sampling->mode) ? 0 : (double)NS_PER_S / sampling->rate_hz;
    if (mode_weighs_bytes(sampling->mode))
        profile->unit = profile_add_string(profile, "bytes");
}

struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options,
                            const struct pipeline_setup *setup, struct profile *profile)
{
    const struct sampling *sampling = &options->sampling;
    describe_weights(profile, sampling);
    profile->has_wakes = setup->has_wakes && profile->has_timeline;
    setup->modules->debug_search = options->debug_search;
    *pipeline = (struct pipeline){
        .profile = profile,
        .sampling = sampling,
        .observer = options->observer,
        .jits = {.listener = options->advice_listener},
        .modules = setup->modules,
        .processes = {.profile = profile, .threads = &options->threads, .host = setup->host},
        .samples = {profile, sampling, &options->locks, &pipeline->processes, &pipeline->stacks, &pipeline->ledger,
                    &pipeline->selection, .register_requests = setup->register_requests, .tasks = &options->tasks,
                    .heap = &pipeline->heap},
        .heap = {.scope = &options->scope, .profile = profile},
        .resident = {.scope = &options->scope, .profile = profile},
        .time = {.sampling = sampling, .profile = profile, .is_ebpf = setup->is_ebpf},
        .sources.context = {profile, &pipeline->processes, setup->modules, &options->scope, sampling, &options->trace,
                            .can_use_ebpf = setup->is_ebpf, .was_ptrace_chosen = options->backend == BACKEND_PTRACE},
    };
    process_table_register(&pipeline->processes, &pipeline->upkeep);
    heap_ledger_register(&pipeline->heap, &pipeline->upkeep);
    lock_ledger_init(&pipeline->ledger, sampling, &options->locks, &pipeline->processes, &pipeline->upkeep);
    /* `why` follows the wakes itself, in the finished profile. */
    pipeline->ledger.releasers.is_on =
        setup->has_wakes && options->locks.is_wanted && !sampling->is_single_sweep && !options->locks.explains_waits;
    pipeline->ledger.releasers.mailbox = setup->lock_mailbox;
    lock_selection_init(&pipeline->selection, &pipeline->ledger);
    pipeline->selection.mailbox = setup->lock_mailbox;
    pipeline->selection.is_launched = options->scope.is_launched;
    pipeline->selection.can_watch_writes = setup->is_ebpf;
    event_sources_init(&pipeline->sources, &pipeline->upkeep);
    TRY(stack_maker_init(&pipeline->stacks, profile, &options->stacks, &pipeline->upkeep));
    pipeline->stacks.namer.can_name_later = !sampling->is_endless && !sampling->is_single_sweep;
    return NULL;
}

static void close_image(struct pipeline *pipeline, struct process_image *image, uint64_t ts_ns)
{
    if (!image)
        return;
    EVENT_SOURCES_CALL(&pipeline->sources, close_image, image, ts_ns);
    lock_ledger_close_image(&pipeline->ledger, image, ts_ns);
    unwritten_close_space(&pipeline->stacks.namer.unwritten, pipeline->profile, &image->space);
    process_image_free(image);
}

static void close_images(struct pipeline *pipeline, uint64_t ts_ns)
{
    MAP_EACH(entry, &pipeline->processes.images) {
        close_image(pipeline, entry->pointer, ts_ns);
    }
    map_deinit(&pipeline->processes.images);
}

void pipeline_deinit(struct pipeline *pipeline)
{
    close_images(pipeline, 0);
    event_sources_deinit(&pipeline->sources);
    lock_selection_deinit(&pipeline->selection);
    lock_ledger_deinit(&pipeline->ledger);
    resident_ledger_deinit(&pipeline->resident);
    heap_ledger_deinit(&pipeline->heap);
    stack_maker_deinit(&pipeline->stacks);
    free(pipeline->upkeep.items);
}

static void replace_image(struct pipeline *pipeline, const struct event *event, struct process_image *image)
{
    close_image(pipeline, process_table_find(&pipeline->processes, event->pid), event->ts_ns);
    if (!image) {
        map_remove(&pipeline->processes.images, (uint64_t)event->pid);
        return;
    }
    image->program_ns = event->ts_ns;
    map_put_pointer(&pipeline->processes.images, (uint64_t)event->pid, image);
}

static void observe(const struct pipeline *pipeline, struct event *event, const struct sample *sample)
{
    if (pipeline->observer.observe)
        pipeline->observer.observe(pipeline->observer.context, event, sample);
}

static void handle_fork(struct pipeline *pipeline, struct process_image *image, const struct event *event)
{
    if (event->tid != event->pid) {
        /* The new thread may have the id of one that has gone. */
        if (image)
            process_image_forget_thread(image, event->tid);
        return;
    }
    const struct process_image *parent = process_table_find(&pipeline->processes, event->parent);
    if (parent)
        replace_image(pipeline, event, process_image_fork(parent, event->pid));
}

static void handle_mapping(struct pipeline *pipeline, struct process_image *image, struct event *event)
{
    struct mapping mapping = process_image_map(image, pipeline->modules, &event->mapping, event->ts_ns);
    if (mapping.module)
        EVENT_SOURCES_CALL(&pipeline->sources, add_code, image, &mapping);
    if (mapping.module && mapping.module->jit != JIT_UNKNOWN)
        jit_see_compiler(image);
    if (mapping.module && mapping.module->file->is_go && mode_trigger(pipeline->sampling->mode) == TRIGGER_SWEEP)
        profile_add_note(pipeline->profile,
                         "Waiting goroutines are not seen: Go parks them off its threads, and perfspy samples threads. "
                         "For waits on channels, locks and the network, use Go's own block and goroutine profiles.");
    const struct mapping *moved =
        event->mapping.is_moved_text ? address_space_find(&image->space, event->mapping.start) : NULL;
    if (moved && moved->module)
        event_sources_note_moved_text(&pipeline->sources, moved->module);
}

void pipeline_handle(struct pipeline *pipeline, struct event *event)
{
    struct process_image *image = process_table_find(&pipeline->processes, event->pid);
    struct sample sample;
    time_ledger_add(&pipeline->time, event);
    pipeline->latest_ns = MAX(pipeline->latest_ns, event->ts_ns);
    switch (event->type) {
    case EVENT_CAPTURE:
        if (sample_maker_add_capture(&pipeline->samples, image, event, &sample))
            observe(pipeline, event, &sample);
        return;
    case EVENT_REPEATS:
        sample_maker_add_repeats(&pipeline->samples, image, event);
        break;
    case EVENT_TASKS:
        task_samples_add(&pipeline->samples, image, event);
        break;
    case EVENT_RUNTIME_CODE:
        stack_maker_add_code(&pipeline->stacks, &event->code, host_now_ns(pipeline->processes.host));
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
        pipeline->samples.has_seen_program = true;
        heap_ledger_release(&pipeline->heap, event);
        replace_image(pipeline, event,
                      process_image_new(pipeline->processes.host, event->pid,
                                        thread_naming_add_kernel_name(&pipeline->processes, event->pid, event->name)));
        break;
    case EVENT_FORK:
        handle_fork(pipeline, image, event);
        break;
    case EVENT_EXIT:
        replace_image(pipeline, event, NULL);
        resident_ledger_close(&pipeline->resident, event);
        heap_ledger_release(&pipeline->heap, event);
        break;
    case EVENT_FREE:
        heap_ledger_release(&pipeline->heap, event);
        break;
    case EVENT_CGROUP:
        if (image)
            process_image_move(image, profile_add_string(pipeline->profile, event->cgroup));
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
    case EVENT_LOOP:
        if (image)
            loops_see(&pipeline->ledger, image, event->loop, event->ts_ns);
        break;
    case EVENT_GAP:
        pipeline->ledger.suspended_ns += event->gap.duration_ns;
        break;
    case EVENT_NOTE:
        (event->is_passing ? profile_add_passing_note : profile_add_note)(pipeline->profile, "%s", event->note);
        break;
    case EVENT_WAKE:
        sample_maker_add_wake(&pipeline->samples, image, event);
        break;
    }
    observe(pipeline, event, NULL);
}

void pipeline_end_batch(struct pipeline *pipeline)
{
    MAP_EACH(entry, &pipeline->processes.images) {
        lock_selection_update(&pipeline->selection, entry->pointer);
        jit_check(&pipeline->jits, pipeline->profile, entry->pointer);
    }
    heap_ledger_end_batch(&pipeline->heap, pipeline->latest_ns);
    EVENT_SOURCES_CALL(&pipeline->sources, work);
}

void pipeline_finish(struct pipeline *pipeline, uint64_t end_ns)
{
    releasers_stop(&pipeline->ledger);
    close_images(pipeline, end_ns);
    event_sources_finish(&pipeline->sources, end_ns);
    if (pipeline->sampling->is_endless)
        return;
    heap_make_samples(pipeline->profile);
    unwritten_finish(&pipeline->stacks.namer.unwritten, pipeline->profile);
    if (mode_trigger(pipeline->sampling->mode) == TRIGGER_GROWTH)
        growth_stack_add_advice(pipeline->profile);
    lock_ledger_finish(&pipeline->ledger);
    task_samples_add_notes(&pipeline->samples);
    advisor_add_notes(&pipeline->stacks.namer.advisor, pipeline->profile, true);
    if (pipeline->samples.has_rejected_thread && !pipeline->profile->samples.count)
        profile_add_note(pipeline->profile, "No thread that ran matches --thread. Use --threads to see their names.");
}
