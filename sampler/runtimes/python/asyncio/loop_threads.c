#include "sampler/runtimes/python/asyncio/loop_threads.h"

#include "base/clock.h"
#include "base/memory.h"
#include "bpf/shared.h"
#include "symbolize/runtimes/python/loops/loop.h"

/* To list the threads takes a few reads for each, so the more there are, the longer a list must do. */
#define REST_PER_THREAD_NS (2 * NS_PER_MS)
#define MAX_AGE_IN_RESTS 100

enum {
    MAX_LOOPS = 4096,
    MAX_ATTEMPTS = 4,
};

static uint64_t pthread_of(struct python_reader *reader, uint64_t state)
{
    return python_read_word(reader, state + reader->layout->thread_id);
}

static void renew(struct loop_threads *threads, struct asyncio_view *view, bool is_lacking)
{
    uint64_t rest_ns = threads->states.count * REST_PER_THREAD_NS;
    if (clock_now_ns() < threads->listed_ns + rest_ns * (is_lacking ? 1 : MAX_AGE_IN_RESTS))
        return;
    loop_threads_deinit(threads);
    threads->listed_ns = clock_now_ns();
    struct python_reader reader = python_reader_for(view->interpreter, view->settled.tid);
    AUTO_FREE address_list states = {0};
    asyncio_list_threads(view, &states);
    ARRAY_EACH(state, &states) {
        uint64_t pthread = pthread_of(&reader, *state);
        uint64_t loop = python_running_loop(&reader, view->interpreter, *state, threads->inner_pid);
        /* A state that is made for a new thread has its maker's id at first. The older state comes later. */
        map_put(&threads->states, pthread, *state);
        if (loop && pthread)
            map_put(&threads->by_loop, loop, pthread);
    }
}

uint64_t loop_threads_find(struct loop_threads *threads, struct asyncio_view *view, uint64_t loop)
{
    renew(threads, view, !map_get(&threads->by_loop, loop));
    return map_get(&threads->by_loop, loop);
}

/* A new thread may have the pthread_t of one that has ended, whose freed state still looks like its own. */
static bool is_live_state(struct asyncio_view *view, uint64_t state, uint64_t pthread)
{
    struct python_reader *reader = &view->settled;
    if (!state || pthread_of(reader, state) != pthread)
        return false;
    uint64_t previous = python_read_word(reader, state + reader->layout->thread_previous);
    return python_read_word(reader, previous ? previous + reader->layout->thread_next
                                             : view->main_interpreter + reader->layout->interpreter_threads) == state;
}

static uint64_t state_of(struct loop_threads *threads, struct asyncio_view *view, uint64_t pthread)
{
    renew(threads, view, !is_live_state(view, map_get(&threads->states, pthread), pthread));
    return map_get(&threads->states, pthread);
}

/* Each step of another loop's tasks changes the dict, and every few steps move it. */
static uint64_t find_in_dict(struct asyncio_view *view, uint64_t loop)
{
    struct python_reader reader = view->settled;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++, reader.cache = NULL) {
        AUTO_FREE python_dict_item_list running = {0};
        python_read_dict(&reader, view->current_tasks, MAX_LOOPS, &running);
        ARRAY_EACH(item, &running) {
            if (item->key == loop)
                return item->value;
        }
    }
    return 0;
}

uint64_t loop_threads_current_task(struct loop_threads *threads, struct asyncio_view *view, uint64_t pthread)
{
    struct python_reader *reader = &view->settled;
    uint64_t state = view->layout.thread_task ? state_of(threads, view, pthread) : 0;
    uint64_t task = state ? python_read_word(reader, state + view->layout.thread_task) : 0;
    if (task || !view->current_tasks || !python_read_word(reader, view->current_tasks + reader->objects->dict_used))
        return task;
    state = state_of(threads, view, pthread);
    uint64_t loop = state ? python_running_loop(reader, view->interpreter, state, threads->inner_pid) : 0;
    return loop ? find_in_dict(view, loop) : 0;
}

void loop_threads_deinit(struct loop_threads *threads)
{
    map_deinit(&threads->states);
    map_deinit(&threads->by_loop);
}
