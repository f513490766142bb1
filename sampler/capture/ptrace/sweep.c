#include "sampler/capture/ptrace/sweep.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/arch/system_calls.h"
#include "sampler/capture/locks/hold_tracker.h"

/* How long a sweep waits for the threads that it has asked to stop, where it needs them before the next. */
#define MAX_PATIENCE_NS (2 * NS_PER_MS)

static bool is_swept(const struct traced_process *traced, const struct watched_thread *thread)
{
    bool is_dead = thread->is_gone || thread->stat.state == 'Z' || thread->stat.state == 'X';
    return is_dead || sweep_has_done(traced->sweep_clock, thread->swept_serial);
}

static bool is_open(const struct traced_process *traced, const struct watched_thread *thread)
{
    return !is_swept(traced, thread) && !thread->is_stopping;
}

/* Leaves out a thread that the filters would. */
static void pass_over(struct traced_process *traced, struct watched_thread *thread)
{
    traced->context->passed_over_weight += sweep_weight(traced->sweep_clock);
    thread->swept_serial = traced->sweep_clock->serial;
}

static void ask_to_stop(struct traced_process *traced, struct watched_thread *thread, enum thread_state state)
{
    const struct sweep_clock *clock = traced->sweep_clock;
    stops_ask(traced, thread, state, sweep_capture_weight(clock));
    /* A single sweep goes on until it has each thread's capture. */
    if (!clock->is_single)
        thread->swept_serial = clock->serial;
}

static uint64_t patience_ns(const struct traced_process *traced)
{
    return MIN((uint64_t)traced->period_ns / 2, MAX_PATIENCE_NS);
}

/* Some callers can only be found through the frame pointer, and Python frames through the pthread_t, and /proc has
 * neither. A stop gives both, but is harmless only in some calls. */
static bool is_worth_a_stop(struct traced_process *traced, const struct watched_thread *thread, long system_call)
{
    bool lacks_registers = traced->context->sampling->is_single_sweep ||
                           register_requests_has(&traced->context->register_requests, thread->tid) ||
                           (traced->process->runtime.binary && !thread->pthread);
    bool is_harmless =
        thread->stat.state == 'T' || (thread->stat.state == 'S' && system_call_restarts_exactly(system_call));
    return lacks_registers && is_harmless && !traced->was_refused && stops_have_room(traced);
}

static bool repeat_last_capture(struct traced_process *traced, struct watched_thread *thread, struct event *repeats)
{
    if (!thread->is_captured || thread->captured_slices != thread->schedule.slices ||
        (!thread->was_stopped && is_worth_a_stop(traced, thread, thread->captured_call)))
        return false;
    uint32_t weight = sweep_weight(traced->sweep_clock);
    ARRAY_PUSH(&repeats->repeats, (struct repeat){thread->tid, weight, watched_thread_state(thread)});
    thread->swept_serial = traced->sweep_clock->serial;
    return true;
}

/* The stop makes the thread run, twice. If it then sleeps where it slept, its capture still holds. */
static void stop_sleeper(struct traced_process *traced, struct watched_thread *thread, const struct capture *before)
{
    uint64_t now_ns = clock_now_ns();
    thread->stopped_sleep =
        (struct sleep_site){before->registers.values[REGISTER_SP], before->registers.values[REGISTER_PC]};
    ask_to_stop(traced, thread, watched_thread_state(thread));
    stops_settle(traced, now_ns, now_ns + patience_ns(traced));
}

static bool is_back_from_our_stop(const struct watched_thread *thread, const struct capture *capture)
{
    const struct sleep_site *site = &thread->stopped_sleep;
    return site->stack_pointer == capture->registers.values[REGISTER_SP] &&
           site->pc == capture->registers.values[REGISTER_PC] && thread->was_stopped &&
           thread->captured_slices == thread->stopped_slices && thread->schedule.slices - thread->stopped_slices <= 1;
}

/* The thread is left unswept if it has woken. */
static void sample_sleeper(struct traced_process *traced, struct watched_thread *thread, struct event *repeats)
{
    AUTO_FREE char *line = file_read(NULL, "/proc/%d/task/%d/syscall", traced->process->pid, thread->tid);
    if (!thread->pthread || thread->tid == traced->process->pid)
        thread->pthread = arch_find_pthread(thread->tid) ?: thread->pthread;
    struct event *event = traced_process_new_capture(traced, thread);
    struct capture *capture = &event->capture;
    /* A single sweep has time to wait until the thread can be stopped. */
    bool is_asleep = (!traced->sweep_clock->is_single || stops_have_room(traced)) && line &&
                     system_call_parse_sleeper(line, &capture->registers, &capture->system_call);
    if (is_asleep && is_back_from_our_stop(thread, capture)) {
        thread->stopped_sleep = (struct sleep_site){0};
        watched_thread_remember_capture(thread, capture->system_call, true);
        repeat_last_capture(traced, thread, repeats);
    } else if (is_asleep && is_worth_a_stop(traced, thread, capture->system_call)) {
        stop_sleeper(traced, thread, capture);
    } else if (is_asleep) {
        uint64_t slices = thread->schedule.slices;
        long system_call = capture->system_call;
        if (system_call == SYS_execve || system_call == SYS_execveat)
            capture->whereabouts = IN_EXEC;
        maps_watch_check(&traced->maps, thread, capture->registers.values[REGISTER_PC]);
        thread_reader_read(&traced->reader, traced->context, event, thread->stat.stack_start, &thread->runtime_state);
        watched_thread_account(thread);
        capture->weight = sweep_capture_weight(traced->sweep_clock);
        if (thread->schedule.slices == slices) {
            thread->swept_serial = traced->sweep_clock->serial;
            if (traced_process_deliver(traced, thread, TAKE_POINTER(event)))
                watched_thread_remember_capture(thread, system_call, false);
        }
    }
    event_free(event);
}

/* In a sweep that only times holds, it is the polls that measure how long locks are held. */
static bool only_times_holds(const struct traced_process *traced)
{
    return traced->context->locks->lists_holds || traced->sweep_clock->is_extra;
}

static void sample_runner(struct traced_process *traced, struct watched_thread *thread)
{
    bool is_waiting = thread->group == SWEEP_WAITING || thread->group == SWEEP_WAITING_HOLDER;
    thread->stopped_sleep = (struct sleep_site){0};
    /* A thread that has only just woken is not worth holding up the polls for. */
    if (thread->group == SWEEP_ASLEEP && only_times_holds(traced) && !traced->sweep_clock->is_single)
        pass_over(traced, thread);
    else if (stops_have_room(traced))
        ask_to_stop(traced, thread, is_waiting && !thread->may_be_running ? THREAD_RUNNABLE : THREAD_RUNNING);
}

static void sample_thread(struct traced_process *traced, struct watched_thread *thread, struct event *repeats)
{
    const int max_attempts = 3;
    for (int attempt = 0; attempt < max_attempts && is_open(traced, thread); attempt++) {
        /* Its state may have changed while we dealt with other threads, and stopping a sleeper can restart its timeout.
         */
        watched_thread_refresh(thread);
        if (is_swept(traced, thread) || repeat_last_capture(traced, thread, repeats))
            break;
        thread->is_captured = false;
        if (thread->stat.state == 'R')
            sample_runner(traced, thread);
        else
            sample_sleeper(traced, thread, repeats);
    }
}

/* A thread is on a CPU if it has been put on one once more than it has left one. */
static bool is_on_cpu(struct traced_process *traced, struct watched_thread *thread)
{
    struct proc_status status;
    if (!proc_read_status(thread->tid, &status))
        return false;
    thread->inner_tid = status.inner_id;
    thread->pthread = thread->pthread ?: arch_find_pthread(thread->tid);
    lock_table_note_thread(&traced->process->locks, thread->tid, thread->inner_tid, thread->pthread);
    return thread->schedule.slices != status.switch_count;
}

/* Of the threads that wait for our own CPU, the one that has run most since the last look may be one that we displaced.
 */
static void mark_displaced(struct traced_process *traced)
{
    struct watched_thread *displaced = NULL;
    int own_cpu = sched_getcpu();
    ARRAY_EACH(thread, &traced->threads.threads) {
        thread->may_be_running = false;
        if (thread->group == SWEEP_WAITING && thread->stat.cpu == own_cpu &&
            thread->progress_ns > (displaced ? displaced->progress_ns : 0))
            displaced = thread;
    }
    if (displaced)
        displaced->may_be_running = true;
}

/* What a thread that waits for a CPU holds can be read without stopping it. One that is on a CPU must be stopped first,
 * or its short holds would be over before its stack was read. */
static void assign_groups(struct traced_process *traced)
{
    const struct lock_options *options = traced->context->locks;
    struct followed_process *process = traced->process;
    bool wants_holders_only =
        (options->role == LOCK_ROLE_HOLDER || only_times_holds(traced)) && process->locks.locks.count;
    ARRAY_EACH(thread, &traced->threads.threads) {
        thread->group = SWEEP_ASLEEP;
        if (thread->stat.state == 'R' && is_open(traced, thread))
            thread->group = is_on_cpu(traced, thread) ? SWEEP_ON_CPU : SWEEP_WAITING;
    }
    mark_displaced(traced);
    if (!wants_holders_only)
        return;
    lock_table_begin_reading(&process->locks, process->reader_tid);
    ARRAY_EACH(thread, &traced->threads.threads) {
        if (thread->group == SWEEP_ASLEEP || (thread->group == SWEEP_ON_CPU && !only_times_holds(traced)) ||
            !thread->pthread)
            continue;
        if (lock_table_may_be_owner(&process->locks, &process->runtime, thread->tid) &&
            (!only_times_holds(traced) || lock_table_wants_capture(&process->locks, thread->tid)))
            thread->group = SWEEP_WAITING_HOLDER;
        else
            pass_over(traced, thread);
    }
}

bool sweep_process(struct traced_process *traced)
{
    uint64_t started_ns = clock_now_ns();
    stops_extend(traced);
    struct event *repeats = event_new(EVENT_REPEATS, traced->tick_ns, traced->process->pid, traced->process->pid);
    repeats->tick = traced->sweep_clock->tick;
    ARRAY_EACH(thread, &traced->threads.threads) {
        /* A waiter may be read before its lock's owner has stopped, and a single sweep has no second chance. */
        if (traced->sweep_clock->is_single)
            traced_process_identify(traced, thread);
        if (is_open(traced, thread))
            repeat_last_capture(traced, thread, repeats);
    }
    assign_groups(traced);
    for (enum sweep_group group = 0; group < SWEEP_COUNT; group++) {
        ARRAY_EACH(thread, &traced->threads.threads) {
            if (thread->group == group)
                sample_thread(traced, thread, repeats);
        }
    }
    event_queue_push(&traced->context->queue, repeats);
    /* Holds are proved from the captures that a sweep has by its end. */
    if (holds_are_timed(traced->context->locks) || traced->sweep_clock->is_single)
        stops_settle(traced, started_ns, clock_now_ns() + patience_ns(traced));
    return !ARRAY_ANY(thread, &traced->threads.threads, !is_swept(traced, thread));
}

void sweep_forget_captures(struct traced_process *traced)
{
    ARRAY_EACH(thread, &traced->threads.threads) {
        thread->is_captured = false;
        thread->stopped_sleep = (struct sleep_site){0};
    }
}
