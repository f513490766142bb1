#include "sampler/ptrace/sweep.h"

#include <sched.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/x86_64.h"

static bool is_swept(const struct traced_process *traced, const struct watched_thread *thread)
{
    bool is_dead = thread->is_gone || thread->stat.state == 'Z' || thread->stat.state == 'X';
    return is_dead || sweep_has_done(traced->sweep_clock, &thread->swept);
}

/* Some callers can only be found through the frame pointer, and Python frames through the thread pointer, and /proc has
 * neither. A stop gives both, but is harmless only in some calls. */
static bool is_worth_a_stop(struct traced_process *traced, const struct watched_thread *thread, long system_call)
{
    bool lacks_registers = traced->context->options->is_single_sweep ||
                           register_wishes_has(&traced->context->register_wishes, thread->tid) ||
                           (traced->process->python.runtime_address && !thread->thread_pointer);
    bool is_harmless =
        thread->stat.state == 'T' || (thread->stat.state == 'S' && x86_64_call_restarts_exactly(system_call));
    return lacks_registers && is_harmless && !traced->was_refused && traced->tracee.state == TRACEE_FREE;
}

static bool repeat_last_capture(struct traced_process *traced, struct watched_thread *thread, struct event *repeats)
{
    if (!thread->is_captured || thread->captured_slices != thread->schedule.slices ||
        (!thread->was_stopped && is_worth_a_stop(traced, thread, thread->captured_call)))
        return false;
    uint32_t weight = sweep_weight(traced->sweep_clock, &thread->swept);
    ARRAY_PUSH(&repeats->repeats, (struct repeat){thread->tid, weight, watched_thread_state(thread)});
    sweep_mark_done(traced->sweep_clock, &thread->swept);
    return true;
}

static void remember_capture(struct watched_thread *thread, long system_call, bool was_stopped)
{
    thread->is_captured = true;
    thread->captured_slices = thread->schedule.slices;
    thread->captured_call = system_call;
    thread->was_stopped = was_stopped;
}

/* The stop makes the thread run, twice. If it then sleeps where it slept, its capture still holds. */
static void stop_sleeper(struct traced_process *traced, struct watched_thread *thread, const struct capture *before)
{
    thread->state_before_stop = watched_thread_state(thread);
    thread->is_captured = false;
    if (!traced_process_stop(traced, thread))
        return;
    thread->stopped_sleep = (struct sleep_site){before->registers.values[REGISTER_SP],
                                                before->registers.values[REGISTER_PC], thread->schedule.slices};
}

static bool is_back_from_our_stop(const struct watched_thread *thread, const struct capture *capture)
{
    const struct sleep_site *site = &thread->stopped_sleep;
    return site->stack_pointer == capture->registers.values[REGISTER_SP] &&
           site->pc == capture->registers.values[REGISTER_PC] && thread->schedule.slices - site->slices <= 1;
}

/* The thread is left unswept if it has woken. */
static void sample_sleeper(struct traced_process *traced, struct watched_thread *thread, struct event *repeats)
{
    AUTO_FREE char *line = file_read(NULL, "/proc/%d/task/%d/syscall", traced->process->pid, thread->tid);
    if (!thread->thread_pointer || thread->tid == traced->process->pid)
        thread->thread_pointer = x86_64_find_thread_pointer(thread->tid) ?: thread->thread_pointer;
    struct event *event = traced_process_new_capture(traced, thread);
    struct capture *capture = &event->capture;
    /* A single sweep has time to wait for its turn to stop the thread. */
    bool is_asleep = (!traced->sweep_clock->is_single || traced->tracee.state == TRACEE_FREE) && line &&
                     x86_64_parse_sleeper(line, &capture->registers, &capture->system_call);
    if (is_asleep && is_back_from_our_stop(thread, capture)) {
        thread->stopped_sleep = (struct sleep_site){0};
        remember_capture(thread, capture->system_call, true);
        repeat_last_capture(traced, thread, repeats);
    } else if (is_asleep && is_worth_a_stop(traced, thread, capture->system_call)) {
        stop_sleeper(traced, thread, capture);
    } else if (is_asleep) {
        uint64_t slices = thread->schedule.slices;
        long system_call = capture->system_call;
        if (system_call == SYS_execve || system_call == SYS_execveat)
            capture->whereabouts = IN_EXEC;
        maps_watch_check(&traced->maps, thread, capture->registers.values[REGISTER_PC]);
        thread_reader_read(&traced->reader, traced->context, event, thread->stat.stack_start, &thread->python_thread);
        watched_thread_account(thread);
        if (thread->schedule.slices == slices && traced_process_deliver(traced, thread, TAKE_POINTER(event)))
            remember_capture(thread, system_call, false);
    }
    event_free(event);
}

/* In a sweep that only times holds, it is the polls that measure how long locks are held. */
static bool only_times_holds(const struct traced_process *traced)
{
    return traced->context->options->locks.lists_holds || traced->sweep_clock->is_extra;
}

static bool is_stopping(const struct traced_process *traced, const struct watched_thread *thread)
{
    return traced->tracee.state != TRACEE_FREE && traced->tracee.tid == thread->tid;
}

static bool is_another_owed_more(const struct traced_process *traced, const struct watched_thread *thread)
{
    ARRAY_EACH(other, &traced->threads.threads) {
        if (other->deferred_weight > thread->deferred_weight + 1)
            return true;
    }
    return false;
}

/* Only one thread of a process can be stopping at a time, and those that are slow to stop must not always be it. */
static void sample_runner(struct traced_process *traced, struct watched_thread *thread)
{
    if (traced->tracee.state == TRACEE_FREE &&
        (thread->turn != TURN_WAITING || !is_another_owed_more(traced, thread))) {
        traced_process_stop(traced, thread);
    } else if (!traced->sweep_clock->is_single) {
        thread->deferred_weight += only_times_holds(traced) ? 0 : sweep_weight(traced->sweep_clock, &thread->swept);
        sweep_mark_done(traced->sweep_clock, &thread->swept);
    }
}

static void sample_thread(struct traced_process *traced, struct watched_thread *thread, struct event *repeats)
{
    const int max_attempts = 3;
    for (int attempt = 0; attempt < max_attempts && !is_swept(traced, thread) && !is_stopping(traced, thread);
         attempt++) {
        /* It may have changed while we dealt with the others, and stopping a sleeper can restart its timeout. */
        watched_thread_refresh(thread);
        if (is_swept(traced, thread) || repeat_last_capture(traced, thread, repeats))
            break;
        thread->is_captured = false;
        /* One that has only just woken is not worth holding up the polls for. */
        if (thread->stat.state == 'R' && thread->turn == TURN_ASLEEP && only_times_holds(traced))
            break;
        if (thread->stat.state == 'R')
            sample_runner(traced, thread);
        else
            sample_sleeper(traced, thread, repeats);
    }
}

/* It has been put on a CPU once more than it has left one. */
static bool is_on_cpu(struct traced_process *traced, struct watched_thread *thread)
{
    struct proc_status status;
    if (!proc_read_status(thread->tid, &status))
        return false;
    thread->inner_tid = status.inner_id;
    thread->thread_pointer = thread->thread_pointer ?: x86_64_find_thread_pointer(thread->tid);
    lock_table_meet_thread(&traced->process->locks, thread->tid, thread->inner_tid, thread->thread_pointer);
    return thread->schedule.slices != status.switch_count;
}

/* Of the threads that wait for our own CPU, the one that has run most since the last look may be one that we displaced.
 */
static void mark_runnable(struct traced_process *traced)
{
    struct watched_thread *displaced = NULL;
    int own_cpu = sched_getcpu();
    ARRAY_EACH(thread, &traced->threads.threads) {
        if (is_stopping(traced, thread))
            continue;
        thread->state_before_stop = thread->turn == TURN_WAITING ? THREAD_RUNNABLE : THREAD_RUNNING;
        if (thread->turn == TURN_WAITING && thread->stat.cpu == own_cpu &&
            thread->progress_ns > (displaced ? displaced->progress_ns : 0))
            displaced = thread;
    }
    if (displaced)
        displaced->state_before_stop = THREAD_RUNNING;
}

/* What a thread that waits for a CPU holds can be read without stopping it. One that is on a CPU must be stopped first,
 * or its short holds would be over before its stack was read. */
static void assign_turns(struct traced_process *traced)
{
    const struct lock_options *options = &traced->context->options->locks;
    struct followed_process *process = traced->process;
    bool wants_holders_only =
        (options->role == LOCK_ROLE_HOLDER || only_times_holds(traced)) && process->locks.locks.count;
    ARRAY_EACH(thread, &traced->threads.threads) {
        if (is_stopping(traced, thread))
            continue;
        thread->turn = TURN_ASLEEP;
        if (thread->stat.state == 'R' && !is_swept(traced, thread))
            thread->turn = is_on_cpu(traced, thread) ? TURN_ON_CPU : TURN_WAITING;
    }
    mark_runnable(traced);
    if (!wants_holders_only)
        return;
    lock_table_begin_reading(&process->locks, process->reader_tid);
    ARRAY_EACH(thread, &traced->threads.threads) {
        if (thread->turn == TURN_ASLEEP || (thread->turn == TURN_ON_CPU && !only_times_holds(traced)) ||
            !thread->thread_pointer || is_stopping(traced, thread))
            continue;
        if (lock_table_is_owner(&process->locks, &process->python.interpreter.layout, thread->tid) &&
            (!only_times_holds(traced) || lock_table_wants_capture(&process->locks, thread->tid)))
            thread->turn = TURN_WAITING_HOLDER;
        else
            sweep_mark_done(traced->sweep_clock, &thread->swept);
    }
}

bool sweep_process(struct traced_process *traced)
{
    struct event *repeats = event_new(EVENT_REPEATS, traced->tick_ns, traced->process->pid, traced->process->pid);
    ARRAY_EACH(thread, &traced->threads.threads) {
        sweep_mark_seen(traced->sweep_clock, &thread->swept);
        if (!is_swept(traced, thread) && !is_stopping(traced, thread))
            repeat_last_capture(traced, thread, repeats);
    }
    assign_turns(traced);
    bool is_complete = true;
    for (enum turn turn = 0; turn < TURN_COUNT; turn++) {
        ARRAY_EACH(thread, &traced->threads.threads) {
            if (thread->turn != turn)
                continue;
            sample_thread(traced, thread, repeats);
            is_complete &= is_swept(traced, thread);
        }
    }
    event_queue_push(&traced->context->queue, repeats);
    return is_complete;
}

void sweep_forget_captures(struct traced_process *traced)
{
    ARRAY_EACH(thread, &traced->threads.threads) {
        thread->is_captured = false;
        thread->stopped_sleep = (struct sleep_site){0};
    }
}
