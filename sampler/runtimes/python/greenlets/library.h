/* Finds the greenlet library in a process: its private layout, and the state that it keeps for each thread.
 *
 * A greenlet is a small Python object that points to a C++ object, here called its body. The body's layout differs with
 * the versions of both greenlet and Python, and binaries are often stripped. It is therefore measured on a thread's
 * main greenlet, which has members whose values are known. */
#pragma once

#include "sampler/runtimes/python/python.h"
#include "symbolize/runtimes/python/modules.h"

enum {
    GREENLET_MIN_BODY_SIZE = 128,
    GREENLET_MAX_BODY_SIZE = 512,
};

/* Positions in a body are counted in words. */
struct greenlet_layout {
    uint64_t type; /* greenlet.greenlet */
    uint64_t user_vtable, main_vtable;
    uint32_t object_size;                         /* In bytes. The pointer to the body is the last word. */
    uint32_t stack_start, stack_saved, top_frame; /* In every body. */
    uint32_t user_object, user_main, user_parent; /* In that of a greenlet that the program made. */
    uint32_t main_object, main_state;             /* In that of a main greenlet. */
    uint32_t word_count;                          /* Of the longer sort. */
};

/* A thread that has used greenlets. */
struct greenlet_thread {
    uint64_t pthread;
    uint64_t python_state;    /* Its PyThreadState. */
    uint64_t current_pointer; /* The address of the pointer to the greenlet that it is running. */
    uint64_t main_object, main_body;
};

/* All zeros is one that has not been looked for. */
struct greenlet_library {
    struct python_module_search module_search;
    const char *problem; /* Why its greenlets cannot be read, or NULL. */
    struct greenlet_layout layout;
    bool is_new_enough, has_layout;
    uint32_t dtv_word, variable_word; /* Where a thread's state is among its thread-local variables. */
    uint64_t static_offset;           /* Unless it is 0, the state is here instead, from the pthread_t. */
    uint64_t probe_count, next_probe_ns;
    ARRAY(struct greenlet_thread) threads;
};

/* Makes `threads` current. It is empty while no thread has used a greenlet, or if there is a problem. */
void greenlet_library_update(struct greenlet_library *library, const struct task_reading *reading);

/* The same for one thread, which need not be in `threads`. False if it has not used greenlets. */
bool greenlet_library_find_thread(struct greenlet_library *library, const struct task_reading *reading,
                                  uint64_t pthread, struct greenlet_thread *thread);

/* How many references its main greenlet has at this instant, besides the thread's own. Each greenlet that has started
 * in the thread has one, and each child of the main greenlet has one. */
int64_t greenlet_thread_count_references(const struct greenlet_thread *thread, const struct task_reading *reading);

void greenlet_library_deinit(struct greenlet_library *library);

/* A reader that goes through the cache of this look. */
struct python_reader greenlet_cached_reader(const struct task_reading *reading);

static inline uint64_t greenlet_body_pointer(const struct greenlet_layout *layout, uint64_t object)
{
    return object + layout->object_size - sizeof(uint64_t);
}
