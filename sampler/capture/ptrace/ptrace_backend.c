/* The backend that needs no privilege: at random instants it stops each running thread just long enough to copy it. */
#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/signal_set.h"
#include "sampler/capture/ptrace/sweep.h"
#include "sampler/capture/sweep_driver.h"
#include "sampler/target/diagnose.h"

#define FINAL_PATIENCE_NS (500 * NS_PER_MS)

struct ptrace {
    struct backend_context *context;
    uint64_t period_ns;
    uint64_t random;
    uint64_t woke_ns;
    int child_signal_fd; /* Readable when a thread has stopped. */
    struct exec_guard exec_guard;
    struct pacer children_pacer;
    bool is_sweeping;
    struct sweep_driver driver;
};

static struct traced_process *traced_of(struct ptrace *self, struct followed_process *process)
{
    if (!process->backend_data)
        process->backend_data = traced_process_new(self->context, process,
                                                   self->is_sweeping ? &self->driver.clock : NULL, &self->exec_guard);
    return process->backend_data;
}

/* A thread that began to wait for a CPU after this was running until we took that. If we are late, that is not when the
 * tick was due. */
static uint64_t instant_of_tick(const struct ptrace *self, uint64_t due_ns)
{
    const uint64_t switch_ns = 200 * NS_PER_US;
    return MAX(due_ns, self->woke_ns - switch_ns);
}

static bool sweep(void *self, struct followed_process *process, uint64_t due_ns)
{
    struct traced_process *traced = traced_of(self, process);
    return traced_process_begin_tick(traced, instant_of_tick(self, due_ns)) && sweep_process(traced);
}

static void on_locks_changed(void *self, struct followed_process *process)
{
    sweep_forget_captures(traced_of(self, process));
}

static struct error *ptrace_open(struct backend_context *context, void **result)
{
    if (context->stacks->kernel)
        return error_hint(error_usage("--kernel needs the eBPF backend, as ptrace cannot see into the kernel"),
                          "Use --backend ebpf, or leave out --kernel.");
    for (size_t i = 0; i < context->scope->pid_count; i++)
        TRY(diagnose_ptrace(context->scope->pids[i]));
    sigset_t child_signal = SIGNAL_SET(SIGCHLD);
    int child_signal_fd = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    if (child_signal_fd < 0)
        return error_from_errno(errno, "cannot make a signalfd");
    struct ptrace *self = MUST_COPY((struct ptrace){
        .context = context, .period_ns = NS_PER_S / context->sampling->rate_hz, .random = clock_now_ns()});
    self->child_signal_fd = child_signal_fd;
    self->is_sweeping = mode_trigger(context->sampling->mode) == TRIGGER_SWEEP;
    if (scope_follows_children(context->scope))
        followed_add_descendants(&context->followed);
    self->driver = (struct sweep_driver){.context = context,
                                         .events = &context->queue.unpublished,
                                         .backend = self,
                                         .sweep = sweep,
                                         .on_locks_changed = on_locks_changed};
    ARRAY_EACH(process, &context->followed.processes) {
        traced_process_look_at_code(traced_of(self, *process));
    }
    *result = self;
    return NULL;
}

static void ptrace_start(void *argument)
{
    struct ptrace *self = argument;
    backend_measure_resident(self->context);
    ARRAY_EACH(process, &self->context->followed.processes) {
        traced_process_start(traced_of(self, *process));
    }
    if (self->is_sweeping)
        sweep_driver_start(&self->driver);
}

static void let_go(struct followed_process *process)
{
    if (process->backend_data)
        traced_process_free(TAKE_POINTER(process->backend_data));
}

static void forget_the_dead(struct ptrace *self)
{
    struct followed *followed = &self->context->followed;
    uint64_t now_ns = clock_now_ns();
    for (size_t i = followed->processes.count; i-- > 0;) {
        struct followed_process *process = followed->processes.items[i];
        if (followed_check(process, now_ns))
            continue;
        followed_count_cpu(followed);
        if (self->is_sweeping)
            sweep_driver_let_go(&self->driver, process);
        growth_watch_flush(&traced_of(self, process)->growth);
        event_queue_push(&self->context->queue, event_new(EVENT_EXIT, now_ns, process->pid, process->pid));
        let_go(process);
        followed_remove(followed, i);
    }
}

/* Samples the threads that have stopped, and says whether none is left to. */
static bool poll_stops(struct ptrace *self)
{
    bool are_all_settled = true;
    ARRAY_EACH(process, &self->context->followed.processes) {
        struct traced_process *traced = (*process)->backend_data;
        if (!traced || !traced->stops.count)
            continue;
        uint64_t started_cpu_ns = self->is_sweeping ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
        are_all_settled &= stops_poll(traced);
        if (self->is_sweeping)
            sweep_driver_charge(&self->driver, clock_now_ns(), clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns);
    }
    return are_all_settled;
}

static void report_any_gap(struct ptrace *self, uint64_t tick_ns)
{
    uint64_t now_ns = clock_now_ns(), late_ns = now_ns - MIN(now_ns, tick_ns);
    if (late_ns < BACKEND_MIN_GAP_NS || mode_trigger(self->context->sampling->mode) != TRIGGER_CPU_TIMER)
        return;
    uint64_t earlier_cpu_ns = self->context->followed.used_cpu_ns;
    followed_count_cpu(&self->context->followed);
    struct event *event = event_new(EVENT_GAP, now_ns, 0, 0);
    event->gap = (struct gap){late_ns, (self->context->followed.used_cpu_ns - earlier_cpu_ns) / self->period_ns};
    event_queue_push(&self->context->queue, event);
}

/* Each interval is drawn anew, so the ticks keep step with nothing. Those that are long past are skipped and counted.
 */
static uint64_t next_tick_after(struct ptrace *self, uint64_t tick_ns)
{
    for (uint64_t now_ns = clock_now_ns();; self->context->tallies[TALLY_LATE_TICKS]++) {
        tick_ns += (uint64_t)(random_between(&self->random, 0.5, 1.5) * (double)self->period_ns);
        if (tick_ns > now_ns)
            return tick_ns;
    }
}

/* Does what was due at `tick_ns`, and returns when more will be. */
static uint64_t tick(struct ptrace *self, uint64_t tick_ns)
{
    struct followed *followed = &self->context->followed;
    if (followed->includes_children && pacer_is_due(&self->children_pacer, &real_host)) {
        pacer_begin(&self->children_pacer, &real_host);
        followed_add_descendants(followed);
        pacer_end(&self->children_pacer, &real_host);
    }
    if (self->is_sweeping)
        return sweep_driver_turn(&self->driver);
    ARRAY_EACH(process, &followed->processes) {
        if (traced_process_begin_tick(traced_of(self, *process), instant_of_tick(self, tick_ns)))
            traced_process_sample_running(traced_of(self, *process));
    }
    return next_tick_after(self, tick_ns);
}

/* Returns sooner if a thread stops. False if `stop_fd`, which may be -1, has become readable. */
static bool sleep_until(const struct ptrace *self, uint64_t wake_ns, int stop_fd)
{
    uint64_t now_ns = clock_now_ns();
    struct timespec timeout = timespec_from_ns(wake_ns > now_ns ? wake_ns - now_ns : 0);
    struct pollfd fds[] = {{.fd = stop_fd, .events = POLLIN}, {.fd = self->child_signal_fd, .events = POLLIN}};
    struct signalfd_siginfo signal;
    if (ppoll(fds, COUNT_OF(fds), &timeout, NULL) > 0 && fds[1].revents)
        (void)!read(self->child_signal_fd, &signal, sizeof signal);
    return !fds[0].revents;
}

static void publish(struct ptrace *self)
{
    self->context->pending_weight = ARRAY_SUM(uint64_t, process, &self->context->followed.processes,
                                              stops_pending_weight(traced_of(self, *process)));
    backend_publish(self->context, clock_now_ns());
}

static void wind_up(struct ptrace *self, uint64_t tick_ns)
{
    struct backend_context *context = self->context;
    context->stopped_ns = clock_now_ns();
    report_any_gap(self, tick_ns);
    if (self->is_sweeping)
        sweep_driver_wind_up(&self->driver);
    /* What the target uses while we wait for the last stops is no part of the recording. */
    followed_stop_counting(&context->followed);
    for (uint64_t deadline_ns = clock_now_ns() + FINAL_PATIENCE_NS; !poll_stops(self) && clock_now_ns() < deadline_ns;)
        sleep_until(self, deadline_ns, -1);
    if (self->is_sweeping)
        sweep_driver_stop(&self->driver);
    ARRAY_EACH(process, &context->followed.processes) {
        growth_watch_flush(&traced_of(self, *process)->growth);
    }
    backend_measure_resident(context);
    forget_the_dead(self);
    backend_publish(context, clock_now_ns());
}

static void ptrace_run(void *argument)
{
    struct ptrace *self = argument;
    backend_request_prompt_wakeups();
    exec_guard_open(&self->exec_guard);
    uint64_t publish_ns = clock_now_ns(), tick_ns = self->is_sweeping ? publish_ns : next_tick_after(self, publish_ns);
    for (uint64_t wake_ns = publish_ns; sleep_until(self, wake_ns, self->context->stop_fd);) {
        self->woke_ns = clock_now_ns();
        poll_stops(self);
        if (clock_now_ns() < wake_ns)
            continue;
        report_any_gap(self, tick_ns);
        forget_the_dead(self);
        if (clock_now_ns() >= tick_ns)
            tick_ns = tick(self, tick_ns);
        /* A wait within the tick may have taken the signal of another process's stop. */
        poll_stops(self);
        if (clock_now_ns() >= publish_ns) {
            publish(self);
            publish_ns = clock_now_ns() + BACKEND_BATCH_NS;
        }
        wake_ns = MIN(tick_ns, publish_ns + BACKEND_BATCH_NS);
    }
    wind_up(self, tick_ns);
    exec_guard_close(&self->exec_guard);
}

static void ptrace_close(void *argument)
{
    struct ptrace *self = argument;
    ARRAY_EACH(process, &self->context->followed.processes) {
        let_go(*process);
    }
    close(self->child_signal_fd);
    free(self);
}

const struct backend ptrace_backend = {"ptrace", ptrace_open, ptrace_start, ptrace_run, ptrace_close};
