/* The backend that needs no privilege: at random instants it stops each running thread just long enough to copy it. */
#include <poll.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/diagnose.h"
#include "sampler/promptness.h"
#include "sampler/ptrace/sweep.h"
#include "sampler/sweep_driver.h"

#define SLOW_STOP_POLL_NS NS_PER_MS
#define FINAL_PATIENCE_NS (200 * NS_PER_MS)
#define JUDGING_INTERVAL_NS (2 * NS_PER_S)

struct ptrace {
    struct backend_context *context;
    uint64_t period_ns;
    uint64_t random;
    uint64_t sampled_weight;                          /* Of the processes that have gone. */
    uint64_t judged_ns, judged_cpu_ns, judged_weight; /* As of the last count of what was missed. */
    struct pacer children_pacer;
    bool is_sweeping;
    struct sweep_driver driver;
};

static struct traced_process *traced_of(struct ptrace *self, struct followed_process *process)
{
    if (!process->backend_data)
        process->backend_data =
            traced_process_new(self->context, process, self->is_sweeping ? &self->driver.clock : NULL);
    return process->backend_data;
}

static bool sweep(void *self, struct followed_process *process, uint64_t due_ns)
{
    struct traced_process *traced = traced_of(self, process);
    return traced_process_begin_tick(traced, due_ns) && sweep_process(traced);
}

static void on_locks_changed(void *self, struct followed_process *process)
{
    sweep_forget_captures(traced_of(self, process));
}

static struct error *ptrace_open(struct backend_context *context, void **result)
{
    const struct recorder_options *options = context->options;
    if (options->kernel)
        return error_hint(error_usage("--kernel needs the eBPF backend, as ptrace cannot see into the kernel"),
                          "Use --backend ebpf, or leave out --kernel.");
    for (size_t i = 0; i < options->pid_count; i++)
        TRY(diagnose_ptrace(options->pids[i]));
    struct ptrace *self = must_alloc(sizeof *self);
    *self = (struct ptrace){.context = context, .period_ns = NS_PER_S / options->rate_hz, .random = clock_now_ns()};
    self->is_sweeping = backend_sweeps(options->mode);
    if (options->subprocesses)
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

static void let_go(struct ptrace *self, struct followed_process *process)
{
    struct traced_process *traced = TAKE_POINTER(process->backend_data);
    if (!traced)
        return;
    self->sampled_weight += traced->sampled_weight;
    traced_process_free(traced);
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
        let_go(self, process);
        followed_remove(followed, i);
    }
}

static bool settle_all(struct ptrace *self, uint64_t deadline_ns)
{
    bool are_all_settled = true;
    ARRAY_EACH(process, &self->context->followed.processes) {
        are_all_settled &= traced_process_settle(traced_of(self, *process), deadline_ns);
    }
    return are_all_settled;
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
    if (followed->includes_children && pacer_is_due(&self->children_pacer)) {
        pacer_begin(&self->children_pacer);
        followed_add_descendants(followed);
        pacer_end(&self->children_pacer);
    }
    if (self->is_sweeping)
        return sweep_driver_turn(&self->driver);
    ARRAY_EACH(process, &followed->processes) {
        if (traced_process_begin_tick(traced_of(self, *process), tick_ns))
            traced_process_sample_running(traced_of(self, *process));
    }
    return next_tick_after(self, tick_ns);
}

/* False if it is time to stop instead. */
static bool sleep_until(const struct ptrace *self, uint64_t wake_ns)
{
    uint64_t now_ns = clock_now_ns();
    struct timespec timeout = timespec_from_ns(wake_ns > now_ns ? wake_ns - now_ns : 0);
    return ppoll(&(struct pollfd){.fd = self->context->stop_fd, .events = POLLIN}, 1, &timeout, NULL) <= 0;
}

/* Small shortfalls are only what each thread had used since its last sample. */
static void count_missed_time(struct ptrace *self)
{
    const double min_share = 0.05, min_count = 10;
    struct backend_context *context = self->context;
    if (context->options->mode != CLOCK_MODE_CPU)
        return;
    uint64_t sampled_weight = self->sampled_weight;
    ARRAY_EACH(process, &context->followed.processes) {
        const struct traced_process *traced = (*process)->backend_data;
        sampled_weight += traced ? traced->sampled_weight : 0;
    }
    double due = (double)(context->followed.used_cpu_ns - self->judged_cpu_ns) / (double)self->period_ns;
    double missed = due - (double)(sampled_weight - self->judged_weight);
    if (missed < min_count && due < min_count / min_share)
        return;
    self->judged_cpu_ns = context->followed.used_cpu_ns;
    self->judged_weight = sampled_weight;
    if (missed < min_count || missed < due * min_share)
        return;
    context->tallies[TALLY_LOST] += (uint64_t)missed;
    /* A figure for each segment would make as many notes. */
    AUTO_FREE char *share =
        context->options->is_endless ? must_strdup("Some") : must_format("%.0f%%", 100 * missed / due);
    event_queue_push(&context->queue, event_make_passing(event_new_note(
                                          "%s of the CPU time is in no sample, and is counted as lost: ptrace misses "
                                          "threads and processes that run only briefly. The eBPF backend sees them.",
                                          share)));
}

static void publish(struct ptrace *self)
{
    uint64_t now_ns = clock_now_ns();
    if (self->context->options->is_endless && now_ns >= self->judged_ns + JUDGING_INTERVAL_NS) {
        self->judged_ns = now_ns;
        followed_count_cpu(&self->context->followed);
        count_missed_time(self);
    }
    backend_publish(self->context, now_ns);
}

static void ptrace_run(void *argument)
{
    struct ptrace *self = argument;
    request_prompt_wakeups();
    uint64_t publish_ns = clock_now_ns(), tick_ns = self->is_sweeping ? publish_ns : next_tick_after(self, publish_ns);
    for (uint64_t wake_ns = publish_ns; sleep_until(self, wake_ns);) {
        forget_the_dead(self);
        if (clock_now_ns() >= tick_ns)
            tick_ns = tick(self, tick_ns);
        if (clock_now_ns() >= publish_ns) {
            publish(self);
            publish_ns = clock_now_ns() + BACKEND_BATCH_NS;
        }
        wake_ns = MIN(tick_ns, publish_ns + BACKEND_BATCH_NS);
        if (!settle_all(self, MIN(wake_ns, clock_now_ns() + SLOW_STOP_POLL_NS)))
            wake_ns = 0;
    }
    settle_all(self, clock_now_ns() + FINAL_PATIENCE_NS);
    if (self->is_sweeping)
        sweep_driver_stop(&self->driver);
    ARRAY_EACH(process, &self->context->followed.processes) {
        growth_watch_flush(&traced_of(self, *process)->growth);
    }
    backend_measure_resident(self->context);
    forget_the_dead(self);
    publish(self);
}

static void ptrace_close(void *argument)
{
    struct ptrace *self = argument;
    ARRAY_EACH(process, &self->context->followed.processes) {
        let_go(self, *process);
    }
    count_missed_time(self);
    free(self);
}

const struct backend ptrace_backend = {"ptrace", ptrace_open, ptrace_start, ptrace_run, ptrace_close};
