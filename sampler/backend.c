#include "sampler/backend.h"

#include <fcntl.h>

#include "base/memory.h"
#include "sampler/mapped_file.h"

static bool recognise_python(struct backend_context *context, struct mapped_code *code, struct python_target *python)
{
    struct elf_file *file = code->fd < 0 ? NULL : elf_file_open(fcntl(code->fd, F_DUPFD_CLOEXEC, 0), -1, code->path);
    uint64_t load_bias = 0;
    enum python_support support = PYTHON_ABSENT;
    if (file && elf_file_load_bias(file, code->start, code->end, code->file_offset, &load_bias))
        support = python_recognise(file, &python->interpreter);
    elf_file_close(file);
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

void backend_finish(struct backend_context *context)
{
    context->is_finished = true;
    event_queue_wake(&context->queue);
}

void backend_publish(struct backend_context *context)
{
    followed_count_cpu(&context->followed);
    event_queue_publish(&context->queue);
    if (!context->followed.processes.count)
        backend_finish(context);
}
