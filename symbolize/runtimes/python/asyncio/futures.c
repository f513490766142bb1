#include "symbolize/runtimes/python/asyncio/futures.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    MAX_CALLBACKS = 8,
    STATE_PENDING = 0,

    /* From a future's first member. */
    FUTURE_LOOP = 0,
    FUTURE_FIRST_CALLBACK = WORD_SIZE,
    FUTURE_OTHER_CALLBACKS = 3 * WORD_SIZE,

    /* From a task's waiter. */
    TASK_WAITER = 0,
    TASK_COROUTINE = WORD_SIZE,
    TASK_NAME = 2 * WORD_SIZE,
};

struct future future_at(struct asyncio_view *view, uint64_t address)
{
    enum asyncio_sort sort = asyncio_sort_of(view, address);
    struct future future = {
        .address = address,
        .is_task = sort == SORT_TASK || sort == SORT_PYTHON_TASK,
        .is_in_python = sort == SORT_PYTHON_TASK || sort == SORT_PYTHON_FUTURE,
    };
    /* Until a future in Python is done, `_state` is an attribute of its class alone. One that has no loop has been
     * freed, or is still being made. */
    if (future.is_in_python)
        future.is_pending = !asyncio_attribute(view, address, "_state") && future_loop(view, future);
    else if (sort == SORT_TASK || sort == SORT_FUTURE)
        future.is_pending = python_read_u32(&view->live, address + view->layout.future_state) == STATE_PENDING &&
                            future_loop(view, future);
    return future;
}

static uint64_t member(struct asyncio_view *view, struct future future, uint32_t offset, const char *name)
{
    return future.is_in_python ? asyncio_attribute(view, future.address, name)
                               : asyncio_member(view, future.address, offset);
}

uint64_t future_loop(struct asyncio_view *view, struct future future)
{
    return member(view, future, view->layout.first_member + FUTURE_LOOP, "_loop");
}

/* The list has pairs of a callback and its context. Only its start is read, as thousands may wait for one future. */
void future_read_callbacks(struct asyncio_view *view, struct future future, address_list *callbacks)
{
    const struct python_object_layout *objects = view->live.objects;
    uint32_t start = view->layout.first_member;
    uint64_t first = future.is_in_python ? 0 : asyncio_member(view, future.address, start + FUTURE_FIRST_CALLBACK);
    if (first)
        ARRAY_PUSH(callbacks, first);
    uint64_t list = member(view, future, start + FUTURE_OTHER_CALLBACKS, "_callbacks");
    uint64_t count = asyncio_member(view, list, view->live.layout->object_size);
    for (uint64_t i = 0; i < MIN(count, MAX_CALLBACKS); i++) {
        uint64_t pair = asyncio_member(view, asyncio_member(view, list, objects->list_items), i * WORD_SIZE);
        ARRAY_PUSH(callbacks, asyncio_member(view, pair, objects->tuple_items));
    }
}

uint64_t future_waiter(struct asyncio_view *view, struct future task)
{
    return member(view, task, view->layout.task_waiter + TASK_WAITER, "_fut_waiter");
}

uint64_t future_coroutine(struct asyncio_view *view, struct future task)
{
    return member(view, task, view->layout.task_waiter + TASK_COROUTINE, "_coro");
}

/* From 3.12, a task that was given no name has only its number until something asks. */
char *future_name(struct asyncio_view *view, struct future task)
{
    uint64_t name = member(view, task, view->layout.task_waiter + TASK_NAME, "_name"), number;
    char *text = python_read_name(&view->live, name);
    return text || !python_read_unsigned(&view->live, name, &number) ? text : must_format("Task-%" PRIu64, number);
}
