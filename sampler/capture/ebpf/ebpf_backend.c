/* The backend that never stops the target. On the CPU clock, BPF copies stacks in a timer interrupt on each CPU. On the
 * wall clock, this thread sweeps all threads instead. In memory mode, BPF copies the stack of a thread as it maps
 * pages. */
#include <poll.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/memory.h"
#include "profile/snapshot/calibration.h"
#include "sampler/capture/ebpf/collector.h"
#include "sampler/capture/ebpf/timers.h"
#include "sampler/target/diagnose.h"

#define CPU_CHECK_INTERVAL_NS NS_PER_S
#define LOOP_TIMING_HZ 2500 /* The loops take about a microsecond, so they cost the target a quarter of a percent. */

typedef ARRAY(struct pollfd) pollfd_list;

struct ebpf {
    struct backend_context *context;
    struct program program;
    struct collector collector;
    bool is_sweeping;
    struct timers timers;
    struct sweep_driver driver;
    uint64_t cpu_check_ns;
    uint16_t judged_tick, displacements; /* How many sweeps since that tick took the CPU from the target. */
};

/* Room for a fifth of a second of ordinary stacks from every CPU, or for a few of the deepest. */
static size_t choose_ring_size(const struct sampling *sampling)
{
    const uint32_t flat_out_growth_hz = 5000;
    uint32_t rate_hz =
        mode_trigger(sampling->mode) == TRIGGER_GROWTH ? MAX(sampling->rate_hz, flat_out_growth_hz) : sampling->rate_hz;
    const size_t typical_sample_size = 4 << 10, wanted = (size_t)get_nprocs() * rate_hz * typical_sample_size / 5;
    size_t size = (size_t)4 * STACK_MAX_SIZE;
    while (size < wanted && size < 128 << 20)
        size *= 2;
    return size;
}

static struct error *open_sweeper(struct ebpf *self, struct followed_process *process)
{
    struct sweeper *sweeper = process->backend_data;
    if (!sweeper)
        TRY(sweeper_open(self->context, &self->program, process, &sweeper));
    process->backend_data = sweeper;
    return NULL;
}

static bool sweep(void *argument, struct followed_process *process, uint64_t due_ns)
{
    (void)due_ns;
    struct ebpf *self = argument;
    error_free(open_sweeper(self, process));
    if (!process->backend_data)
        return true;
    bool is_complete = sweeper_sweep(process->backend_data, &self->driver.clock, &self->collector.unsettled);
    collector_read_runners(&self->collector, process);
    self->displacements += !self->driver.clock.is_extra && sweeper_has_displaced(process->backend_data);
    return is_complete;
}

/* The scheduler wakes a real-time thread on the CPU where it last ran, even if another is idle. There each sweep would
 * cost the target all of its length, so we move on from a CPU that the target mostly wants. */
static void step_aside(struct ebpf *self)
{
    const uint16_t min_sweeps = 32, sweeps = self->driver.clock.tick - self->judged_tick;
    if (sweeps < min_sweeps)
        return;
    self->judged_tick = self->driver.clock.tick;
    if (2 * TAKE_VALUE(self->displacements, 0) > sweeps)
        backend_leave_cpu();
}

static void on_locks_changed(void *argument, struct followed_process *process)
{
    struct ebpf *self = argument;
    program_watch_locks(&self->program, process);
    if (process->backend_data)
        sweeper_forget_captures(process->backend_data);
}

/* Loading takes a tenth of a second, which counts where a short command is run many times. */
static bool can_share_program(const struct backend_context *context)
{
    return context->kept_program && mode_trigger(context->sampling->mode) == TRIGGER_CPU_TIMER &&
           context->scope->is_launched;
}

/* A recording is still worth having without wakes. */
static struct error *load_program(struct ebpf *self, struct settings *settings, size_t ring_size)
{
    struct backend_context *context = self->context;
    struct error *error = program_load(&self->program, settings, ring_size, context->sampling->mode);
    if (!error || !TAKE_VALUE(settings->reports_wakes, false))
        return error;
    program_unload(&self->program);
    struct error *without = program_load(&self->program, settings, ring_size, context->sampling->mode);
    if (!without)
        event_queue_push(&context->queue,
                         event_new_note("What wakes sleeping threads is not recorded: %s.", error->message));
    error_free(error);
    return without;
}

static struct error *set_up(struct ebpf *self)
{
    struct backend_context *context = self->context;
    size_t ring_size = choose_ring_size(context->sampling);
    struct settings settings = {
        .recall_ns = context->sampling->recall_ns,
        .wakeup_size = ring_size / 4,
        .page_size = (uint32_t)getpagesize(),
        .follows_children = scope_follows_children(context->scope),
        .strangers = !context->followed.is_lazy ? STRANGERS_NONE
                     : context->scope->cgroup   ? STRANGERS_IN_CGROUP
                                                : STRANGERS_ALL,
        .reads_cgroups = scope_is_crowd(context->scope),
        .wakes_at_fork = self->is_sweeping,
        .times_loops_one_in = context->calibration ? MAX(1, context->sampling->rate_hz / LOOP_TIMING_HZ) : 0,
        .wants_kernel_frames = context->stacks->kernel,
        .wants_native_frames = context->stacks->native,
        .period_ns = (uint32_t)(NS_PER_S / context->sampling->rate_hz),
        .reports_wakes = backend_explains_waits(context),
    };
    AUTO_FREE struct program *loaded = can_share_program(context) ? TAKE_POINTER(*context->kept_program) : NULL;
    if (loaded)
        self->program = *loaded;
    else
        TRY(load_program(self, &settings, ring_size));
    for (size_t i = 0; i < context->scope->pid_count; i++)
        TRY(diagnose_reading(context->scope->pids[i]));
    if (mode_trigger(context->sampling->mode) == TRIGGER_CPU_TIMER)
        TRY(timers_open(&self->timers, self->program.tick_fd, context->sampling->rate_hz));
    TRY(collector_open(&self->collector, self->context, &self->program));
    if (self->is_sweeping && context->followed.processes.count)
        TRY(open_sweeper(self, context->followed.processes.items[0]));
    self->driver = (struct sweep_driver){.context = self->context,
                                         .events = &self->collector.unsettled,
                                         .backend = self,
                                         .can_use_watchpoints = true,
                                         .sweep = sweep,
                                         .on_locks_changed = on_locks_changed};
    context->has_wakes = settings.reports_wakes;
    self->collector.driver = self->is_sweeping ? &self->driver : NULL;
    if (mode_trigger(context->sampling->mode) != TRIGGER_GROWTH)
        return NULL;
    /* A trial, while a failure can still make way for the other backend. */
    TRY(program_watch_growth(&self->program));
    program_ignore_growth(&self->program);
    return NULL;
}

static void release(struct ebpf *self)
{
    ARRAY_EACH(process, &self->context->followed.processes) {
        sweeper_close(TAKE_POINTER((*process)->backend_data));
    }
    collector_close(&self->collector);
    timers_close(&self->timers);
    program_unload(&self->program);
    free(self);
}

static struct error *ebpf_open(struct backend_context *context, void **result)
{
    struct ebpf *self = must_zalloc(sizeof *self);
    self->context = context;
    self->is_sweeping = mode_trigger(context->sampling->mode) == TRIGGER_SWEEP;
    struct error *error = set_up(self);
    if (error)
        release(self);
    else
        *result = self;
    return error;
}

static void watch_growth(struct ebpf *self)
{
    struct error *error = program_watch_growth(&self->program);
    if (error)
        event_queue_push(&self->context->queue, event_new_note("Some growth was missed: %s.", error->message));
    error_free(error);
}

static void ebpf_start(void *argument)
{
    struct ebpf *self = argument;
    backend_measure_resident(self->context);
    if (self->is_sweeping)
        sweep_driver_start(&self->driver);
    else if (mode_trigger(self->context->sampling->mode) == TRIGGER_GROWTH)
        watch_growth(self);
    else
        timers_enable(&self->timers);
}

/* Does what is due on the mode's own clock, and returns when more will be. */
static uint64_t keep_time(struct ebpf *self)
{
    if (self->is_sweeping) {
        uint64_t due_ns = sweep_driver_turn(&self->driver);
        step_aside(self);
        return due_ns;
    }
    if (mode_trigger(self->context->sampling->mode) == TRIGGER_GROWTH)
        return UINT64_MAX;
    if (clock_now_ns() >= self->timers.retune_ns)
        timers_retune(&self->timers);
    return self->timers.retune_ns;
}

static struct error *renew_timers(struct ebpf *self)
{
    struct timers other;
    struct error *error = timers_open(&other, self->program.tick_fd, self->context->sampling->rate_hz);
    if (!error)
        other = TAKE_VALUE(self->timers, other);
    timers_close(&other);
    timers_enable(&self->timers);
    return error;
}

static void follow_cpus(struct ebpf *self)
{
    if (clock_now_ns() < self->cpu_check_ns)
        return;
    self->cpu_check_ns = clock_now_ns() + CPU_CHECK_INTERVAL_NS;
    if (perf_events_cover_all_cpus(&self->collector.sideband.fds))
        return;
    struct error *error = mode_trigger(self->context->sampling->mode) == TRIGGER_CPU_TIMER ? renew_timers(self) : NULL;
    error = error ?: collector_renew_sideband(&self->collector);
    struct event *note = error ? event_new_note("A CPU came online, and what runs on it is missed: %s.", error->message)
                               : event_new_note("A CPU came online. What ran on it was missed for up to a second.");
    event_queue_push(&self->context->queue, event_make_passing(note));
    error_free(error);
}

/* The first is the signal to stop, and the second tells of the target's exit. */
static void list_wakers(const struct ebpf *self, int exit_fd, pollfd_list *fds)
{
    fds->count = 0;
    ARRAY_PUSH(fds, (struct pollfd){.fd = self->context->stop_fd, .events = POLLIN});
    ARRAY_PUSH(fds, (struct pollfd){.fd = exit_fd, .events = POLLIN});
    ARRAY_PUSH(fds, (struct pollfd){.fd = self->collector.ring.map.wakeup_fd, .events = POLLIN});
    ARRAY_EACH(fd, &self->collector.sideband.fds) {
        ARRAY_PUSH(fds, (struct pollfd){.fd = *fd, .events = POLLIN});
    }
}

static void ebpf_run(void *argument)
{
    struct ebpf *self = argument;
    if (self->is_sweeping)
        backend_request_prompt_wakeups();
    const struct scope *scope = self->context->scope;
    AUTO_CLOSE int exit_fd = scope->pid_count ? proc_open_exit(scope->pids[0]) : -1;
    AUTO_FREE pollfd_list fds = {0};
    uint64_t collect_ns = 0, slack_ns = 0;
    do {
        uint64_t due_ns = keep_time(self);
        /* A batch that is nearly due is taken while we are awake anyway. */
        if (clock_now_ns() + slack_ns >= collect_ns) {
            follow_cpus(self);
            collect_ns = collector_collect(&self->collector);
            uint64_t collected_ns = clock_now_ns();
            slack_ns = self->is_sweeping ? 0 : (collect_ns - MIN(collect_ns, collected_ns)) / 4;
        }
        list_wakers(self, exit_fd, &fds);
        uint64_t now_ns = clock_now_ns(), wake_ns = MIN(due_ns, collect_ns);
        struct timespec timeout = timespec_from_ns(wake_ns > now_ns ? wake_ns - now_ns : 0);
        if (ppoll(fds.items, fds.count, &timeout, NULL) > 0)
            collect_ns = 0;
        if (fds.items[1].revents)
            close(TAKE_FD(exit_fd));
    } while (!fds.items[0].revents);
    timers_disable(&self->timers);
    program_ignore_growth(&self->program);
    self->context->stopped_ns = clock_now_ns();
    followed_stop_counting(&self->context->followed);
    if (self->is_sweeping) {
        sweep_driver_wind_up(&self->driver);
        sweep_driver_stop(&self->driver);
    }
    backend_measure_resident(self->context);
    collector_drain(&self->collector);
}

static void read_loops(const struct program *program, struct calibration *calibration)
{
    struct state state = program_read_state(program);
    if (!state.loops.count)
        return;
    double readings = (double)state.loops.count;
    calibration->ms[CALIBRATION_CHAIN_DURING] =
        CALIBRATION_TIMES_DURING * 1e3 * readings / (double)state.loops.chain_hz_sum;
    calibration->ms[CALIBRATION_MIXED_DURING] =
        CALIBRATION_TIMES_DURING * 1e3 * readings / (double)state.loops.mixed_hz_sum;
}

static void ebpf_close(void *argument)
{
    struct ebpf *self = argument;
    if (self->context->calibration)
        read_loops(&self->program, self->context->calibration);
    collector_count_lost(&self->collector);
    if (can_share_program(self->context)) {
        program_reset(&self->program);
        struct program *kept = *self->context->kept_program = must_alloc(sizeof *kept);
        *kept = TAKE_VALUE(self->program, (struct program){0});
    }
    release(self);
}

const struct backend ebpf_backend = {"ebpf", ebpf_open, ebpf_start, ebpf_run, ebpf_close};
