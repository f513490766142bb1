/* Knows which thread runs which event loop, and so which task. */
#pragma once

#include "symbolize/runtimes/python/asyncio/view.h"

/* Set `inner_pid`, and leave the rest zero. */
struct loop_threads {
    pid_t inner_pid;    /* What getpid() gives in the process. */
    struct map states;  /* By pthread_t: the PyThreadState. */
    struct map by_loop; /* The pthread_t. */
    uint64_t listed_ns;
};

/* The pthread_t of the thread in which the loop is running, or 0. */
uint64_t loop_threads_find(struct loop_threads *threads, struct asyncio_view *view, uint64_t loop);

/* What asyncio.current_task() would return in that thread, or 0. It is left out of the journal. */
uint64_t loop_threads_current_task(struct loop_threads *threads, struct asyncio_view *view, uint64_t pthread);

void loop_threads_deinit(struct loop_threads *threads);
