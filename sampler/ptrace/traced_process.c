#include "sampler/ptrace/traced_process.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "sampler/diagnose.h"
#include "sampler/ptrace/stack_reader.h"
#include "sampler/x86_64.h"

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40

#define SPIN_NS (60 * NS_PER_US)
#define STOP_PATIENCE_NS (20 * NS_PER_MS)
#define MAX_SCHEDULER_TICK_NS (10 * NS_PER_MS)

struct traced_process *traced_process_new(struct backend_context *context, const struct followed_process *process)
{
    struct traced_process *traced = must_alloc(sizeof *traced);
    *traced = (struct traced_process){
        .context = context,
        .process = process,
        .period_ns = (int64_t)(NS_PER_S / context->options->rate_hz),
        .tracee = {.pid = process->pid, .is_our_child = context->options->is_launched && process->is_root},
    };
    thread_table_init(&traced->threads, process->pid);
    maps_watch_init(&traced->maps, process->pid);
    return traced;
}

void traced_process_free(struct traced_process *traced)
{
    tracee_poll(&traced->tracee);
    tracee_poll(&traced->dead_main_thread);
    thread_table_deinit(&traced->threads);
    maps_watch_deinit(&traced->maps);
    free(traced);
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
    if (!awaits_exec(traced))
        maps_watch_refresh(&traced->maps, &traced->context->queue);
}

static struct event *capture_stopped(const struct traced_process *traced, const struct watched_thread *thread)
{
    const struct tracee *tracee = &traced->tracee;
    struct event *event = event_new(EVENT_CAPTURE, clock_now_ns(), tracee->pid, tracee->tid);
    event_set_name(event, thread->stat.name);
    struct capture *capture = &event->capture;
    x86_64_import_registers(&tracee->registers, &capture->registers);
    long call = x86_64_system_call(&tracee->registers);
    if (call == SYS_execve || call == SYS_execveat) {
        capture->whereabouts = IN_EXEC;
        return event;
    }
    struct stack_owner owner = {tracee->pid, tracee->tid, thread->stat.stack_start,
                                x86_64_thread_pointer(&tracee->registers)};
    stack_read(&owner, capture->registers.values[REGISTER_SP], &capture->stack);
    return event;
}

/* How many periods the sample that was just taken stands for, which may be none. */
static uint32_t weigh(const struct traced_process *traced, struct watched_thread *thread)
{
    uint64_t earlier_wait_ns = thread->schedule.wait_ns;
    watched_thread_account(thread);
    bool was_waiting = thread->schedule.wait_ns - earlier_wait_ns > clock_now_ns() - traced->tick_ns;
    /* A thread that was preempted shows where it ran. One that was woken and has yet to run shows where it slept. */
    bool was_woken = x86_64_call_blocks(x86_64_system_call(&traced->tracee.registers));
    if (was_waiting && (was_woken || thread->owed_ns < traced->period_ns / 2))
        return 0;
    return (uint32_t)MAX(1, (thread->owed_ns - traced->period_ns / 2) / traced->period_ns);
}

static void sample_stopped(struct traced_process *traced)
{
    struct backend_context *context = traced->context;
    pid_t tid = traced->tracee.tid;
    struct watched_thread *thread = thread_table_find(&traced->threads, tid);
    struct event *event = thread ? capture_stopped(traced, thread) : NULL;
    struct maps maps;
    maps_watch_while_stopped(&traced->maps, tid, &maps);
    context->tallies[TALLY_RESTARTED_CALLS] += tracee_resume(&traced->tracee);

    uint64_t pc = event ? event->capture.registers.values[REGISTER_PC] : 0;
    uint32_t weight = event ? weigh(traced, thread) : 0;
    if (!maps_watch_after_stop(&traced->maps, tid, pc, &maps, &context->queue) || !weight) {
        event_free(event);
        return;
    }
    if (TAKE_VALUE(thread->is_new, false) && tid != event->pid)
        event_queue_push(&context->queue, event_new(EVENT_FORK, event->ts_ns, event->pid, tid));
    event->capture.weight = weight;
    thread->owed_ns -= weight * traced->period_ns;
    traced->sampled_weight += weight;
    event_queue_push(&context->queue, event);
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

/* A running thread's CPU time is stale, so its samples may run ahead by as long as it has been since that changed. */
static bool is_due(const struct traced_process *traced, const struct watched_thread *thread)
{
    int64_t staleness_ns = (int64_t)MIN(clock_now_ns() - thread->active_ns, MAX_SCHEDULER_TICK_NS);
    return thread->stat.state == 'R' && !(thread->stat.flags & PF_IO_WORKER) &&
           thread->owed_ns + staleness_ns > -traced->period_ns / 2;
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

void traced_process_sample(struct traced_process *traced, uint64_t tick_ns)
{
    if (awaits_exec(traced) || !traced_process_settle(traced, 0))
        return;
    traced->tick_ns = tick_ns;
    thread_table_update(&traced->threads, traced->process->stat.thread_count);
    for (size_t i = 0, sampled = 0; i < traced->threads.threads.count; i++) {
        struct watched_thread *thread = &traced->threads.threads.items[i];
        if (!is_due(traced, thread))
            continue;
        /* It may have fallen asleep while we dealt with the others, and stopping a sleeper can restart its timeout. */
        if (sampled++ && (!proc_reread_stat(thread->stat_fd, &thread->stat) || thread->stat.state != 'R'))
            continue;
        traced->tracee.tid = thread->tid;
        int code = tracee_interrupt(&traced->tracee);
        if (code == EPERM)
            note_refusal(traced);
        uint64_t spin_ns = thread->stat.cpu == sched_getcpu() ? 0 : SPIN_NS;
        if (!settle(traced, spin_ns, clock_now_ns() + STOP_PATIENCE_NS))
            return;
    }
}
