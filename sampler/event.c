#include "sampler/event.h"

#include <string.h>

#include "base/memory.h"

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
    va_list arguments;
    va_start(arguments, format);
    event->note = must_vformat(format, arguments);
    va_end(arguments);
    return event;
}

void event_set_name(struct event *event, const char *name)
{
    size_t length = strnlen(name, sizeof event->name - 1);
    memcpy(event->name, name, length);
    event->name[length] = '\0';
}

void event_free(struct event *event)
{
    if (!event)
        return;
    if (event->type == EVENT_CAPTURE) {
        stack_copy_deinit(&event->capture.stack);
        free(event->capture.kernel_frames.items);
    } else if (event->type == EVENT_MAPPING) {
        free(event->mapping.path);
        close_pointee(&event->mapping.fd);
        close_pointee(&event->mapping.root_fd);
    } else if (event->type == EVENT_NOTE) {
        free(event->note);
    }
    free(event);
}

void event_list_deinit(event_list *list)
{
    ARRAY_EACH(event, list) {
        event_free(*event);
    }
    free(list->items);
    *list = (event_list){0};
}
