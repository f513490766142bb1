#include "sampler/event.h"

#include <string.h>

#include "base/memory.h"
#include "sampler/arch/system.h"

struct event *event_new(enum event_type type, uint64_t ts_ns, pid_t pid, pid_t tid)
{
    struct event *event = must_zalloc(sizeof *event);
    event->type = type;
    event->ts_ns = ts_ns;
    event->pid = pid;
    event->tid = tid;
    if (type == EVENT_MAPPING)
        event->mapping.fd = event->mapping.root_fd = -1;
    return event;
}

struct event *event_new_note(const char *format, ...)
{
    struct event *event = event_new(EVENT_NOTE, 0, 0, 0);
    event->note = FORMAT_ARGUMENTS(format);
    return event;
}

void event_set_name(struct event *event, const char *name)
{
    size_t length = strnlen(name, sizeof event->name - 1);
    memcpy(event->name, name, length);
    event->name[length] = '\0';
}

void event_set_thread(struct event *event, const struct thread_identity *thread, const void *saved_registers)
{
    event->pid = (pid_t)thread->pid;
    event->tid = (pid_t)thread->tid;
    event_set_name(event, thread->name);
    event->capture.inner_tid = (pid_t)thread->inner_tid;
    event->capture.cgroup = thread->cgroup;
    event->capture.whereabouts = thread->whereabouts;
    event->capture.pthread = thread->pthread;
    event->capture.system_call = arch_import_registers(saved_registers, &event->capture.registers);
}

static void clear_runtime_stack(struct capture *capture)
{
    ARRAY_EACH(locals, &capture->locals) {
        local_list_deinit(locals);
    }
    capture->locals.count = capture->runtime_items.count = capture->guards.count = 0;
}

void capture_add_runtime_item(struct capture *capture, const struct runtime_item *item)
{
    if (item->kind == ITEM_RESTART)
        clear_runtime_stack(capture);
    else if (item->kind >= ITEM_GUARD)
        ARRAY_PUSH(&capture->guards, *item);
    else
        ARRAY_PUSH(&capture->runtime_items, *item);
}

void event_free(struct event *event)
{
    if (!event)
        return;
    if (event->type == EVENT_CAPTURE) {
        stack_copy_deinit(&event->capture.stack);
        free(event->capture.kernel_frames.items);
        free(event->capture.held.items);
        free(event->capture.wait.name);
        clear_runtime_stack(&event->capture);
        free(event->capture.runtime_items.items);
        free(event->capture.guards.items);
        free(event->capture.locals.items);
        if (event->capture.task)
            task_deinit(event->capture.task);
        free(event->capture.task);
    } else if (event->type == EVENT_TASKS) {
        ARRAY_FREE(task, &event->tasks.list, task_deinit(task));
    } else if (event->type == EVENT_REPEATS) {
        free(event->repeats.items);
    } else if (event->type == EVENT_RUNTIME_CODE) {
        free(event->code.bytes.items);
    } else if (event->type == EVENT_MAPPING) {
        free(event->mapping.path);
        close_pointee(&event->mapping.fd);
        close_pointee(&event->mapping.root_fd);
    } else if (event->type == EVENT_CODE_LISTING) {
        free(event->listing.ranges.items);
    } else if (event->type == EVENT_HOLD) {
        free(event->hold.waiters.items);
    } else if (event->type == EVENT_NOTE) {
        free(event->note);
    } else if (event->type == EVENT_CGROUP) {
        free(event->cgroup);
    }
    free(event);
}

void event_list_deinit(event_list *list)
{
    ARRAY_FREE(event, list, event_free(*event));
}
