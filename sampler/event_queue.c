#include "sampler/event_queue.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/memory_room.h"
#include "base/mutex.h"

enum {
    MIN_BACKLOG_SIZE = 8 << 20,
    MAX_BACKLOG_SIZE = 256 << 20,
    REPEAT_COST = sizeof(struct repeat) + 3 * sizeof(struct sample), /* In bytes, until its sample is saved. */
    MAX_REPEATS = 16 << 20
};

struct error *event_queue_init(struct event_queue *queue)
{
    *queue = (struct event_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    /* Only a quarter, as the pipeline may still hold the events that it took last. */
    uint64_t share = MAX(memory_room_find().bytes / 4, MIN_BACKLOG_SIZE);
    queue->max_size = MIN(share, MAX_BACKLOG_SIZE);
    queue->max_repeats = MIN(share / REPEAT_COST, MAX_REPEATS);
    queue->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return queue->ready_fd < 0 ? error_from_errno(errno, "cannot make an eventfd") : NULL;
}

void event_queue_deinit(struct event_queue *queue)
{
    event_list_deinit(&queue->unpublished);
    event_list_deinit(&queue->published);
    close(queue->ready_fd);
}

/* The emptied report still comes, so that the pipeline counts its weight as lost. */
static void drop_tasks(struct task_report *report)
{
    ARRAY_EACH(task, &report->list) {
        report->dropped_weight += task->weight;
        task_deinit(task);
    }
    report->list.count = 0;
}

bool event_queue_push(struct event_queue *queue, struct event *event)
{
    if (event->type == EVENT_CAPTURE) {
        if (queue->published_size > queue->max_size) {
            queue->dropped_weight += event->capture.weight;
            event_free(event);
            return false;
        }
        queue->unpublished_size += sizeof *event + event->capture.stack.bytes.capacity;
    } else if (event->type == EVENT_REPEATS) {
        if (queue->published_repeats > queue->max_repeats) {
            queue->dropped_weight += ARRAY_SUM(uint64_t, repeat, &event->repeats, repeat->weight);
            event_free(event);
            return false;
        }
        queue->unpublished_repeats += event->repeats.count;
    } else if (event->type == EVENT_WAKE) {
        if (queue->published_size > queue->max_size) {
            queue->dropped_wakes++;
            event_free(event);
            return false;
        }
        queue->unpublished_size += sizeof *event;
    }
    ARRAY_PUSH(&queue->unpublished, event);
    return true;
}

void event_queue_wake(struct event_queue *queue)
{
    eventfd_write(queue->ready_fd, 1);
}

/* Under ptrace, a sweep adds its reports of tasks straight to the list. */
static void limit_tasks(struct event_queue *queue)
{
    ARRAY_EACH(event, &queue->unpublished) {
        if ((*event)->type != EVENT_TASKS)
            continue;
        if (queue->published_size > queue->max_size)
            drop_tasks(&(*event)->tasks);
        ARRAY_EACH(task, &(*event)->tasks.list) {
            queue->unpublished_size += sizeof *task + task->items.capacity * sizeof *task->items.items;
        }
    }
}

void event_queue_publish(struct event_queue *queue)
{
    limit_tasks(queue);
    pthread_mutex_lock(&queue->lock);
    queue->published_progress = queue->unpublished_progress;
    ARRAY_APPEND(&queue->published, &queue->unpublished);
    queue->published_size += queue->unpublished_size;
    queue->published_repeats += TAKE_VALUE(queue->unpublished_repeats, 0);
    pthread_mutex_unlock(&queue->lock);
    queue->unpublished_size = 0;
    if (TAKE_VALUE(queue->unpublished.count, 0))
        event_queue_wake(queue);
}

event_list event_queue_take(struct event_queue *queue)
{
    eventfd_t count;
    eventfd_read(queue->ready_fd, &count);
    HOLD_MUTEX(&queue->lock);
    queue->published_size = 0;
    queue->published_repeats = 0;
    queue->progress = queue->published_progress;
    return TAKE_VALUE(queue->published, (event_list){0});
}
