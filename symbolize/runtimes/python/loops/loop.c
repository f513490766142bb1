#include "symbolize/runtimes/python/loops/loop.h"

#include <string.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/loops/landmarks.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    /* In a deque, two pointers to blocks and two indices lie between its size and its count of changes. */
    DEQUE_STATE_AFTER_SIZE = 5 * WORD_SIZE,
};

/* Up to 3.11, the thread has a holder of its loop and a pid, and not the loop itself. A child that a callback has
 * forked never returns to the loop that it seems to be in. */
uint64_t python_running_loop(struct python_reader *reader, const struct python_interpreter *interpreter,
                             uint64_t thread, pid_t inner_pid)
{
    uint64_t object;
    if (reader->layout->minor >= 13) {
        object = python_read_word(reader, thread + interpreter->thread_size + reader->objects->running_loop_after);
    } else {
        uint64_t dict = python_read_word(reader, thread + reader->objects->thread_dict);
        object = dict ? python_dict_value(reader, dict, "__asyncio_running_event_loop__") : 0;
    }
    if (object && reader->layout->minor <= 11) {
        uint64_t members = object + reader->layout->object_type + WORD_SIZE;
        object =
            (pid_t)python_read_u32(reader, members + WORD_SIZE) == inner_pid ? python_read_word(reader, members) : 0;
    }
    return object && !python_object_is(reader, object, "NoneType") ? object : 0;
}

static enum python_loop_sort sort_of(struct python_reader *reader, uint64_t object)
{
    struct python_type type;
    if (!object || !python_read_type(reader, object, &type))
        return LOOP_NONE;
    if (strcmp(type.name, "_UnixSelectorEventLoop") == 0)
        return LOOP_STOCK;
    return python_type_inherits(reader, type.address, "BaseEventLoop") ? LOOP_DERIVED : LOOP_NATIVE;
}

static bool is_called_back_from_c(struct python_reader *reader, uint64_t thread)
{
    return (int32_t)python_read_u32(reader, thread + reader->objects->thread_gilstate_counter) > 1;
}

static bool is_hub(const struct python_loop *loop)
{
    return loop->sort == LOOP_HUB || loop->sort == LOOP_LIBUV_HUB;
}

static bool is_away_from_hub(struct python_reader *reader, uint64_t thread)
{
    enum python_landmark landmark = python_nearest_landmark(reader, thread);
    return landmark != LANDMARK_HUB && landmark != LANDMARK_LIBUV_HUB && landmark != LANDMARK_HUB_POOL;
}

static bool is_in_callback(struct python_reader *reader, const struct python_loop *loop)
{
    uint64_t thread = loop->thread, context = python_read_word(reader, thread + reader->objects->thread_context);
    /* This alone is not enough: the loop may itself have been started in a context, as every thread is from 3.14. */
    bool is_in_context = context && python_read_u32(reader, context + reader->objects->context_entered);
    switch (loop->sort) {
    case LOOP_NONE:
        break;
    case LOOP_STOCK:
        return python_nearest_landmark(reader, thread) != LANDMARK_ASYNCIO_LOOP;
    case LOOP_DERIVED:
        return is_in_context && python_nearest_landmark(reader, thread) != LANDMARK_ASYNCIO_LOOP;
    case LOOP_NATIVE:
        /* A greenlet that a callback has switched to may have no context at all. */
        return (is_in_context || !context) && is_called_back_from_c(reader, thread);
    case LOOP_HUB:
        return is_called_back_from_c(reader, thread) && is_away_from_hub(reader, thread);
    case LOOP_LIBUV_HUB:
        return is_away_from_hub(reader, thread);
    }
    return false;
}

/* One more than how many items have been taken out of the deque: its state counts each append and each pop. The two
 * numbers disagree for a moment during an append, which takes nothing. */
static uint64_t count_taken(struct python_reader *reader, const struct python_loop *loop)
{
    uint64_t size_address = loop->ready_queue + reader->layout->object_size;
    uint64_t twice =
        python_read_word(reader, size_address + DEQUE_STATE_AFTER_SIZE) - python_read_word(reader, size_address);
    return twice % 2 ? loop->taken_count : twice / 2 + 1;
}

/* The queue is the better witness, as one callback may enter many contexts: by starting eager tasks, for one. */
static void count_callbacks(struct python_reader *reader, struct python_loop *loop)
{
    uint64_t version = python_read_word(reader, loop->thread + reader->objects->thread_context_version);
    uint64_t taken_count = loop->ready_queue ? count_taken(reader, loop) : 0;
    bool has_moved_on =
        taken_count && loop->taken_count ? taken_count != loop->taken_count : version != loop->context_version;
    loop->generation += has_moved_on;
    loop->context_version = version;
    loop->taken_count = taken_count;
}

void python_loop_read(struct python_reader *reader, const struct python_interpreter *interpreter,
                      struct python_loop *loop)
{
    /* An asyncio loop in a greenlet waits by switching to the hub, so the hub is the one that can be blocked. */
    uint64_t object = is_hub(loop) ? 0 : python_running_loop(reader, interpreter, loop->thread, loop->inner_pid);
    if (TAKE_VALUE(loop->object, object) != object) {
        loop->sort = sort_of(reader, object);
        loop->has_run_through = false;
        loop->ready_queue = 0;
    }
    loop->is_running = loop->sort != LOOP_NONE;
    loop->is_in_callback = loop->is_running && is_in_callback(reader, loop);
    if (loop->is_running)
        count_callbacks(reader, loop);
}

/* A greenlet's stack does not show its hub, so one that is blocked from the start, or never idle, has to be guessed. */
static enum python_loop_sort find_hub(struct python_reader *reader, enum hub_chance chance,
                                      const struct python_loop *loop)
{
    if (chance == HUB_IMPOSSIBLE || loop->sort == LOOP_LIBUV_HUB)
        return LOOP_NONE;
    enum python_landmark landmark = python_nearest_landmark(reader, loop->thread);
    if (landmark == LANDMARK_LIBUV_HUB)
        return LOOP_LIBUV_HUB;
    bool is_guessed = chance == HUB_LIKELY && !loop->object && is_called_back_from_c(reader, loop->thread);
    return is_guessed || landmark == LANDMARK_HUB || landmark == LANDMARK_UNDER_HUB ? LOOP_HUB : LOOP_NONE;
}

static uint64_t ready_queue_of(struct python_reader *reader, const struct python_loop *loop)
{
    uint64_t queue = loop->sort == LOOP_STOCK ? python_read_attribute(reader, loop->object, "_ready") : 0;
    struct python_type type;
    return queue && python_read_type(reader, queue, &type) && strcmp(type.name, "collections.deque") == 0 ? queue : 0;
}

void python_loop_review(struct python_reader *reader, const struct python_interpreter *interpreter,
                        enum hub_chance chance, struct python_loop *loop)
{
    python_loop_read(reader, interpreter, loop);
    enum python_loop_sort hub = find_hub(reader, chance, loop);
    if (hub != LOOP_NONE && hub != loop->sort) {
        *loop = (struct python_loop){loop->thread, loop->inner_pid, .generation = loop->generation, .sort = hub};
        python_loop_read(reader, interpreter, loop);
    }
    /* Each of many short calls of asyncio.run() can make a loop at the same address, whose queue counts the same. */
    uint64_t queue = TAKE_VALUE(loop->has_run_through, true) ? ready_queue_of(reader, loop) : 0;
    if (TAKE_VALUE(loop->ready_queue, queue) != queue)
        loop->taken_count = queue ? count_taken(reader, loop) : 0;
}
