#include "symbolize/runtimes/python/asyncio/relatives.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    MAX_VARIABLES = 64,
    MAX_LINKS = 16,       /* Futures between a task and its parent. */
    MAX_CANDIDATES = 256, /* Futures that are looked at for children. */
    CLUE_FRAMES = 3,      /* The innermost may be those of Future.__await__() and Queue.get(). */

    /* From a deque's size. Its first block starts with a link, and then has the items. */
    DEQUE_FIRST_BLOCK = WORD_SIZE,
    DEQUE_FIRST_INDEX = 3 * WORD_SIZE,
};

enum role {
    ROLE_NONE = 1,
    ROLE_COMPLETES, /* A callback: the variable is what it completes. */
    ROLE_CANCELS,   /* A callback: the variable is what its future stands for. */
    ROLE_WAITS,     /* A coroutine: the variable is what it waits for. */
    ROLE_YIELDED,   /* A coroutine that was made by a generator in the role above, which its caller iterates. */
};

/* Where a function of asyncio keeps the next link. */
struct clue {
    uint16_t role;
    uint16_t slot;     /* Among its frame's variables. */
    uint32_t from_end; /* The same, counted from the end, where the variables of its closure are. */
};

static const struct {
    const char *function, *variable;
    enum role role;
} known_functions[] = {
    {"_done_callback", "outer", ROLE_COMPLETES},       /* gather() */
    {"_inner_done_callback", "outer", ROLE_COMPLETES}, /* shield() */
    {"_outer_done_callback", "inner", ROLE_CANCELS},
    {"_on_completion", "waiter", ROLE_COMPLETES}, /* wait() */
    {"_wait", "fs", ROLE_WAITS},
    {"_release_waiter", "waiter", ROLE_COMPLETES}, /* wait_for(), up to 3.11 */
    {"wait_for", "fut", ROLE_WAITS},
    {"_cancel_and_wait", "fut", ROLE_WAITS},
    {"_on_completion", "done", ROLE_COMPLETES}, /* as_completed(), up to 3.12 */
    {"_wait_for_one", "done", ROLE_YIELDED},
    {"as_completed", "todo", ROLE_WAITS},
    {"_wait_for_one", "self", ROLE_WAITS}, /* From 3.13 */
    {"__aexit__", "self", ROLE_WAITS},     /* TaskGroup */
    {"_aexit", "self", ROLE_WAITS},
    {"task_done", "self", ROLE_COMPLETES}, /* AnyIO's TaskGroup */
};

static void add_names(struct python_reader *reader, uint64_t code, uint32_t offset, address_list *names)
{
    uint64_t tuple = offset ? python_read_word(reader, code + offset) : 0;
    uint64_t count = tuple ? python_read_word(reader, tuple + reader->layout->object_size) : 0;
    for (uint64_t i = 0; i < MIN(count, MAX_VARIABLES); i++)
        ARRAY_PUSH(names, python_read_word(reader, tuple + reader->objects->tuple_items + i * WORD_SIZE));
}

static struct clue find_clue(struct python_reader *reader, uint64_t code)
{
    AUTO_FREE char *name = python_code_name(reader, code);
    for (size_t i = 0; name && i < COUNT_OF(known_functions); i++) {
        if (strcmp(name, known_functions[i].function) != 0)
            continue;
        AUTO_FREE address_list names = {0};
        add_names(reader, code, reader->objects->code_variables, &names);
        add_names(reader, code, reader->objects->code_cells, &names);
        add_names(reader, code, reader->objects->code_free_variables, &names);
        /* Up to 3.10, an argument that is also in a cell has two slots, and the later one is in use. */
        for (size_t slot = names.count; slot-- > 0;)
            if (python_text_is(reader, names.items[slot], known_functions[i].variable))
                return (struct clue){(uint16_t)known_functions[i].role, (uint16_t)slot, (uint32_t)(names.count - slot)};
    }
    return (struct clue){.role = ROLE_NONE};
}

static struct clue clue_of(struct asyncio_view *view, uint64_t code)
{
    union {
        uint64_t word;
        struct clue clue;
    } known = {.word = map_get(&view->clues, code)};
    if (!known.word) {
        known.clue = find_clue(&view->settled, code);
        map_put(&view->clues, code, known.word);
    }
    return known.clue;
}

static struct clue clue_of_function(struct asyncio_view *view, uint64_t function)
{
    return asyncio_sort_of(view, function) == SORT_FUNCTION
               ? clue_of(view, asyncio_member(view, function, view->live.objects->function_code))
               : (struct clue){.role = ROLE_NONE};
}

/* The variable that a callback has in that role, or 0. */
static uint64_t closure_variable(struct asyncio_view *view, uint64_t function, enum role role)
{
    const struct python_object_layout *objects = view->live.objects;
    struct clue clue = clue_of_function(view, function);
    uint64_t closure = clue.role == role ? asyncio_member(view, function, objects->function_closure) : 0;
    uint64_t count = asyncio_member(view, closure, view->live.layout->object_size);
    if (!count || clue.from_end > count)
        return 0;
    uint64_t cell = asyncio_member(view, closure, objects->tuple_items + (count - clue.from_end) * WORD_SIZE);
    return asyncio_member(view, cell, objects->cell_value);
}

/* The task, future, group or queue that the callback acts on, or 0. */
static uint64_t subject_of(struct asyncio_view *view, uint64_t callback)
{
    const struct python_object_layout *objects = view->live.objects;
    uint32_t first = view->layout.first_member;
    switch (asyncio_sort_of(view, callback)) {
    case SORT_WAKEUP:
        return asyncio_member(view, callback, first);
    case SORT_BUILTIN:
        return asyncio_member(view, callback, objects->builtin_self);
    case SORT_METHOD:
        return asyncio_member(view, callback, objects->method_self);
    case SORT_PARTIAL: /* It has a function, and then a tuple of arguments. */
        if (clue_of_function(view, asyncio_member(view, callback, first)).role != ROLE_COMPLETES)
            return 0;
        return asyncio_member(view, asyncio_member(view, callback, first + WORD_SIZE), objects->tuple_items);
    default:
        return closure_variable(view, callback, ROLE_COMPLETES);
    }
}

static uint64_t first_getter(struct asyncio_view *view, uint64_t queue)
{
    uint64_t deque = asyncio_attribute(view, queue, "_getters"), size = view->live.layout->object_size;
    if (!asyncio_member(view, deque, size))
        return 0;
    uint64_t index = asyncio_member(view, deque, size + DEQUE_FIRST_INDEX);
    return asyncio_member(view, asyncio_member(view, deque, size + DEQUE_FIRST_BLOCK), (index + 1) * WORD_SIZE);
}

/* The future that a callback on `subject` completes. */
static uint64_t completed_through(struct asyncio_view *view, uint64_t subject, bool is_from_closure)
{
    switch (asyncio_sort_of(view, subject)) {
    case SORT_TASK_GROUP:
        return asyncio_attribute(view, subject, "_on_completed_fut");
    case SORT_AS_COMPLETED:
        return first_getter(view, asyncio_attribute(view, subject, "_done"));
    case SORT_OTHER:
        return is_from_closure ? first_getter(view, subject) : 0;
    default:
        return subject;
    }
}

static uint64_t owner_of_group(struct asyncio_view *view, uint64_t group)
{
    return asyncio_attribute(view, group, "_parent_task")
               ?: asyncio_attribute(view, asyncio_attribute(view, group, "cancel_scope"), "_host_task");
}

struct parent relatives_find_parent(struct asyncio_view *view, struct future task)
{
    struct parent inside_group = {0};
    struct future futures[MAX_LINKS] = {task};
    AUTO_FREE address_list callbacks = {0};
    for (size_t next = 0, count = 1; next < count; next++) {
        callbacks.count = 0;
        future_read_callbacks(view, futures[next], &callbacks);
        ARRAY_EACH(callback, &callbacks) {
            uint64_t subject = subject_of(view, *callback);
            struct future link =
                future_at(view, completed_through(view, subject, asyncio_sort_of(view, *callback) == SORT_FUNCTION));
            if (link.is_pending && link.is_task && future_waiter(view, link) == futures[next].address)
                return (struct parent){.task = link};
            if (link.is_pending && !link.is_task && count < MAX_LINKS)
                futures[count++] = link;
            if (!link.is_pending && !inside_group.group && asyncio_sort_of(view, subject) == SORT_TASK_GROUP)
                inside_group = (struct parent){future_at(view, owner_of_group(view, subject)), subject};
        }
    }
    return inside_group.task.is_pending && inside_group.task.is_task ? inside_group : (struct parent){0};
}

struct child_search {
    struct asyncio_view *view;
    address_list candidates;
    bool has_more;
};

/* `holder` is a future, or has some. */
static void add_candidates(struct child_search *search, uint64_t holder)
{
    struct asyncio_view *view = search->view;
    enum asyncio_sort sort = asyncio_sort_of(view, holder);
    size_t room = MAX_CANDIDATES - MIN(search->candidates.count, MAX_CANDIDATES);
    if (sort == SORT_TASK_GROUP || sort == SORT_AS_COMPLETED)
        holder = asyncio_attribute(view, holder, sort == SORT_TASK_GROUP ? "_tasks" : "_todo");
    else if (sort != SORT_LIST && sort != SORT_SET && holder && room)
        ARRAY_PUSH(&search->candidates, holder);
    search->has_more |= !asyncio_read_items(view, holder, room, &search->candidates);
}

/* The future of a gather() or a shield() leads to those that it stands for. */
static void look_behind(struct child_search *search, struct future future)
{
    struct asyncio_view *view = search->view;
    if (asyncio_member(view, future.address, view->live.layout->object_type) != view->future_type)
        add_candidates(search, asyncio_attribute(view, future.address, "_children"));
    AUTO_FREE address_list callbacks = {0};
    future_read_callbacks(view, future, &callbacks);
    /* A single callback is the one that leads to the parent. */
    for (size_t i = 0; i + 1 < callbacks.count; i++)
        add_candidates(search, closure_variable(view, callbacks.items[i], ROLE_CANCELS));
}

static void look_in_frame(struct child_search *search, const struct coroutine_frame *frame)
{
    struct clue clue = clue_of(search->view, frame->code);
    if (clue.role == ROLE_WAITS)
        add_candidates(search, coroutine_frame_variable(search->view, frame, clue.slot));
}

static void look_in_generators(struct child_search *search, const struct coroutine_frame *caller)
{
    AUTO_FREE coroutine_frame_list frames = {0};
    for (uint32_t slot = coroutine_frame_slot_count(search->view, caller); slot-- > 0; frames.count = 0) {
        uint64_t value = coroutine_frame_variable(search->view, caller, slot);
        if (asyncio_sort_of(search->view, value) == SORT_GENERATOR &&
            coroutine_read(search->view, value, &frames) == COROUTINE_SUSPENDED)
            look_in_frame(search, &frames.items[frames.count - 1]);
    }
}

struct children relatives_find_children(struct asyncio_view *view, struct future task, struct future waiter,
                                        const coroutine_frame_list *frames, bool counts_all)
{
    size_t noted = view->live_memory.journal.count;
    struct child_search search = {.view = view};
    ARRAY_PUSH(&search.candidates, waiter.address);
    for (size_t i = 0; i < MIN(frames->count, CLUE_FRAMES); i++) {
        look_in_frame(&search, &frames->items[i]);
        if (clue_of(view, frames->items[i].code).role == ROLE_YIELDED && i + 1 < frames->count)
            look_in_generators(&search, &frames->items[i + 1]);
    }

    struct children children = {0};
    CLEANUP(map_deinit) struct map seen = {0};
    bool has_ended_task = false;
    for (size_t i = 0; i < search.candidates.count && (counts_all || !children.count); i++) {
        struct future future = future_at(view, search.candidates.items[i]);
        has_ended_task |= future.is_task && !future.is_pending;
        if (future.is_pending && !future.is_task)
            look_behind(&search, future);
        if (!future.is_pending || !future.is_task || !map_add(&seen, future.address))
            continue;
        struct parent parent = relatives_find_parent(view, future);
        if (parent.task.address == task.address && !parent.group && !children.count++)
            children.first = future;
    }
    /* The wait is not over, so if those that were looked at are tasks that have ended, one of the others has not. */
    children.has_more = search.has_more && (children.count || has_ended_task);
    free(search.candidates.items);
    view->live_memory.journal.count = noted;
    return children;
}
