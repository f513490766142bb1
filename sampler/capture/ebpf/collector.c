#include "sampler/capture/ebpf/collector.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sampler/capture/ebpf/admission.h"
#include "sampler/capture/mapped_file.h"
#include "sampler/capture/thread_reader.h"

/* A record gets its time a moment before we can read it, so the newest ones wait for the next round. */
#define SETTLING_NS NS_PER_MS

/* Long enough for the dynamic linker to map libpython. */
#define HURRY_AFTER_EXEC_NS (20 * NS_PER_MS)

/* Waking up costs as much as dozens of samples do. So we wake less often while the target starts nothing and loads
 * nothing, as no file is then waiting to be opened. The programs wake us for new code, and for a ring that fills up. */
#define QUIET_AFTER_NS NS_PER_S
#define QUIET_BATCH_NS (125 * NS_PER_MS)
#define QUIET_BATCH_PERIODS 125
/* In a crowd, a batch is how long a new interpreter can go unrecognised. */
#define CROWD_BATCH_NS (200 * NS_PER_MS)
#define CROWD_BATCH_PERIODS 4

void collector_report_code(struct collector *collector, struct followed_process *process, struct event *event)
{
    process->has_new_code = true;
    if (event->type == EVENT_PROGRAM || event->mapping.path)
        collector->busy_ns = clock_now_ns();
    if (!backend_report_code(collector->context, event))
        return;
    if (!process->died_ns)
        error_free(program_follow(collector->program, process));
    if (process->backend_data)
        sweeper_forget_captures(process->backend_data);
}

static void report_mappings(struct collector *collector, struct followed_process *process)
{
    pid_t pid = process->pid;
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(proc_live_thread(pid), &maps))
        return;
    ARRAY_EACH(entry, &maps.entries) {
        if (entry->is_executable)
            collector_report_code(collector, process, mapped_file_event(0, pid, pid, entry));
    }
}

/* Records have been collecting since before this, so nothing that is mapped meanwhile is missed. */
static struct error *attach_from(struct collector *collector, size_t first)
{
    struct backend_context *context = collector->context;
    for (size_t i = first; i < context->followed.processes.count; i++) {
        struct followed_process *process = context->followed.processes.items[i];
        TRY(program_follow(collector->program, process));
        if (context->scope->is_launched && process->is_root)
            continue;
        struct event *event = event_new(EVENT_PROGRAM, 0, process->pid, process->pid);
        event_set_name(event, process->stat.name);
        collector_report_code(collector, process, event);
        report_mappings(collector, process);
    }
    return NULL;
}

static struct error *attach(struct collector *collector)
{
    struct followed *followed = &collector->context->followed;
    /* Until a pass finds no more: a process may have forked before the BPF program knew to follow it. */
    for (size_t attached = 0; attached < followed->processes.count;) {
        TRY(attach_from(collector, attached));
        attached = followed->processes.count;
        if (followed->includes_children)
            followed_add_descendants(followed);
    }
    return NULL;
}

struct error *collector_open(struct collector *collector, struct backend_context *context, struct program *program)
{
    *collector = (struct collector){.context = context, .program = program};
    TRY(ring_reader_open(&collector->ring, program));
    TRY(sideband_open(&collector->sideband));
    TRY(context->followed.crowd ? admission_open(collector) : attach(collector));
    collector->busy_ns = 0;
    return NULL;
}

void collector_close(struct collector *collector)
{
    event_list_deinit(&collector->unsettled);
    births_deinit(&collector->births);
    sideband_close(&collector->sideband);
    ring_reader_close(&collector->ring);
}

struct error *collector_renew_sideband(struct collector *collector)
{
    struct sideband other;
    struct error *error = sideband_open(&other);
    if (!error) {
        sideband_read(&collector->sideband, &collector->unsettled);
        other = TAKE_VALUE(collector->sideband, other);
        collector->sideband.has_lost_records = true;
    }
    sideband_close(&other);
    return error;
}

static void handle_fork(struct collector *collector, struct event *event)
{
    struct followed *followed = &collector->context->followed;
    const struct followed_process *parent = followed_find(followed, event->parent);
    const struct followed_process *known = followed_find(followed, event->pid);
    if (!followed->includes_children || !parent) {
        event_free(event);
        return;
    }
    collector->busy_ns = clock_now_ns();
    if (!known || known->died_ns) {
        struct followed_process *child = followed_add(followed, event->pid, false);
        child->runtime = parent->runtime;
        child->go = parent->go;
        child->program_ns = event->ts_ns;
    }
    event_queue_push(&collector->context->queue, event);
}

/* What the driver has left to say of a program must come before the event that ends it. */
static void let_go(struct collector *collector, struct followed_process *process)
{
    if (!collector->driver)
        return;
    event_list *events = TAKE_VALUE(collector->driver->events, &collector->context->queue.unpublished);
    sweep_driver_let_go(collector->driver, process);
    collector->driver->events = events;
}

/* Takes over the event. */
static void pass_on(struct collector *collector, struct event *event)
{
    struct backend_context *context = collector->context;
    if ((context->followed.crowd && !admission_see(collector, event)) || event->type == EVENT_EXIT) {
        event_free(event);
        return;
    }
    struct followed_process *process = followed_find(&context->followed, event->pid);
    if (process && event->type == EVENT_CAPTURE && process->runtime.binary) {
        thread_reader_fill_gaps(context, process, event);
        lock_table_note_global_lock(&process->locks, event);
    }
    if (process && event->type == EVENT_PROGRAM)
        let_go(collector, process);
    bool is_sideband = event->type == EVENT_FORK || event->type == EVENT_MAPPING || event->type == EVENT_PROGRAM;
    if (event->type == EVENT_FORK && event->pid == event->tid)
        handle_fork(collector, event);
    else if (is_sideband && (!process || (process->died_ns && process->died_ns < event->ts_ns)))
        event_free(event);
    else if (is_sideband && event->type != EVENT_FORK)
        collector_report_code(collector, process, event);
    else if (!event_queue_push(&context->queue, event) && process && process->backend_data)
        sweeper_forget_captures(process->backend_data);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE((*(struct event *const *)a)->ts_ns, (*(struct event *const *)b)->ts_ns);
}

static void pass_on_settled(struct collector *collector, uint64_t settled_ns)
{
    ARRAY_SORT(&collector->unsettled, compare_times);
    ARRAY_SIFT(event, &collector->unsettled, (*event)->ts_ns > settled_ns, pass_on(collector, *event));
}

void collector_drop(struct collector *collector, struct followed_process *process, uint64_t ts_ns)
{
    struct followed *followed = &collector->context->followed;
    if (!followed->crowd)
        followed_count_cpu(followed);
    let_go(collector, process);
    if (followed_find(followed, process->pid) == process) {
        if (!followed->is_lazy || followed_has_runtime(process))
            program_unfollow(collector->program, process->pid);
        event_queue_push(&collector->context->queue, event_new(EVENT_EXIT, ts_ns, process->pid, process->pid));
    }
    sweeper_close(process->backend_data);
    followed_remove(followed,
                    (size_t)(ARRAY_FIND(entry, &followed->processes, *entry == process) - followed->processes.items));
}

static void forget_the_dead(struct collector *collector, uint64_t settled_ns)
{
    struct followed *followed = &collector->context->followed;
    for (size_t i = followed->processes.count; i-- > 0;) {
        struct followed_process *process = followed->processes.items[i];
        if (process->died_ns && process->died_ns <= settled_ns)
            collector_drop(collector, process, settled_ns);
    }
}

static void recover_lost_records(struct collector *collector)
{
    struct backend_context *context = collector->context;
    collector->sideband.has_lost_records = false;
    event_queue_push(&context->queue, event_make_passing(event_new_note(
                                          "The kernel dropped some of its records of mappings and forks, so "
                                          "a few samples may be lost or have wrong names.")));
    size_t known = context->followed.processes.count;
    for (size_t i = 0; i < known; i++)
        report_mappings(collector, context->followed.processes.items[i]);
    if (context->followed.crowd)
        admission_recover(collector);
    else if (context->followed.includes_children)
        followed_add_descendants(&context->followed);
    error_free(attach_from(collector, known));
}

/* The kernel has no record of unmapping. Only where code keeps coming can what has gone pile up. */
static void list_code(struct collector *collector)
{
    ARRAY_EACH(entry, &collector->context->followed.processes) {
        struct followed_process *process = *entry;
        uint64_t read_ns = clock_now_ns();
        CLEANUP(maps_deinit) struct maps maps = {0};
        if (!TAKE_VALUE(process->has_new_code, false) || !maps_read(process->reader_tid, &maps))
            continue;
        if (maps.entries.count)
            ARRAY_PUSH(&collector->unsettled, mapped_file_listing(read_ns, process->pid, &maps));
    }
    collector->listed_ns = clock_now_ns();
}

/* An endless recording would have a note for each figure. */
static void note_count(struct backend_context *context, uint64_t count, const char *what)
{
    if (!count)
        return;
    struct event *event = context->sampling->is_endless ? event_new_note("Some %s.", what)
                                                        : event_new_note("%" PRIu64 " %s.", count, what);
    event_queue_push(&context->queue, event_make_passing(event));
}

void collector_count_lost(struct collector *collector)
{
    struct backend_context *context = collector->context;
    struct state state = program_read_state(collector->program), before = TAKE_VALUE(collector->counted, state);
    context->tallies[TALLY_LOST] += state.lost_weight - before.lost_weight;
    note_count(context, state.unfollowed_children - before.unfollowed_children,
               "child processes were not sampled, because too many ran at once");
    note_count(context, state.lost_wakes - before.lost_wakes + TAKE_VALUE(context->queue.dropped_wakes, 0),
               "wakes of sleeping threads were lost for lack of room, so what ended those waits is not known");
    note_count(context, TAKE_VALUE(collector->ring.unexplained_wakes, 0),
               "wakes of sleeping threads are left out, as the kernel's stack did not show what made them");
}

/* The BPF programs clear a process's runtime settings at the end of an exec, which is after it has mapped the new
 * program. If we wrote the new settings first, write them again. */
static void restore_runtime_settings(struct collector *collector, uint64_t settled_ns)
{
    const uint64_t slowest_exec_ns = 5 * NS_PER_S;
    if (!collector->exec_ns)
        return;
    if (settled_ns >= collector->exec_ns)
        collector->exec_ns = 0;
    ARRAY_EACH(entry, &collector->context->followed.processes) {
        const struct followed_process *process = *entry;
        if (followed_has_runtime(process) && !process->died_ns && settled_ns < process->program_ns + slowest_exec_ns)
            error_free(program_follow(collector->program, process));
    }
}

/* Returns false if there is more to read at once. */
static bool collect(struct collector *collector, uint64_t settling_ns)
{
    uint64_t now_ns = clock_now_ns(), settled_ns = now_ns - settling_ns;
    followed_check_all(&collector->context->followed);
    bool is_drained = ring_reader_read(&collector->ring, &collector->unsettled);
    if (!is_drained && collector->unsettled.count)
        settled_ns = collector->unsettled.items[collector->unsettled.count - 1]->ts_ns - settling_ns;
    sideband_read(&collector->sideband, &collector->unsettled);
    pass_on_settled(collector, settled_ns);
    restore_runtime_settings(collector, settled_ns);
    if (collector->sideband.has_lost_records)
        recover_lost_records(collector);
    forget_the_dead(collector, settled_ns);
    if (collector->context->followed.crowd)
        admission_review(collector, settled_ns);
    if (collector->context->sampling->is_endless)
        collector_count_lost(collector);
    backend_publish(collector->context, settled_ns);
    return is_drained;
}

static uint64_t batch_ns(const struct collector *collector, uint64_t now_ns)
{
    const struct sampling *sampling = collector->context->sampling;
    if (collector->context->followed.is_lazy)
        return MAX(BACKEND_BATCH_NS, MIN(CROWD_BATCH_NS, CROWD_BATCH_PERIODS * NS_PER_S / sampling->rate_hz));
    /* A sweep's own events tell which locks there are, and each batch adds a point to the track of resident memory. */
    bool can_rest =
        !collector->driver &&
        (sampling->is_endless || (mode_trigger(sampling->mode) == TRIGGER_CPU_TIMER && !sampling->has_timeline));
    if (!can_rest || now_ns < collector->busy_ns + QUIET_AFTER_NS)
        return BACKEND_BATCH_NS;
    return MAX(BACKEND_BATCH_NS, MIN(QUIET_BATCH_NS, QUIET_BATCH_PERIODS * NS_PER_S / sampling->rate_hz));
}

uint64_t collector_collect(struct collector *collector)
{
    const struct sampling *sampling = collector->context->sampling;
    if (sampling->is_endless && clock_now_ns() >= collector->listed_ns + sampling->recall_ns)
        list_code(collector);
    bool is_drained = collect(collector, SETTLING_NS);
    uint64_t now_ns = clock_now_ns();
    if (TAKE_VALUE(collector->ring.has_seen_code, false))
        collector->busy_ns = now_ns;
    if (TAKE_VALUE(collector->ring.has_seen_exec, false)) {
        collector->hurry_until_ns = collector->context->followed.is_lazy ? 0 : now_ns + HURRY_AFTER_EXEC_NS;
        collector->exec_ns = now_ns;
    }
    if (TAKE_VALUE(collector->ring.has_seen_fork, false))
        collector->hurry_until_ns = MAX(collector->hurry_until_ns, now_ns + SETTLING_NS);
    if (!is_drained)
        return now_ns;
    return now_ns + (now_ns < collector->hurry_until_ns ? 2 * SETTLING_NS : batch_ns(collector, now_ns));
}

void collector_read_runners(struct collector *collector, struct followed_process *process)
{
    event_list *events = &collector->unsettled;
    size_t first = events->count;
    bool has_guards = claims_are_wanted(&process->locks);
    if (has_guards || collector->context->tasks.are_sampled || process->locks.loops.has_any)
        ring_reader_read(&collector->ring, events);
    for (size_t i = first; i < events->count; i++) {
        struct event *event = events->items[i];
        if (event->type != EVENT_CAPTURE || event->pid != process->pid)
            continue;
        loop_watch_mark(&process->locks, event);
        task_sampler_place(collector->context, process, event);
        if (has_guards)
            claims_read_runner(&process->locks, &process->runtime, event);
    }
}

void collector_drain(struct collector *collector)
{
    while (!collect(collector, 0))
        continue;
}
