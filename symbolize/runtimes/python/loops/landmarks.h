/* Tells from a thread's innermost Python frames where in asyncio or gevent it is. The thread may be running, so an
 * answer can be wrong for an instant while its frames change. */
#pragma once

#include "symbolize/runtimes/python/objects.h"

enum python_landmark {
    LANDMARK_NONE,
    LANDMARK_CALLBACK,     /* In what asyncio's Handle._run has called. */
    LANDMARK_ASYNCIO_LOOP, /* In asyncio's loop, between callbacks. */
    LANDMARK_HUB,          /* In gevent's Hub.run itself. */
    LANDMARK_LIBUV_HUB,    /* In the run() of gevent's libuv loop itself. */
    LANDMARK_UNDER_HUB,    /* In what either has called. */
    LANDMARK_HUB_POOL,     /* In a thread of gevent's pool, which leaves its own hub idle while it waits for a job. */
};

/* The nearest one among the few innermost frames of that PyThreadState. */
enum python_landmark python_nearest_landmark(struct python_reader *reader, uint64_t thread);
