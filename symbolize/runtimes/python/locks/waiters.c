#include "symbolize/runtimes/python/locks/waiters.h"

#include <string.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/locals.h"
#include "symbolize/runtimes/python/locks/frames.h"
#include "symbolize/runtimes/python/locks/lock_layout.h"

enum {
    MAX_STACK_SLOTS = 64
};

static bool is_lock_at(struct python_reader *reader, uint64_t object, uint64_t address, struct lock *lock)
{
    uint64_t body = python_object_body(reader->layout, object);
    return (body == address || python_read_word(reader, body) == address) && python_read_lock(reader, object, lock) &&
           lock->runtime_address == address;
}

/* The call that waits has left the lock, or a method that is bound to it, on its frame's value stack. A stale slot does
 * no harm, as only one lock has that address. */
static bool find_on_stack(struct python_reader *reader, uint64_t frame, uint64_t address, struct lock *lock)
{
    uint64_t slots[MAX_STACK_SLOTS];
    size_t count = python_read_value_stack(reader, frame, slots, COUNT_OF(slots));
    for (size_t i = 0; i < count; i++) {
        if (slots[i] &&
            (is_lock_at(reader, slots[i], address, lock) ||
             is_lock_at(reader, python_read_word(reader, slots[i] + reader->objects->builtin_self), address, lock)))
            return true;
    }
    return false;
}

static uint64_t variable_of(struct python_reader *reader, uint64_t frame, const char *name)
{
    AUTO_FREE python_dict_item_list variables = {0};
    python_read_frame_variables(reader, frame, &variables);
    ARRAY_EACH(variable, &variables) {
        if (python_text_is(reader, variable->key, name))
            return variable->value;
    }
    return 0;
}

/* The `self` of a frame that runs that method of that class, or 0. */
static uint64_t self_in(struct python_reader *reader, uint64_t frame, const char *class, const char *method)
{
    AUTO_FREE char *function = python_frame_function(reader, frame);
    uint64_t self = function && strcmp(function, method) == 0 ? variable_of(reader, frame, "self") : 0;
    return self && python_object_inherits(reader, self, class) ? self : 0;
}

static struct python_wait wait_for_object(enum wait_kind wait, enum lock_kind kind, uint64_t object)
{
    return (struct python_wait){wait, .lock = {.runtime_address = object, .kind = kind}};
}

/* Up to 3.12, join() waits for a lock that the other thread's exit releases. */
static struct python_wait read_join(struct python_reader *reader, uint64_t frame)
{
    uint64_t joined = self_in(reader, frame, "Thread", reader->layout->minor <= 12 ? "_wait_for_tstate_lock" : "join");
    if (!joined)
        return (struct python_wait){0};
    struct python_wait wait = wait_for_object(WAIT_THREAD_EXIT, LOCK_OTHER, joined);
    python_read_unsigned(reader, python_read_attribute(reader, joined, "_ident"), &wait.owner);
    return wait;
}

static struct python_wait read_condition(struct python_reader *reader, uint64_t frame, uint64_t address)
{
    uint64_t condition = self_in(reader, frame, "Condition", "wait");
    if (!condition || !is_lock_at(reader, variable_of(reader, frame, "waiter"), address, &(struct lock){0}))
        return (struct python_wait){0};
    uint64_t semaphore = self_in(reader, python_calling_frame(reader, frame), "Semaphore", "acquire");
    return semaphore ? wait_for_object(WAIT_SEMAPHORE, LOCK_SEMAPHORE, semaphore)
                     : wait_for_object(WAIT_CONDITION, LOCK_OTHER, condition);
}

/* An idle worker of gevent's thread pool sleeps on a Lock of its own, in wait() or in a function that it calls. */
static struct python_wait read_gevent_condition(struct python_reader *reader, uint64_t frame, uint64_t address)
{
    for (int depth = 0; depth < 2 && frame; depth++, frame = python_calling_frame(reader, frame)) {
        uint64_t condition = self_in(reader, frame, "_Condition", "wait");
        if (condition && is_lock_at(reader, variable_of(reader, frame, "wait_lock"), address, &(struct lock){0}))
            return wait_for_object(WAIT_CONDITION, LOCK_OTHER, condition);
    }
    return (struct python_wait){0};
}

static struct python_wait read_lock(struct python_reader *reader, uint64_t frame, uint64_t address)
{
    struct python_wait wait = {.kind = WAIT_LOCK};
    if (find_on_stack(reader, frame, address, &wait.lock)) {
        wait.owner = wait.lock.owner_address ? python_read_word(reader, wait.lock.owner_address) : 0;
        return wait;
    }
    uint64_t object = address - PYTHON_OBJECT_MUTEX_OFFSET;
    bool is_in_object = reader->layout->is_free_threaded && object % sizeof(uint64_t) == 0 &&
                        python_object_inherits(reader, object, "object");
    return is_in_object ? wait_for_object(WAIT_LOCK, LOCK_FUTEX, address) : (struct python_wait){0};
}

struct python_wait python_read_wait(struct python_reader *reader, uint64_t thread, uint64_t address)
{
    uint64_t frame = python_top_frame(reader, thread);
    if (!frame)
        return (struct python_wait){0};
    struct python_wait wait = read_join(reader, frame);
    /* From 3.13 the real join() sleeps on no Lock, but one that overrides it may. */
    if (wait.kind && reader->layout->minor >= 13 && find_on_stack(reader, frame, address, &(struct lock){0}))
        return read_lock(reader, frame, address);
    if (!wait.kind)
        wait = read_condition(reader, frame, address);
    if (!wait.kind)
        wait = read_gevent_condition(reader, frame, address);
    return wait.kind ? wait : read_lock(reader, frame, address);
}
