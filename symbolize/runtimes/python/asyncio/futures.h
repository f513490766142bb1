/* Reads a future or a task, whether it is _asyncio's or the one that is written in Python. */
#pragma once

#include "symbolize/runtimes/python/asyncio/view.h"

struct future {
    uint64_t address;
    bool is_task, is_in_python;
    bool is_pending; /* False too for what is no future. */
};

struct future future_at(struct asyncio_view *view, uint64_t address);

uint64_t future_loop(struct asyncio_view *view, struct future future);

/* Appends the first few of what is to be called when it is done. */
void future_read_callbacks(struct asyncio_view *view, struct future future, address_list *callbacks);

/* These are for tasks. The waiter is the future that the task is suspended on, or 0. */
uint64_t future_waiter(struct asyncio_view *view, struct future task);
uint64_t future_coroutine(struct asyncio_view *view, struct future task);
char *future_name(struct asyncio_view *view, struct future task); /* To be freed; or NULL. */
