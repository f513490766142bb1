#include "sampler/capture/ptrace/traced_process.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/capture/ptrace/cpu_ticks.h"

#define GROWTH_PATIENCE_NS (20 * NS_PER_MS)

struct traced_process *traced_process_new(struct backend_context *context, struct followed_process *process,
                                          const struct sweep_clock *sweep_clock, struct exec_guard *exec_guard)
{
    struct traced_process *traced = must_alloc(sizeof *traced);
    *traced = (struct traced_process){
        .context = context,
        .process = process,
        .sweep_clock = sweep_clock,
        .period_ns = (int64_t)(NS_PER_S / context->sampling->rate_hz),
        .threads = {.pid = process->pid, .watches_wakeups = sweep_clock != NULL},
        .growth = {context, &real_host, &traced->threads, .update_threads = thread_table_update},
        .stat_fd = -1,
        .exec_guard = exec_guard,
        .looked_ns = clock_now_ns(),
    };
    traced->threads.watches_faults = traced_process_watches_growth(traced);
    maps_watch_init(&traced->maps, context, process->pid);
    return traced;
}

void traced_process_free(struct traced_process *traced)
{
    ARRAY_EACH(stop, &traced->stops) {
        tracee_poll(&stop->tracee);
    }
    tracee_poll(&traced->dead_main_thread);
    free(traced->stops.items);
    free(traced->late_sweeps.items);
    thread_table_deinit(&traced->threads);
    close_pointee(&traced->stat_fd);
    maps_watch_deinit(&traced->maps);
    thread_reader_deinit(&traced->reader);
    free(traced);
}

static bool awaits_exec(const struct traced_process *traced)
{
    return backend_awaits_exec(traced->context, traced->process);
}

/* Unlike a thread's own file, /proc/TID/stat has the faults of all threads, dead ones too. */
static const struct proc_stat *read_whole_process(struct traced_process *traced, struct proc_stat *stat)
{
    if (traced->stat_tid != traced->process->reader_tid) {
        close_pointee(&traced->stat_fd);
        traced->stat_tid = traced->process->reader_tid;
        traced->stat_fd = file_open(O_RDONLY, "/proc/%d/stat", traced->stat_tid);
    }
    if (!proc_reread_stat(traced->stat_fd, stat))
        *stat = (struct proc_stat){0};
    return stat;
}

void traced_process_start(struct traced_process *traced)
{
    stops_forget(traced);
    thread_table_restart_accounts(&traced->threads);
    traced->looked_ns = clock_now_ns();
    if (traced_process_watches_growth(traced))
        growth_watch_start(&traced->growth, read_whole_process(traced, &(struct proc_stat){0}), awaits_exec(traced));
}

void traced_process_look_at_code(struct traced_process *traced)
{
    if (!awaits_exec(traced))
        maps_watch_refresh(&traced->maps, proc_live_thread(traced->process->pid));
}

void traced_process_identify(const struct traced_process *traced, struct watched_thread *thread)
{
    struct proc_status status;
    if (thread->inner_tid || !proc_read_status(thread->tid, &status))
        return;
    thread->inner_tid = status.inner_id;
    lock_table_note_thread(&traced->process->locks, thread->tid, thread->inner_tid, thread->pthread);
}

struct event *traced_process_new_capture(const struct traced_process *traced, struct watched_thread *thread)
{
    traced_process_identify(traced, thread);
    struct event *event = event_new(EVENT_CAPTURE, clock_now_ns(), traced->process->pid, thread->tid);
    event_set_name(event, thread->stat.name);
    event->tick = traced->sweep_clock ? traced->sweep_clock->tick : 0;
    event->capture.state = watched_thread_state(thread);
    event->capture.inner_tid = thread->inner_tid;
    event->capture.pthread = thread->pthread;
    event->capture.whereabouts = thread->stat.flags & PF_IO_WORKER ? IN_KERNEL_WORKER : IN_PROGRAM;
    return event;
}

bool traced_process_deliver(struct traced_process *traced, struct watched_thread *thread, struct event *event)
{
    struct event_queue *queue = &traced->context->queue;
    if (TAKE_VALUE(thread->is_new, false) && event->tid != event->pid)
        event_queue_push(queue, event_new(EVENT_FORK, event->ts_ns, event->pid, event->tid));
    return event_queue_push(queue, event);
}

static void write_off_missed_work(struct traced_process *traced)
{
    uint64_t away_ns = clock_now_ns() - traced->looked_ns;
    traced->looked_ns += away_ns;
    bool follows_gap = away_ns > (uint64_t)traced->period_ns * 3 / 2 + BACKEND_MIN_GAP_NS;
    ARRAY_EACH(thread, &traced->threads.threads) {
        if (!thread->is_stopping)
            cpu_tick_write_off(thread, traced->period_ns, follows_gap);
    }
}

bool traced_process_begin_tick(struct traced_process *traced, uint64_t tick_ns)
{
    if (awaits_exec(traced))
        return false;
    traced->tick_ns = tick_ns;
    /* Neither a sleeper nor growth without a stack takes a stop, so nothing else would find a new process's code. */
    if (mode_trigger(traced->context->sampling->mode) != TRIGGER_CPU_TIMER && maps_watch_is_new(&traced->maps))
        traced_process_look_at_code(traced);
    if (traced_process_watches_growth(traced)) {
        growth_watch_look(&traced->growth, read_whole_process(traced, &(struct proc_stat){0}),
                          traced->stops.count ? traced->stops.items->tid : 0);
        return !traced->stops.count;
    }
    thread_table_update(&traced->threads, traced->process->stat.thread_count);
    if (!traced->sweep_clock)
        write_off_missed_work(traced);
    return true;
}

/* The thread may have fallen asleep while we dealt with the others, and stopping a sleeper can restart its timeout. */
static bool is_still_awake(struct watched_thread *thread)
{
    return watched_thread_read_stat(thread) && thread->stat.state == 'R';
}

static void sample_growth(struct traced_process *traced)
{
    size_t count = traced->threads.threads.count;
    for (size_t i = traced->first_index; i < traced->first_index + count; i++) {
        struct watched_thread *thread = &traced->threads.threads.items[i % count];
        if (!growth_is_due(thread) || !is_still_awake(thread))
            continue;
        stops_ask(traced, thread, THREAD_RUNNING, 0);
        /* Growth must be followed meanwhile, as one long system call can map gigabytes. */
        if (stops_settle(traced, 0, clock_now_ns() + MIN((uint64_t)traced->period_ns / 2, GROWTH_PATIENCE_NS)))
            continue;
        /* A thread that is always slow to stop must not keep the others' growth from ever getting a stack. */
        traced->first_index = (i + 1) % count;
        return;
    }
}

static void sample_cpu_time(struct traced_process *traced)
{
    bool is_first = true;
    ARRAY_EACH(thread, &traced->threads.threads) {
        if (thread->is_stopping || !cpu_tick_is_due(thread, traced->period_ns) || !stops_have_room(traced))
            continue;
        if (TAKE_VALUE(is_first, false) || is_still_awake(thread))
            stops_ask(traced, thread, cpu_tick_may_be_running(thread) ? THREAD_RUNNING : THREAD_RUNNABLE, 0);
    }
}

void traced_process_sample_running(struct traced_process *traced)
{
    if (traced_process_watches_growth(traced))
        sample_growth(traced);
    else
        sample_cpu_time(traced);
}
