/* The backend that never stops the target: BPF copies stacks in a timer interrupt, and this merges them, by time, with
 * the kernel's records of mappings and forks. */
#include <poll.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/memory.h"
#include "sampler/backend.h"
#include "sampler/diagnose.h"
#include "sampler/ebpf/program.h"
#include "sampler/ebpf/ring_reader.h"
#include "sampler/ebpf/sideband.h"
#include "sampler/mapped_file.h"

/* A record gets its time a moment before we can read it, so the newest ones wait for the next round. */
#define SETTLING_NS NS_PER_MS

struct ebpf {
    struct backend_context *context;
    struct program program;
    struct timers timers;
    struct sideband sideband;
    struct ring_reader ring;
    event_list unsettled;
};

/* Room for a fifth of a second of ordinary stacks from every CPU, or for a few of the deepest. */
static size_t choose_ring_size(uint32_t rate_hz)
{
    const size_t typical_sample_size = 4 << 10, wanted = (size_t)get_nprocs() * rate_hz * typical_sample_size / 5;
    size_t size = (size_t)4 * STACK_MAX_SIZE;
    while (size < wanted && size < 128 << 20)
        size *= 2;
    return size;
}

static void report_mappings(struct ebpf *self, pid_t pid)
{
    struct maps maps;
    if (!maps_read(proc_live_thread(pid), &maps))
        return;
    ARRAY_EACH(entry, &maps.entries) {
        if (!entry->is_executable)
            continue;
        struct event *event = mapped_file_event(0, pid, pid, entry);
        mapped_file_open(event);
        event_queue_push(&self->context->queue, event);
    }
    maps_deinit(&maps);
}

/* Records have been collecting since before this, so nothing that is mapped meanwhile is missed. */
static struct error *attach_from(struct ebpf *self, size_t first)
{
    struct backend_context *context = self->context;
    for (size_t i = first; i < context->followed.processes.count; i++) {
        const struct followed_process *process = context->followed.processes.items[i];
        TRY(program_follow(&self->program, process->pid));
        if (context->options->is_launched)
            continue;
        struct event *event = event_new(EVENT_PROGRAM, 0, process->pid, process->pid);
        event_set_name(event, process->stat.name);
        event_queue_push(&context->queue, event);
        report_mappings(self, process->pid);
    }
    return NULL;
}

static struct error *attach(struct ebpf *self)
{
    struct followed *followed = &self->context->followed;
    /* Until a pass finds no more: a process may have forked before the BPF program knew to follow it. */
    for (size_t attached = 0; attached < followed->processes.count;) {
        TRY(attach_from(self, attached));
        attached = followed->processes.count;
        if (followed->includes_children)
            followed_add_descendants(followed);
    }
    return NULL;
}

static struct error *set_up(struct ebpf *self)
{
    const struct recorder_options *options = self->context->options;
    size_t ring_size = choose_ring_size(options->rate_hz);
    struct settings settings = {
        .wakeup_size = ring_size / 4,
        .follows_children = options->subprocesses,
        .wants_kernel_frames = options->kernel,
    };
    TRY(program_load(&self->program, &settings, ring_size));
    TRY(ring_reader_open(&self->ring, self->program.ring_fd));
    TRY(timers_open(&self->timers, self->program.tick_fd, options->rate_hz));
    TRY(sideband_open(&self->sideband));
    for (size_t i = 0; i < options->pid_count; i++)
        TRY(diagnose_reading(options->pids[i]));
    return attach(self);
}

static void release(struct ebpf *self)
{
    event_list_deinit(&self->unsettled);
    sideband_close(&self->sideband);
    timers_close(&self->timers);
    ring_reader_close(&self->ring);
    program_unload(&self->program);
    free(self);
}

static struct error *ebpf_open(struct backend_context *context, void **result)
{
    struct ebpf *self = must_zalloc(sizeof *self);
    self->context = context;
    struct error *error = set_up(self);
    if (error)
        release(self);
    else
        *result = self;
    return error;
}

/* Says whether the event concerns us, and starts following the children that should be. */
static bool admit(struct ebpf *self, struct event *event)
{
    struct followed *followed = &self->context->followed;
    struct followed_process *process = followed_find(followed, event->pid);
    if (event->type == EVENT_FORK && event->pid == event->tid) {
        bool is_ours = followed->includes_children && followed_find(followed, event->parent);
        if (is_ours && (!process || process->died_ns))
            followed_add(followed, event->pid, false);
        return is_ours;
    }
    if (event->type == EVENT_CAPTURE)
        return true;
    if (!process || (process->died_ns && process->died_ns < event->ts_ns))
        return false;
    if (event->type == EVENT_MAPPING)
        mapped_file_open(event);
    return true;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE((*(struct event *const *)a)->ts_ns, (*(struct event *const *)b)->ts_ns);
}

static void pass_on_settled(struct ebpf *self, uint64_t settled_ns)
{
    event_list *events = &self->unsettled;
    ARRAY_SORT(events, compare_times);
    size_t kept = 0;
    ARRAY_EACH(event, events) {
        if ((*event)->ts_ns > settled_ns)
            events->items[kept++] = *event;
        else if (admit(self, *event))
            event_queue_push(&self->context->queue, *event);
        else
            event_free(*event);
    }
    events->count = kept;
}

static void forget_the_dead(struct ebpf *self, uint64_t settled_ns)
{
    struct followed *followed = &self->context->followed;
    followed_count_cpu(followed);
    for (size_t i = followed->processes.count; i-- > 0;) {
        const struct followed_process *process = followed->processes.items[i];
        if (!process->died_ns || process->died_ns > settled_ns)
            continue;
        if (followed_find(followed, process->pid) == process) {
            program_unfollow(&self->program, process->pid);
            event_queue_push(&self->context->queue, event_new(EVENT_EXIT, settled_ns, process->pid, process->pid));
        }
        followed_remove(followed, i);
    }
}

static void recover_lost_records(struct ebpf *self)
{
    struct backend_context *context = self->context;
    self->sideband.has_lost_records = false;
    event_queue_push(&context->queue, event_new_note("The kernel dropped some of its records of mappings and forks, so "
                                                     "a few samples may be lost or have wrong names."));
    size_t known = context->followed.processes.count;
    for (size_t i = 0; i < known; i++)
        report_mappings(self, context->followed.processes.items[i]->pid);
    if (context->followed.includes_children)
        followed_add_descendants(&context->followed);
    error_free(attach_from(self, known));
}

/* Returns false if there is more to read at once. */
static bool collect(struct ebpf *self, uint64_t settling_ns)
{
    uint64_t now_ns = clock_now_ns(), settled_ns = now_ns - settling_ns;
    ARRAY_EACH(process, &self->context->followed.processes) {
        followed_check(*process, now_ns);
    }
    bool is_drained = ring_reader_read(&self->ring, &self->unsettled);
    if (!is_drained && self->unsettled.count)
        settled_ns = self->unsettled.items[self->unsettled.count - 1]->ts_ns - settling_ns;
    sideband_read(&self->sideband, &self->unsettled);
    pass_on_settled(self, settled_ns);
    if (self->sideband.has_lost_records)
        recover_lost_records(self);
    forget_the_dead(self, settled_ns);
    backend_publish(self->context);
    return is_drained;
}

static void ebpf_start(void *argument)
{
    struct ebpf *self = argument;
    timers_enable(&self->timers);
}

static void ebpf_run(void *argument)
{
    struct ebpf *self = argument;
    ARRAY(struct pollfd) fds = {0};
    ARRAY_PUSH(&fds, (struct pollfd){.fd = self->context->stop_fd, .events = POLLIN});
    ARRAY_PUSH(&fds, (struct pollfd){.fd = self->ring.wakeup_fd, .events = POLLIN});
    ARRAY_EACH(fd, &self->sideband.fds) {
        ARRAY_PUSH(&fds, (struct pollfd){.fd = *fd, .events = POLLIN});
    }

    while (!fds.items[0].revents) {
        bool is_drained = collect(self, SETTLING_NS);
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= self->timers.retune_ns)
            timers_retune(&self->timers);
        uint64_t wait_ns = self->timers.retune_ns - now_ns;
        struct timespec timeout = timespec_from_ns(is_drained ? MIN(wait_ns, BACKEND_BATCH_NS) : 0);
        ppoll(fds.items, fds.count, &timeout, NULL);
    }
    timers_disable(&self->timers);
    while (!collect(self, 0))
        continue;
    free(fds.items);
}

static void ebpf_close(void *argument)
{
    struct ebpf *self = argument;
    struct state state = program_read_state(&self->program);
    self->context->tallies[TALLY_LOST] += state.lost_samples;
    if (state.unfollowed_children)
        event_queue_push(&self->context->queue,
                         event_new_note("%llu child processes were not sampled, because too many ran at once.",
                                        state.unfollowed_children));
    release(self);
}

const struct backend ebpf_backend = {"ebpf", ebpf_open, ebpf_start, ebpf_run, ebpf_close};
