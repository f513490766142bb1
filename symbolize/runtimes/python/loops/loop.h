/* Follows the event loop of one thread, while that runs on: whether it is in a callback, and whether that is the same
 * callback as last time. The loop is asyncio's, uvloop's or any other that asyncio counts as running, or gevent's hub.
 *
 * No loop keeps such a record, so this goes by what they leave behind:
 * - asyncio's own loop takes each callback out of one deque, which counts its changes.
 * - Each callback of an asyncio loop, whoever wrote the loop, runs in an entered contextvars.Context.
 * - Entering or leaving a context, and switching greenlets, each add one to the thread's `context_ver`.
 * - A loop in C polls without the GIL, and calls back through PyGILState_Ensure(), which counts its nesting. */
#pragma once

#include "symbolize/runtimes/python/objects.h"

enum python_loop_sort {
    LOOP_NONE,
    LOOP_STOCK,   /* asyncio's own. */
    LOOP_DERIVED, /* Of another class in Python, which may wait and call back in a way of its own, as qasync's does. */
    LOOP_NATIVE,  /* Such as uvloop's. */
    LOOP_HUB,     /* gevent's, which a thread never loses. */
    LOOP_LIBUV_HUB, /* The same with gevent's libuv loop, which calls back from Python once it has polled. */
};

/* Set the first two, and leave the rest zero. */
struct python_loop {
    uint64_t thread; /* The PyThreadState. */
    pid_t inner_pid; /* What getpid() gives in its process. */
    bool is_running; /* This and the next two are as of the last reading. */
    bool is_in_callback;
    uint64_t generation; /* It differs from one callback to the next. */

    enum python_loop_sort sort;
    uint64_t object;      /* asyncio's running loop, or 0. */
    bool has_run_through; /* No reading since the last review has found another loop, or none. */
    uint64_t ready_queue; /* The deque that all its callbacks are taken from, or 0. */
    uint64_t context_version, taken_count;
};

/* Whether a thread may run gevent's hub. */
enum hub_chance {
    HUB_IMPOSSIBLE, /* The process has none. */
    HUB_POSSIBLE,
    HUB_LIKELY, /* It is the first thread, where servers have theirs. */
};

/* What asyncio.get_running_loop() would return in that PyThreadState, or 0. `inner_pid` is as above. */
uint64_t python_running_loop(struct python_reader *reader, const struct python_interpreter *interpreter,
                             uint64_t thread, pid_t inner_pid);

void python_loop_read(struct python_reader *reader, const struct python_interpreter *interpreter,
                      struct python_loop *loop);

/* Reads it too, but looks for more, so it is for now and then. */
void python_loop_review(struct python_reader *reader, const struct python_interpreter *interpreter,
                        enum hub_chance chance, struct python_loop *loop);
