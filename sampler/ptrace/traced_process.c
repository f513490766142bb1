#include "sampler/ptrace/traced_process.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "sampler/diagnose.h"
#include "sampler/ptrace/cpu_ticks.h"
#include "sampler/x86_64.h"

#define SPIN_NS (60 * NS_PER_US)
#define STOP_PATIENCE_NS (20 * NS_PER_MS)

struct traced_process *traced_process_new(struct backend_context *context, struct followed_process *process,
                                          const struct sweep_clock *sweep_clock)
{
    struct traced_process *traced = must_alloc(sizeof *traced);
    *traced = (struct traced_process){
        .context = context,
        .process = process,
        .sweep_clock = sweep_clock,
        .period_ns = (int64_t)(NS_PER_S / context->options->rate_hz),
        .tracee = {.pid = process->pid, .is_our_child = context->options->is_launched && process->is_root},
    };
    thread_table_init(&traced->threads, process->pid);
    traced->threads.watches_wakeups = sweep_clock != NULL;
    growth_watch_init(&traced->growth, context, process, &traced->threads);
    maps_watch_init(&traced->maps, context, process->pid);
    return traced;
}

void traced_process_free(struct traced_process *traced)
{
    ARRAY_EACH(thread, &traced->threads.threads) {
        traced->context->tallies[TALLY_LOST] += thread->deferred_weight;
    }
    tracee_poll(&traced->tracee);
    tracee_poll(&traced->dead_main_thread);
    thread_table_deinit(&traced->threads);
    growth_watch_deinit(&traced->growth);
    maps_watch_deinit(&traced->maps);
    thread_reader_deinit(&traced->reader);
    free(traced);
}

static bool watches_growth(const struct traced_process *traced)
{
    return traced->context->options->mode == CLOCK_MODE_MEMORY;
}

static bool awaits_exec(const struct traced_process *traced)
{
    return traced->tracee.is_our_child && (traced->process->stat.flags & PF_FORKNOEXEC);
}

void traced_process_start(struct traced_process *traced)
{
    /* The end of the thread that attached to them has let them go. */
    traced->tracee.state = traced->dead_main_thread.state = TRACEE_FREE;
    thread_table_forgive(&traced->threads);
    if (watches_growth(traced))
        growth_watch_start(&traced->growth, awaits_exec(traced));
}

void traced_process_look_at_code(struct traced_process *traced)
{
    if (!awaits_exec(traced))
        maps_watch_refresh(&traced->maps, proc_live_thread(traced->process->pid));
}

struct event *traced_process_new_capture(const struct traced_process *traced, struct watched_thread *thread)
{
    struct proc_status status;
    if (!thread->inner_tid && proc_read_status(thread->tid, &status))
        thread->inner_tid = status.inner_id;
    struct event *event = event_new(EVENT_CAPTURE, clock_now_ns(), traced->process->pid, thread->tid);
    event_set_name(event, thread->stat.name);
    event->capture.state = watched_thread_state(thread);
    event->capture.inner_tid = thread->inner_tid;
    event->capture.thread_pointer = thread->thread_pointer;
    event->capture.whereabouts = thread->stat.flags & PF_IO_WORKER ? IN_KERNEL_WORKER : IN_PROGRAM;
    return event;
}

/* A thread that was slow to stop has stood still since it was asked to, so its capture holds for that time too. */
static uint32_t weigh_in_sweep(struct traced_process *traced, struct watched_thread *thread, enum thread_state state)
{
    struct sweep_clock clock = *traced->sweep_clock;
    uint32_t weight = sweep_weight(&clock, &thread->swept);
    if (!clock.is_extra && (state == THREAD_RUNNING || state == THREAD_RUNNABLE))
        weight += TAKE_VALUE(thread->deferred_weight, 0);
    uint64_t last_past = sweep_clock_last_past(&clock);
    if (!clock.is_extra && last_past > clock.index) {
        weight += (uint32_t)(last_past - clock.index) * clock.periods_per_sweep;
        clock.index = last_past;
        /* Nobody else can have held its lock meanwhile, so that time must not go to the next holder as well. */
        ARRAY_EACH(other, &traced->threads.threads) {
            if (thread->turn == TURN_WAITING_HOLDER && !other->is_captured)
                sweep_mark_done(&clock, &other->swept);
        }
    }
    sweep_mark_done(&clock, &thread->swept);
    return weight;
}

bool traced_process_deliver(struct traced_process *traced, struct watched_thread *thread, struct event *event)
{
    struct event_queue *queue = &traced->context->queue;
    struct capture *capture = &event->capture;
    if (traced->sweep_clock) {
        capture->weight = weigh_in_sweep(traced, thread, capture->state);
    } else if (watches_growth(traced)) {
        growth_pay(thread, capture);
        capture->state = THREAD_RUNNING;
    } else {
        capture->weight = cpu_tick_pay(thread, capture, traced->period_ns);
        capture->state = THREAD_RUNNING;
    }
    if (!capture->weight && !traced->sweep_clock) {
        event_free(event);
        return false;
    }
    if (TAKE_VALUE(thread->is_new, false) && event->tid != event->pid)
        event_queue_push(queue, event_new(EVENT_FORK, event->ts_ns, event->pid, event->tid));
    traced->sampled_weight += capture->weight;
    return event_queue_push(queue, event);
}

static struct event *capture_stopped(struct traced_process *traced, struct watched_thread *thread)
{
    thread->thread_pointer = x86_64_thread_pointer(&traced->tracee.registers);
    struct event *event = traced_process_new_capture(traced, thread);
    struct capture *capture = &event->capture;
    capture->system_call = x86_64_import_registers(&traced->tracee.registers, &capture->registers);
    if (capture->system_call == SYS_execve || capture->system_call == SYS_execveat)
        capture->whereabouts = IN_EXEC;
    thread_reader_read(&traced->reader, traced->context, event, thread->stat.stack_start, &thread->python_thread);
    return event;
}

/* The wait that our stop ended tells whether the thread was on a CPU at the tick. */
static enum thread_state state_at_tick(const struct traced_process *traced, struct watched_thread *thread)
{
    uint64_t earlier_wait_ns = thread->schedule.wait_ns;
    watched_thread_account(thread);
    if (thread->state_before_stop != THREAD_RUNNING)
        return TAKE_VALUE(thread->state_before_stop, THREAD_RUNNING);
    return thread->schedule.wait_ns - earlier_wait_ns > clock_now_ns() - traced->tick_ns ? THREAD_RUNNABLE
                                                                                         : THREAD_RUNNING;
}

static void sample_stopped(struct traced_process *traced)
{
    pid_t tid = traced->tracee.tid;
    struct watched_thread *thread = thread_table_find(&traced->threads, tid);
    bool are_maps_known = maps_watch_if_unstable(&traced->maps, tid);
    if (thread && watches_growth(traced))
        growth_note_stop(thread, &traced->tracee.registers);
    struct event *event = thread ? capture_stopped(traced, thread) : NULL;
    traced->context->tallies[TALLY_RESTARTED_CALLS] += tracee_resume(&traced->tracee);
    if (!event)
        return;
    event->capture.state = state_at_tick(traced, thread);
    if (are_maps_known || maps_watch_check(&traced->maps, thread, event->capture.registers.values[REGISTER_PC])) {
        traced_process_deliver(traced, thread, event);
        return;
    }
    thread->growth.is_caught = false;
    event_free(event);
}

static bool settle(struct traced_process *traced, uint64_t spin_ns, uint64_t deadline_ns)
{
    struct tracee *tracee = &traced->tracee;
    if (tracee_wait(tracee, spin_ns, deadline_ns) == TRACEE_STOPPED)
        sample_stopped(traced);
    if (tracee->state == TRACEE_STOPPING && tracee->tid == tracee->pid && traced->process->stat.state == 'Z') {
        traced->dead_main_thread = *tracee;
        tracee->state = TRACEE_FREE;
    }
    return tracee->state == TRACEE_FREE;
}

bool traced_process_settle(struct traced_process *traced, uint64_t deadline_ns)
{
    return settle(traced, 0, deadline_ns);
}

static void note_refusal(struct traced_process *traced)
{
    /* A thread that is exiting refuses too. */
    struct proc_stat stat;
    if (traced->was_refused || !proc_read_stat(traced->tracee.tid, &stat) || (stat.flags & PF_EXITING))
        return;
    struct error *error = diagnose_ptrace(traced->process->pid);
    if (!error)
        return;
    traced->was_refused = true;
    event_queue_push(&traced->context->queue, event_new_note("Some samples were missed: %s.", error->message));
    error_free(error);
}

bool traced_process_begin_tick(struct traced_process *traced, uint64_t tick_ns)
{
    if (awaits_exec(traced))
        return false;
    bool is_settled = traced_process_settle(traced, 0);
    if (watches_growth(traced)) {
        /* Growth without a stack needs a process to belong to, even if no thread is ever stopped. */
        if (maps_watch_is_new(&traced->maps))
            traced_process_look_at_code(traced);
        growth_watch_look(&traced->growth, is_settled ? 0 : traced->tracee.tid);
        return is_settled;
    }
    /* A sweep can go on with the sleepers while a thread is slow to stop. */
    if (!is_settled && !traced->sweep_clock)
        return false;
    traced->tick_ns = tick_ns;
    /* A sleeper is read without a stop, so nothing else would notice that a new process has loaded its libraries. */
    if (traced->sweep_clock && maps_watch_is_new(&traced->maps))
        traced_process_look_at_code(traced);
    thread_table_update(&traced->threads, traced->process->stat.thread_count);
    return true;
}

bool traced_process_stop(struct traced_process *traced, struct watched_thread *thread)
{
    /* The kernel's own workers never stop. */
    if (thread->stat.flags & PF_IO_WORKER)
        return true;
    traced->tracee.tid = thread->tid;
    thread->growth.faults_before_stop = thread->stat.fault_count;
    if (tracee_interrupt(&traced->tracee) == EPERM)
        note_refusal(traced);
    uint64_t spin_ns = thread->stat.cpu == sched_getcpu() ? 0 : SPIN_NS;
    /* A sweep that waited on would next look just when the CPUs have come free, which is when threads have gone to
     * sleep. Growth must be followed meanwhile, as one long system call can map gigabytes. */
    uint64_t patience_ns = traced->sweep_clock || watches_growth(traced)
                               ? MIN((uint64_t)traced->period_ns / 2, STOP_PATIENCE_NS)
                               : STOP_PATIENCE_NS;
    return settle(traced, spin_ns, clock_now_ns() + patience_ns);
}

void traced_process_sample_running(struct traced_process *traced)
{
    /* Whether a thread is caught in a fault is judged from a fresh count. */
    bool is_first = !watches_growth(traced);
    size_t count = traced->threads.threads.count;
    for (size_t turn = traced->first_turn; turn < traced->first_turn + count; turn++) {
        struct watched_thread *thread = &traced->threads.threads.items[turn % count];
        if (watches_growth(traced) ? !growth_is_due(thread) : !cpu_tick_is_due(thread, traced->period_ns))
            continue;
        /* It may have fallen asleep while we dealt with the others, and stopping a sleeper can restart its timeout. */
        if (!TAKE_VALUE(is_first, false) &&
            (!proc_reread_stat(thread->stat_fd, &thread->stat) || thread->stat.state != 'R'))
            continue;
        if (traced_process_stop(traced, thread))
            continue;
        /* One that is always slow to stop must not keep the others' growth from ever getting a stack. */
        if (watches_growth(traced))
            traced->first_turn = (turn + 1) % count;
        return;
    }
}
