#include "sampler/capture/backend.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "sampler/capture/mapped_file.h"
#include "symbolize/runtimes/python/gil.h"

static enum python_support look_for_python(const struct mapped_code *code, struct python_target *python,
                                           uint64_t *load_bias)
{
    struct elf_file *file = code->fd < 0 ? NULL : elf_file_open(fcntl(code->fd, F_DUPFD_CLOEXEC, 0), -1, code->path);
    enum python_support support = PYTHON_ABSENT;
    if (file && elf_file_load_bias(file, code->start, code->end, code->file_offset, load_bias))
        support = python_recognise(file, &python->interpreter);
    elf_file_close(file);
    return support;
}

bool recorder_finds_gil(pid_t pid)
{
    struct maps maps;
    if (!maps_read(proc_live_thread(pid), &maps))
        return false;
    struct python_target python = {0};
    uint64_t load_bias = 0;
    enum python_support support = PYTHON_ABSENT;
    ARRAY_EACH(entry, &maps.entries) {
        if (!entry->is_executable || support == PYTHON_SUPPORTED)
            continue;
        struct event *event = mapped_file_event(0, pid, pid, entry);
        mapped_file_open(event);
        support = look_for_python(&event->mapping, &python, &load_bias);
        event_free(event);
    }
    maps_deinit(&maps);
    return support == PYTHON_SUPPORTED && python_has_gil(&python.interpreter.layout, proc_live_thread(pid),
                                                         python.interpreter.runtime_elf_address + load_bias);
}

static bool recognise_python(struct backend_context *context, struct mapped_code *code, struct python_target *python)
{
    uint64_t load_bias = 0;
    enum python_support support = look_for_python(code, python, &load_bias);
    if (support == PYTHON_UNSUPPORTED)
        event_queue_push(&context->queue,
                         event_new_note("%s is Python %s, but perfspy can read only %s, so its stacks are native ones.",
                                        code->path, python->interpreter.version, python_supported_versions()));
    if (support != PYTHON_SUPPORTED)
        return false;
    python->runtime_address = python->interpreter.runtime_elf_address + load_bias;
    code->python = must_alloc(sizeof *code->python);
    *code->python = *python;
    return true;
}

bool backend_report_code(struct backend_context *context, struct event *event)
{
    struct followed_process *process = followed_find(&context->followed, event->pid);
    struct python_target *python = &process->python;
    bool has_changed;
    if (event->type == EVENT_PROGRAM) {
        process->program_ns = event->ts_ns;
        lock_table_deinit(&process->locks);
        has_changed = TAKE_VALUE(python->runtime_address, 0) != 0;
    } else {
        mapped_file_open(event);
        has_changed = !python->runtime_address && recognise_python(context, &event->mapping, python);
    }
    event_queue_push(&context->queue, event);
    return has_changed;
}

static void report_resident(struct backend_context *context, struct followed_process *process, uint64_t now_ns)
{
    struct proc_stat stat = process->stat;
    if (process->died_ns || backend_awaits_exec(context, process) ||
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
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(process, &context->followed.processes) {
        followed_check(*process, now_ns);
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
    if (!context->followed.processes.count)
        backend_finish(context);
}
