#include "sampler/runtimes/python/asyncio/asyncio.h"

#include <string.h>

#include "base/memory.h"
#include "sampler/runtimes/python/asyncio/loop_threads.h"
#include "sampler/runtimes/python/origins.h"
#include "sampler/runtimes/python/python.h"
#include "sampler/target/proc.h"
#include "symbolize/runtimes/python/asyncio/registry.h"
#include "symbolize/runtimes/python/asyncio/relatives.h"

enum {
    MAX_GENERATIONS = 128,
    MAX_FRAMES = 2048,
    RUNNING_ATTEMPTS = 3,
};

struct asyncio {
    struct asyncio_view view;
    struct task_registry registry;
    struct loop_threads threads;
    struct origins origins;
    coroutine_frame_list frames; /* Of the task that is being read, and then of its parents. */
};

static void *open_asyncio(void)
{
    return must_zalloc(sizeof(struct asyncio));
}

static void close_asyncio(void *self)
{
    AUTO_FREE struct asyncio *asyncio = self;
    asyncio_view_deinit(&asyncio->view);
    task_registry_deinit(&asyncio->registry);
    loop_threads_deinit(&asyncio->threads);
    origins_deinit(&asyncio->origins);
    free(asyncio->frames.items);
}

static bool begin(struct asyncio *asyncio, const struct task_reading *reading)
{
    struct proc_status status;
    if (!asyncio->threads.inner_pid)
        asyncio->threads.inner_pid = proc_read_status(reading->pid, &status) ? status.inner_id : reading->pid;
    return asyncio_view_begin(&asyncio->view, python_interpreter_of(reading->instance),
                              python_runtime_address(reading->instance), reading->code->memory);
}

static bool is_in_use(void *self, const struct task_reading *reading)
{
    struct asyncio *asyncio = self;
    return begin(asyncio, reading) && task_registry_is_in_use(&asyncio->view);
}

static const char *list(void *self, const struct task_reading *reading, task_id_list *ids)
{
    struct asyncio *asyncio = self;
    if (!begin(asyncio, reading))
        return NULL;
    /* With an old list of threads, a new loop's tasks would pass for the parent's. */
    if (reading->is_forked)
        asyncio->threads.listed_ns = 0;
    bool is_whole = task_registry_list(&asyncio->registry, &asyncio->view, ids);
    if (asyncio->view.has_odd_layout)
        return "asyncio's tasks are not shown, as this build of Python lays them out in a way that perfspy does not "
               "know.";
    return is_whole ? NULL : "Some asyncio tasks are not shown, as there are over a million.";
}

/* A parent that is still inside a TaskGroup's block is doing something else further in. Its frames from `first` on are
 * cut back to the one that has the group; false if none has. */
static bool cut_at_group(struct asyncio *asyncio, size_t first, uint64_t group)
{
    coroutine_frame_list *frames = &asyncio->frames;
    size_t end = frames->count;
    while (end > first && !coroutine_frame_holds(&asyncio->view, &frames->items[end - 1], group))
        end--;
    size_t kept = end > first ? frames->count - end + 1 : 0;
    if (kept)
        memmove(frames->items + first, frames->items + end - 1, kept * sizeof *frames->items);
    frames->count = first + kept;
    return kept;
}

/* Appends their frames. False, with none, if tasks await each other in a cycle that this one is in. */
static bool read_parents(struct asyncio *asyncio, struct future child, struct task *task)
{
    size_t own_count = asyncio->frames.count, count = 0;
    uint64_t line[MAX_GENERATIONS] = {child.address};
    while (!task->is_truncated) {
        struct parent parent = relatives_find_parent(&asyncio->view, child);
        if (!parent.task.address)
            break;
        if (parent.task.address == line[0]) {
            asyncio->frames.count = own_count;
            return false;
        }
        for (size_t i = 1; i <= count; i++)
            if (line[i] == parent.task.address)
                return true;
        size_t first = asyncio->frames.count;
        enum coroutine_state state =
            coroutine_read(&asyncio->view, future_coroutine(&asyncio->view, parent.task), &asyncio->frames);
        if (parent.group && !cut_at_group(asyncio, first, parent.group))
            break;
        line[++count] = parent.task.address;
        task->is_truncated =
            state == COROUTINE_TOO_DEEP || count + 1 == MAX_GENERATIONS || asyncio->frames.count > MAX_FRAMES;
        child = parent.task;
    }
    return true;
}

static bool make_item(const struct task_reading *reading, const struct coroutine_frame *frame,
                      struct runtime_item *item)
{
    *item = (struct runtime_item){.kind = ITEM_FRAME};
    return !frame->code || python_frame_item(reading, frame->code, frame->instruction, frame->bytecode_copy, item);
}

/* Makes the items of the frames, if nothing that led to them has changed. */
static bool confirm(struct asyncio *asyncio, const struct task_reading *reading, struct task *task)
{
    if (!remote_cache_confirm(&asyncio->view.live_memory))
        return false;
    ARRAY_RESERVE(&task->items, asyncio->frames.count);
    ARRAY_EACH(frame, &asyncio->frames) {
        if (!make_item(reading, frame, &task->items.items[task->items.count++]))
            return false;
    }
    return true;
}

static char *describe_awaited(struct asyncio_view *view, struct future waiter, const struct children *children)
{
    if (!children->count && !waiter.is_task)
        return must_strdup(children->has_more ? "many tasks" : "a future");
    AUTO_FREE char *name = future_name(view, children->count ? children->first : waiter);
    if (children->has_more)
        return must_format("%s and many more", name ?: "a task");
    return children->count > 1 ? must_format("%s and %zu more", name ?: "a task", children->count - 1)
                               : must_strdup(name ?: "a task");
}

/* A forked child has copies of its parent's tasks, which never run: no thread of its own has their loop, although that
 * was never stopped. Only a loop in Python tells whether it was. */
static bool is_copy_from_parent(struct asyncio_view *view, const struct task_reading *reading, uint64_t loop,
                                const struct task *task)
{
    return reading->is_forked && !task->pthread &&
           (asyncio_attribute(view, loop, "_thread_id") || !asyncio_attribute(view, loop, "_ready"));
}

static enum task_state read_pending(struct asyncio *asyncio, const struct task_reading *reading, struct future future,
                                    struct task *task)
{
    struct asyncio_view *view = &asyncio->view;
    uint64_t coroutine = future_coroutine(view, future);
    enum coroutine_state state = coroutine ? coroutine_read(view, coroutine, &asyncio->frames) : COROUTINE_FINISHED;
    if (state == COROUTINE_FINISHED)
        return TASK_ENDED;
    if (state == COROUTINE_RUNNING && !reading->is_only_look)
        return TASK_RUNNING;
    uint64_t loop = future_loop(view, future);
    task->pthread = loop_threads_find(&asyncio->threads, view, loop);
    if (is_copy_from_parent(view, reading, loop, task))
        return TASK_ENDED;
    task->own_count = (uint32_t)asyncio->frames.count;
    task->is_truncated = state == COROUTINE_TOO_DEEP;
    if (reading->wants_names)
        task->name = future_name(view, future);

    struct future waiter = future_at(view, state == COROUTINE_RUNNING ? 0 : future_waiter(view, future));
    struct children children =
        waiter.is_pending ? relatives_find_children(view, future, waiter, &asyncio->frames, reading->is_only_look)
                          : (struct children){0};
    if (waiter.is_pending && reading->is_only_look)
        task->awaits = describe_awaited(view, waiter, &children);
    /* In a cycle, no task is the last child that would stand for the others. */
    bool is_joining = read_parents(asyncio, future, task) && (children.count || children.has_more);
    if (!confirm(asyncio, reading, task))
        return TASK_TORN;
    /* A task that has yet to start may be about to get its parent. */
    if (state != COROUTINE_NEW && !task->is_truncated)
        origins_add(&asyncio->origins, &task->items.items[task->own_count - 1], task->items.count - task->own_count);
    return state == COROUTINE_RUNNING ? TASK_RUNNING
           : is_joining               ? TASK_JOINING
           : waiter.is_pending        ? TASK_WAITING
                                      : TASK_READY;
}

static struct future begin_task(struct asyncio *asyncio, uint64_t address)
{
    asyncio_view_move_on(&asyncio->view);
    asyncio->frames.count = 0;
    struct future future = future_at(&asyncio->view, address);
    future.is_pending &= future.is_task;
    return future;
}

static void read_task(void *self, const struct task_reading *reading, struct task *task)
{
    struct asyncio *asyncio = self;
    struct future future = begin_task(asyncio, task->id);
    task->state = future.is_pending ? read_pending(asyncio, reading, future, task) : TASK_ENDED;
    /* No frames were confirmed for these, but they too may come of reads that were made for an earlier task. */
    if ((task->state == TASK_ENDED || task->state == TASK_RUNNING) && !task->items.count &&
        !remote_cache_confirm(&asyncio->view.live_memory))
        task->state = TASK_TORN;
    if (task->state == TASK_TORN)
        asyncio_view_refresh(&asyncio->view);
}

/* Fills in the thread's current task, if that is the one in the capture, and otherwise leaves `running_count` 0. False
 * if it changed while it was read. */
static bool read_current(struct asyncio *asyncio, const struct task_reading *reading, const struct capture *capture,
                         struct task *task)
{
    struct asyncio_view *view = &asyncio->view;
    struct future future = begin_task(asyncio, task->id);
    struct runtime_item root;
    if (!future.is_pending ||
        coroutine_read(view, future_coroutine(view, future), &asyncio->frames) == COROUTINE_FINISHED ||
        !make_item(reading, &asyncio->frames.items[asyncio->frames.count - 1], &root))
        return true;
    uint32_t count = origins_match(&asyncio->origins, capture, root.value);
    if (!count)
        return true;

    /* Its own frames are the capture's, so it may go on changing them. */
    view->live_memory.journal.count = asyncio->frames.count = 0;
    task->name = reading->wants_names ? future_name(view, future) : NULL;
    read_parents(asyncio, future, task);
    if (!confirm(asyncio, reading, task)) {
        asyncio_view_refresh(view);
        return false;
    }
    task->state = TASK_RUNNING;
    task->running_count = count;
    task->pthread = capture->pthread;
    return true;
}

static bool find_running(void *self, const struct task_reading *reading, const struct capture *capture,
                         struct task *task)
{
    struct asyncio *asyncio = self;
    if (!begin(asyncio, reading))
        return false;
    task->id = loop_threads_current_task(&asyncio->threads, &asyncio->view, capture->pthread);
    for (int attempt = 0; task->id && attempt < RUNNING_ATTEMPTS && !read_current(asyncio, reading, capture, task);
         attempt++)
        task_deinit(task);

    /* An eager task takes its first step inside the task that makes it, and has no parent until that is over. */
    struct task recalled = {.kind = task->kind, .pthread = capture->pthread};
    if (!reading->is_only_look && origins_recall(&asyncio->origins, capture, task->running_count, &recalled)) {
        task_deinit(task);
        *task = recalled;
    }
    return task->running_count;
}

const struct task_kind asyncio_task_kind = {
    .name = "asyncio",
    .plural = "asyncio tasks",
    .marker = "[task]",
    .reuses_ids = true,
    .open = open_asyncio,
    .close = close_asyncio,
    .is_in_use = is_in_use,
    .list = list,
    .read = read_task,
    .find_running = find_running,
};
