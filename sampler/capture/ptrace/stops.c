#include "sampler/capture/ptrace/stops.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "base/signal_set.h"
#include "sampler/capture/ptrace/cpu_ticks.h"
#include "sampler/capture/ptrace/traced_process.h"
#include "sampler/target/diagnose.h"

/* Busy-waiting spares a thread on another CPU the time that we would take to wake. */
#define SPIN_NS (60 * NS_PER_US)

enum {
    /* Each is polled whenever any has stopped. */
    MAX_STOPS = 512
};

bool stops_have_room(const struct traced_process *traced)
{
    /* Growth is shared out on the understanding that one thread at a time is being caught. */
    bool takes_many = traced->exec_guard->is_open && !traced_process_watches_growth(traced);
    return traced->stops.count < (takes_many ? MAX_STOPS : 1);
}

static struct event *capture_stopped(struct traced_process *traced, struct watched_thread *thread,
                                     const struct stopped_thread *stopped)
{
    thread->pthread = stopped->pthread;
    struct event *event = traced_process_new_capture(traced, thread);
    struct capture *capture = &event->capture;
    capture->registers = stopped->registers;
    capture->system_call = stopped->system_call;
    if (capture->system_call == SYS_execve || capture->system_call == SYS_execveat)
        capture->whereabouts = IN_EXEC;
    thread_reader_read(&traced->reader, traced->context, event, thread->stat.stack_start, &thread->runtime_state);
    return event;
}

/* The wait for a CPU that the stop ended tells whether the thread was on one at the tick. */
static enum thread_state state_at_tick(const struct stop *stop, const struct watched_thread *thread)
{
    if (stop->state != THREAD_RUNNING)
        return stop->state;
    bool was_waiting = thread->schedule.wait_ns - stop->schedule.wait_ns > clock_now_ns() - stop->tick_ns;
    return was_waiting ? THREAD_RUNNABLE : THREAD_RUNNING;
}

/* What kept a thread from stopping sooner: a long system call, a wait in one, or a wait for a CPU. */
static enum thread_state state_while_stopping(const struct stop *stop, const struct watched_thread *thread)
{
    if (thread->schedule.run_ns - stop->schedule.run_ns > (clock_now_ns() - stop->asked_ns) / 2)
        return THREAD_RUNNING;
    return thread->stat.state == 'D' ? THREAD_DISK : THREAD_RUNNABLE;
}

static void repeat_late(struct traced_process *traced, pid_t tid, enum thread_state state, struct late_sweep sweep)
{
    struct event *event = event_new(EVENT_REPEATS, sweep.ts_ns, traced->process->pid, traced->process->pid);
    event->tick = sweep.tick;
    ARRAY_PUSH(&event->repeats, (struct repeat){tid, sweep.weight, state});
    event_queue_push(&traced->context->queue, event);
}

static void deliver_in_sweep(struct traced_process *traced, const struct stop *stop, struct watched_thread *thread,
                             struct event *event)
{
    long system_call = event->capture.system_call;
    struct late_sweep lump = {event->ts_ns, stop->later_weight, event->tick};
    bool has_late_sweeps = stop->first_late_sweep < traced->late_sweeps.count;
    event->capture.weight = stop->weight;
    event->tick = stop->tick;
    if (has_late_sweeps)
        event->ts_ns = stop->asked_ns;
    if (!traced_process_deliver(traced, thread, event))
        return;
    watched_thread_remember_capture(thread, system_call, true);
    thread->swept_serial = traced->sweep_clock->is_single ? traced->sweep_clock->serial : thread->swept_serial;
    enum thread_state state = state_while_stopping(stop, thread);
    for (size_t i = stop->first_late_sweep; i < traced->late_sweeps.count; i++)
        repeat_late(traced, thread->tid, state, traced->late_sweeps.items[i]);
    if (!has_late_sweeps && lump.weight)
        repeat_late(traced, thread->tid, state, lump);
}

static void deliver(struct traced_process *traced, const struct stop *stop, struct watched_thread *thread,
                    struct event *event)
{
    struct capture *capture = &event->capture;
    capture->state = state_at_tick(stop, thread);
    if (traced->sweep_clock) {
        deliver_in_sweep(traced, stop, thread, event);
        return;
    }
    if (traced_process_watches_growth(traced))
        growth_pay(thread, capture, clock_now_ns());
    else
        cpu_tick_pay(thread, stop, capture, traced->period_ns);
    capture->state = THREAD_RUNNING;
    if (capture->weight)
        traced_process_deliver(traced, thread, event);
    else
        event_free(event);
}

static void resume(struct traced_process *traced, struct tracee *tracee)
{
    enum resumption resumption = tracee_resume(tracee);
    traced->context->tallies[TALLY_RESTARTED_CALLS] += resumption == RESUMED_WITH_RESTART;
    if (resumption == RESUMED_WITH_EINTR && !TAKE_VALUE(traced->has_seen_eintr, true))
        event_queue_push(&traced->context->queue,
                         event_new_note("A system call of the target failed with EINTR, perhaps because ptrace stopped "
                                        "it: on " ARCH_NAME " not every call can be restarted. The eBPF backend never "
                                        "stops the target."));
}

static void sample_stopped(struct traced_process *traced, struct stop *stop)
{
    struct tracee *tracee = &stop->tracee;
    struct watched_thread *thread = thread_table_find(&traced->threads, tracee->tid);
    uint64_t program_ns = traced->process->program_ns;
    bool are_maps_known = maps_watch_if_unstable(&traced->maps, tracee->tid);
    struct event *event = NULL;
    if (thread) {
        if (traced_process_watches_growth(traced)) {
            watched_thread_read_stat(thread);
            growth_note_stop(thread, &tracee->stopped);
        }
        event = capture_stopped(traced, thread, &tracee->stopped);
        /* Read while it stands still, so that any later slice shows that it has run since. */
        watched_thread_account(thread);
        thread->stopped_slices = thread->schedule.slices;
    }
    resume(traced, tracee);
    if (!event)
        return;
    are_maps_known =
        are_maps_known || maps_watch_check(&traced->maps, thread, event->capture.registers.values[REGISTER_PC]);
    /* What it is owed from before an exec is not the new program's. */
    if (traced->process->program_ns != program_ns && event->capture.whereabouts != IN_EXEC)
        cpu_tick_write_off(thread, traced->period_ns, true);
    if (are_maps_known) {
        deliver(traced, stop, thread, event);
        return;
    }
    thread->growth.is_caught = false;
    event_free(event);
}

/* The process's last reading will not do: a thread that has since completed an exec is its main thread now. */
static bool is_dead_main_thread(const struct traced_process *traced, const struct tracee *tracee)
{
    struct proc_stat stat;
    return tracee->tid == tracee->pid && traced->process->stat.state == 'Z' && proc_read_stat(tracee->pid, &stat) &&
           stat.state == 'Z';
}

/* Says whether the stop is over. */
static bool advance(struct traced_process *traced, struct stop *stop)
{
    struct tracee *tracee = &stop->tracee;
    if (tracee_poll(tracee) == TRACEE_STOPPED)
        sample_stopped(traced, stop);
    if (tracee->state == TRACEE_STOPPING && is_dead_main_thread(traced, tracee)) {
        traced->dead_main_thread = *tracee;
        tracee->state = TRACEE_FREE;
    }
    return tracee->state == TRACEE_FREE;
}

/* Returns when the latest of the stops that are left was asked for, or 0. */
static uint64_t advance_all(struct traced_process *traced)
{
    size_t kept = 0;
    ARRAY_EACH(stop, &traced->stops) {
        if (!advance(traced, stop)) {
            traced->stops.items[kept++] = *stop;
            continue;
        }
        struct watched_thread *thread = thread_table_find(&traced->threads, stop->tid);
        if (thread)
            thread->is_stopping = false;
    }
    traced->stops.count = kept;
    return kept ? traced->stops.items[kept - 1].asked_ns : 0;
}

bool stops_settle(struct traced_process *traced, uint64_t asked_ns, uint64_t deadline_ns)
{
    sigset_t child_signal = SIGNAL_SET(SIGCHLD);
    for (uint64_t now_ns; advance_all(traced) > asked_ns && (now_ns = clock_now_ns()) < deadline_ns;) {
        struct timespec timeout = timespec_from_ns(deadline_ns - now_ns);
        sigtimedwait(&child_signal, NULL, &timeout);
    }
    return !traced->stops.count;
}

static void note_refusal(struct traced_process *traced, pid_t tid)
{
    /* A thread that is exiting refuses too. */
    struct proc_stat stat;
    if (traced->was_refused || !proc_read_stat(tid, &stat) || (stat.flags & PF_EXITING))
        return;
    struct error *error = diagnose_ptrace(traced->process->pid);
    if (!error)
        return;
    traced->was_refused = true;
    event_queue_push(&traced->context->queue, event_new_note("Some samples were missed: %s.", error->message));
    error_free(error);
}

static void reap_the_dead(void *argument)
{
    struct traced_process *traced = argument;
    ARRAY_EACH(stop, &traced->stops) {
        tracee_reap(&stop->tracee);
    }
}

static int interrupt(struct traced_process *traced, struct tracee *tracee)
{
    if (!traced->stops.count)
        return tracee_interrupt(tracee);
    exec_guard_begin(traced->exec_guard, reap_the_dead, traced);
    int code = tracee_interrupt(tracee);
    exec_guard_end(traced->exec_guard);
    return code;
}

void stops_ask(struct traced_process *traced, struct watched_thread *thread, enum thread_state state, uint32_t weight)
{
    /* The kernel's own workers never stop. */
    if (thread->stat.flags & PF_IO_WORKER)
        return;
    const struct followed_process *process = traced->process;
    struct stop stop = {
        .tracee = {.pid = process->pid,
                   .tid = thread->tid,
                   .is_our_child = traced->context->scope->is_launched && process->is_root},
        .tid = thread->tid,
        .tick_ns = traced->tick_ns,
        .schedule = thread->schedule,
        .owed_ns = thread->owed_ns,
        .state = state,
        .weight = weight,
        .tick = traced->sweep_clock ? traced->sweep_clock->tick : 0,
        .first_late_sweep = traced->late_sweeps.count,
    };
    int code = interrupt(traced, &stop.tracee);
    stop.asked_ns = clock_now_ns();
    if (code == EPERM)
        note_refusal(traced, thread->tid);
    if (code)
        return;
    growth_note_request(thread, stop.asked_ns);
    bool is_quick = state != THREAD_RUNNABLE && thread->stat.cpu != sched_getcpu();
    while (is_quick && tracee_poll(&stop.tracee) == TRACEE_STOPPING && clock_now_ns() < stop.asked_ns + SPIN_NS)
        continue;
    if (advance(traced, &stop))
        return;
    thread->is_stopping = true;
    ARRAY_PUSH(&traced->stops, stop);
}

void stops_extend(struct traced_process *traced)
{
    const struct sweep_clock *clock = traced->sweep_clock;
    const struct sampling *sampling = traced->context->sampling;
    /* Waits are joined tick by tick, so a timeline gets a sample for each. But a segment that has been cut can take no
     * more, so an endless recording gets one for them all. */
    if (!traced->stops.count)
        traced->late_sweeps.count = 0;
    else if (sampling->has_timeline && !sampling->is_endless && !clock->is_single && !clock->is_extra)
        ARRAY_PUSH(&traced->late_sweeps, (struct late_sweep){clock_now_ns(), sweep_weight(clock), clock->tick});
    ARRAY_EACH(stop, &traced->stops) {
        struct watched_thread *thread = thread_table_find(&traced->threads, stop->tid);
        if (!thread || clock->is_single)
            continue;
        stop->later_weight += sweep_weight(clock);
        thread->swept_serial = clock->serial;
    }
}

uint64_t stops_pending_weight(const struct traced_process *traced)
{
    uint64_t weight = 0;
    ARRAY_EACH(stop, &traced->stops) {
        const struct watched_thread *thread = thread_table_find(&traced->threads, stop->tid);
        bool is_owed =
            thread && mode_trigger(traced->context->sampling->mode) == TRIGGER_CPU_TIMER && thread->owed_ns > 0;
        weight += is_owed ? (uint64_t)(thread->owed_ns / traced->period_ns) : stop->weight + stop->later_weight;
    }
    return weight;
}

void stops_forget(struct traced_process *traced)
{
    traced->stops.count = 0;
    traced->dead_main_thread.state = TRACEE_FREE;
    ARRAY_EACH(thread, &traced->threads.threads) {
        thread->is_stopping = false;
    }
}
