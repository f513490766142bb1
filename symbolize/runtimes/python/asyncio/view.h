/* A view of asyncio in one running process: its types, its layout, and the readers that this folder uses.
 *
 * Tasks, futures and frames change at any time, so they are read through `live`, whose journal can confirm afterwards
 * that they did not. Types, names and code seldom change, and are read through `settled`. */
#pragma once

#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/modules.h"

/* The types that matter here, with their subclasses. */
enum asyncio_sort {
    SORT_UNREADABLE,
    SORT_OTHER,
    SORT_NONE,
    SORT_TASK,
    SORT_FUTURE,
    SORT_PYTHON_TASK, /* asyncio has each in Python too, which nest_asyncio and some debuggers switch to. */
    SORT_PYTHON_FUTURE,
    SORT_COROUTINE, /* Or an asynchronous generator. */
    SORT_GENERATOR,
    SORT_WRAPPER, /* Its first member is the coroutine, generator or wrapper that it drives. */
    SORT_WAKEUP,  /* Up to 3.9: its first member is the task that it wakes. */
    SORT_BUILTIN,
    SORT_METHOD,
    SORT_FUNCTION,
    SORT_PARTIAL,
    SORT_CELL,
    SORT_LIST,
    SORT_SET,
    SORT_TASK_GROUP, /* asyncio's or AnyIO's. */
    SORT_AS_COMPLETED,
};

/* Offsets in the structs of the module _asyncio, which no header has. */
struct asyncio_layout {
    uint32_t first_member; /* Of any object. */
    uint32_t future_state;
    uint32_t task_waiter;
    /* From 3.14: a task's place in a ring of tasks, the rings' heads, and a thread's running task. */
    uint32_t task_node, interpreter_ring, thread_ring, thread_task;
};

/* All zeros is a view of a process in which asyncio has yet to be found. */
struct asyncio_view {
    const struct python_interpreter *interpreter;
    struct python_reader live, settled;
    struct remote_cache live_memory;
    uint64_t main_interpreter;

    struct python_module_search search, accelerator_search;
    uint64_t module;        /* asyncio.tasks */
    uint64_t task_set;      /* The set inside its WeakSet of tasks. */
    uint64_t current_tasks; /* Its dict from a loop to the running task. */
    uint64_t task_type, future_type, python_task_type, python_future_type;
    struct asyncio_layout layout;
    bool has_read_twice; /* The module has been read again, long after its import. */
    bool has_odd_layout; /* _asyncio is there, but its tasks cannot be read. */

    /* These are forgotten now and then, as what they are about may be freed. */
    struct map sorts; /* By type. */
    struct map names; /* The text of attributes' names. */
    struct map clues; /* By code. See relatives.c. */
    uint64_t forgotten_ns;
};

/* Begins a look. `settled_memory` must have been begun. False if the process has not imported asyncio. */
bool asyncio_view_begin(struct asyncio_view *view, const struct python_interpreter *interpreter,
                        uint64_t runtime_address, struct remote_cache *settled_memory);

/* Forgets all that was read through `live`, and empties the journal. */
void asyncio_view_refresh(struct asyncio_view *view);

/* Empties the journal, but may keep what was read, as tasks that were made together share pages. */
void asyncio_view_move_on(struct asyncio_view *view);

void asyncio_view_deinit(struct asyncio_view *view);

/* These read through `live`. The object may be 0. */
enum asyncio_sort asyncio_sort_of(struct asyncio_view *view, uint64_t object);
uint64_t asyncio_attribute(struct asyncio_view *view, uint64_t object, const char *name); /* 0 for None too. */

/* The word at that offset in the object, or 0. */
static inline uint64_t asyncio_member(struct asyncio_view *view, uint64_t object, uint64_t offset)
{
    return object ? python_read_word(&view->live, object + offset) : 0;
}

/* Appends the last `limit` items of a list, or as many of a set's. False if it has more. */
bool asyncio_read_items(struct asyncio_view *view, uint64_t container, size_t limit, address_list *items);

/* Appends each PyThreadState of the main interpreter. */
void asyncio_list_threads(struct asyncio_view *view, address_list *threads);
