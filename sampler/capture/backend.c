#include "sampler/capture/backend.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/capture/mapped_file.h"

/* Sets the runtime in `code` if it has one that we can read. */
static void look_for_runtime(struct backend_context *context, struct mapped_code *code)
{
    struct runtime_instance found = runtime_find(&context->runtime_binaries, code);
    const struct runtime_binary *binary = found.binary;
    if (binary && binary->details)
        code->runtime = found;
    else if (binary)
        event_queue_push(&context->queue,
                         event_new_note("%s is %s %s, but perfspy can read only %s, so its stacks are native ones.",
                                        code->path, binary->runtime->name, binary->version,
                                        binary->runtime->supported_versions()));
}

static void open_mapped_file(struct backend_context *context, struct event *event)
{
    struct mapped_code *code = &event->mapping;
    bool is_vdso = code->path && !code->inode;
    if (is_vdso && context->has_vdso) {
        code->fd = fcntl(context->vdso_fd, F_DUPFD_CLOEXEC, 0);
        return;
    }
    mapped_file_open(event);
    if (is_vdso)
        context->has_vdso = (context->vdso_fd = fcntl(code->fd, F_DUPFD_CLOEXEC, 0)) >= 0;
}

bool backend_report_code(struct backend_context *context, struct event *event)
{
    struct followed_process *process = followed_find(&context->followed, event->pid);
    const struct runtime_binary *earlier = process->runtime.binary;
    bool had_go = go_slot_is_known(&process->go);
    if (event->type == EVENT_PROGRAM) {
        process->program_ns = event->ts_ns;
        process->runtime = (struct runtime_instance){0};
        process->go = (struct go_slot){0};
        process->cgroup = 0;
        lock_table_deinit(&process->locks);
        task_sampler_free(TAKE_POINTER(process->tasks));
    } else {
        open_mapped_file(context, event);
        if (!earlier) {
            look_for_runtime(context, &event->mapping);
            process->runtime = event->mapping.runtime;
            process->go = had_go ? process->go : event->mapping.go;
        }
    }
    event_queue_push(&context->queue, event);
    return process->runtime.binary != earlier || go_slot_is_known(&process->go) != had_go;
}

static void report_resident(struct backend_context *context, struct followed_process *process, uint64_t now_ns)
{
    struct proc_stat stat = process->stat;
    if (context->followed.crowd || process->died_ns || backend_awaits_exec(context, process) ||
        (process->reader_tid != process->pid && !proc_read_stat(process->reader_tid, &stat)) || !stat.resident_bytes ||
        stat.resident_bytes == process->reported_bytes)
        return;
    struct event *event = event_new(EVENT_RESIDENT, now_ns, process->pid, process->pid);
    event->resident_bytes = process->reported_bytes = stat.resident_bytes;
    process->reported_ns = now_ns;
    event_queue_push(&context->queue, event);
}

void backend_measure_resident(struct backend_context *context)
{
    followed_check_all(&context->followed);
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(process, &context->followed.processes) {
        report_resident(context, *process, now_ns);
    }
}

void backend_finish(struct backend_context *context)
{
    context->is_finished = true;
    event_queue_wake(&context->queue);
}

void backend_report_progress(struct backend_context *context, uint64_t settled_ns)
{
    struct backend_progress *progress = &context->queue.unpublished_progress;
    progress->settled_ns = settled_ns;
    memcpy(progress->tallies, context->tallies, sizeof progress->tallies);
    progress->tallies[TALLY_LOST] += context->queue.dropped_weight;
    progress->used_cpu_ns = context->followed.used_cpu_ns;
    progress->swept_weight = context->swept_weight;
    progress->passed_over_weight = context->passed_over_weight;
    progress->pending_weight = context->pending_weight;
    event_queue_publish(&context->queue);
}

/* A file that cannot be opened looks to most of our code like one that has gone, so the cause is told here. What failed
 * may have given back a few descriptors since. */
static void watch_file_limit(struct backend_context *context)
{
    const int margin = 8;
    AUTO_CLOSE int lowest_free = fcntl(context->stop_fd, F_DUPFD_CLOEXEC, 0);
    if (lowest_free < 0 || (uint64_t)lowest_free + margin >= context->file_limit)
        event_queue_push(&context->queue,
                         event_make_passing(event_new_note(
                             "perfspy ran out of file descriptors, so processes, threads or names may be missing. "
                             "Raise the limit on open files (ulimit -n), which is %" PRIu64 ".",
                             context->file_limit)));
}

void backend_publish(struct backend_context *context, uint64_t settled_ns)
{
    watch_file_limit(context);
    followed_count_cpu(&context->followed);
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(process, &context->followed.processes) {
        if (now_ns >= (*process)->reported_ns + BACKEND_BATCH_NS)
            report_resident(context, *process, now_ns);
    }
    backend_report_progress(context, settled_ns);
    const struct crowd *crowd = context->followed.crowd;
    if (crowd ? crowd->has_gone && !context->sampling->is_endless : !context->followed.processes.count)
        backend_finish(context);
}

/* The kernel's sched_attr, whose header clashes with the C library's. */
struct schedule_attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

void backend_leave_cpu(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

void backend_request_prompt_wakeups(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0)
        return;
    prctl(PR_SET_TIMERSLACK, 1);
    /* From Linux 6.12, a thread that asks for a short slice preempts those with longer ones. */
    struct schedule_attributes attributes = {
        .size = sizeof attributes,
        .policy = SCHED_OTHER,
        .nice = getpriority(PRIO_PROCESS, 0),
        .runtime_ns = 100 * NS_PER_US,
    };
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
