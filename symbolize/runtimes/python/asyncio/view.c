#include "symbolize/runtimes/python/asyncio/view.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    LIVE_BUDGET_BYTES = 32 << 20, /* For one task. */
    MAX_ATTRIBUTES = 256,
    MAX_THREADS = 1 << 16,
    MAX_SET_SLOTS = 1 << 14,
    MAX_MODULE_STATE_WORDS = 64,
    MAX_STRUCT_SIZE = 1 << 20,
    MIN_TASK_WORDS = 4, /* From its waiter on: a coroutine, a name and a context follow. */
    MAX_TASK_WORDS = 8,
};

/* From 3.14, _asyncio publishes this, and its module's state points to it. */
struct published_offsets {
    uint64_t task_size, task_name, task_awaited_by, task_is_task, task_awaited_by_is_set, task_coroutine, task_node;
    uint64_t interpreter_size, interpreter_ring;
    uint64_t thread_size, thread_loop, thread_task, thread_ring;
};

static uint64_t type_member(struct asyncio_view *view, uint64_t type, uint32_t offset)
{
    return type ? python_read_word(&view->settled, type + offset) : 0;
}

static uint64_t find_accelerator(struct asyncio_view *view, uint64_t runtime_address)
{
    return python_find_module(&view->accelerator_search, view->interpreter, &view->settled, runtime_address,
                              "_asyncio");
}

static bool adopt_published(struct asyncio_view *view, uint64_t runtime_address, uint64_t task_size)
{
    struct python_reader *reader = &view->settled;
    struct asyncio_layout *layout = &view->layout;
    uint64_t module = find_accelerator(view, runtime_address);
    uint64_t state = python_read_word(reader, module + reader->objects->module_state);
    for (uint64_t i = 0; state && i < MAX_MODULE_STATE_WORDS; i++) {
        struct published_offsets offsets;
        if (!python_read(reader, python_read_word(reader, state + i * WORD_SIZE), &offsets, sizeof offsets) ||
            offsets.task_size != task_size || offsets.task_coroutine != layout->task_waiter + WORD_SIZE ||
            offsets.task_node >= task_size ||
            (offsets.interpreter_ring | offsets.thread_ring | offsets.thread_task) >= MAX_STRUCT_SIZE)
            continue;
        layout->task_node = (uint32_t)offsets.task_node;
        layout->interpreter_ring = (uint32_t)offsets.interpreter_ring;
        layout->thread_ring = (uint32_t)offsets.thread_ring;
        layout->thread_task = (uint32_t)offsets.thread_task;
        return true;
    }
    return false;
}

/* Patch releases have added members to a future, so the offsets are worked out from what its type says. A task is a
 * future with more members, and from 3.13 the first of those is a word of flags. */
static bool find_layout(struct asyncio_view *view, uint64_t runtime_address, uint64_t task_type)
{
    const struct python_layout *python = view->settled.layout;
    uint64_t future_type = type_member(view, task_type, view->settled.objects->type_base);
    uint64_t future_size = type_member(view, future_type, python->type_basic_size);
    uint64_t task_size = type_member(view, task_type, python->type_basic_size);
    uint64_t dict_offset = type_member(view, future_type, view->settled.objects->type_dict_offset);
    uint64_t waiter = future_size + (python->minor >= 13 ? WORD_SIZE : 0);
    uint64_t state = python->minor >= 13 ? future_size - WORD_SIZE : dict_offset - 2ULL * WORD_SIZE;
    uint64_t task_words = (task_size - waiter) / WORD_SIZE;
    if (future_size > MAX_STRUCT_SIZE || state >= future_size || task_words < MIN_TASK_WORDS ||
        task_words > MAX_TASK_WORDS)
        return false;
    view->layout.future_state = (uint32_t)state;
    view->layout.task_waiter = (uint32_t)waiter;
    if (python->minor >= 14 && !adopt_published(view, runtime_address, task_size))
        return false;
    view->task_type = task_type;
    view->future_type = future_type;
    return true;
}

/* The module is in sys.modules while it is still being run. Its last lines put _asyncio's own objects in place. */
static void read_module(struct asyncio_view *view, uint64_t runtime_address)
{
    struct python_reader *reader = &view->settled;
    uint64_t module = view->module, task_type = python_read_attribute(reader, module, "_CTask");
    uint64_t weak_set =
        python_read_attribute(reader, module, reader->layout->minor >= 12 ? "_scheduled_tasks" : "_all_tasks");
    view->task_set = python_read_attribute(reader, weak_set, "data");
    view->current_tasks = python_read_attribute(reader, module, "_current_tasks");
    view->python_task_type = python_read_attribute(reader, module, "_PyTask");
    view->python_future_type = type_member(view, view->python_task_type, reader->objects->type_base);
    /* nest_asyncio replaces `_CTask`, but the tasks that were made before that are still of the type in C. */
    if (task_type && task_type == view->python_task_type)
        task_type = python_read_attribute(reader, find_accelerator(view, runtime_address), "Task");
    /* A dict that grew while it was read may have given nothing, or what is no module. All is then sought afresh. */
    if (!view->task_set || !view->current_tasks || !view->python_future_type)
        view->module = 0;
    else if (!view->task_type) /* The registry's positions in pages rest on the layout, so that must never change. */
        view->has_odd_layout = task_type && !find_layout(view, runtime_address, task_type);
}

static void forget(struct asyncio_view *view)
{
    MAP_FREE(&view->names, free);
    map_deinit(&view->sorts);
    map_deinit(&view->clues);
}

bool asyncio_view_begin(struct asyncio_view *view, const struct python_interpreter *interpreter,
                        uint64_t runtime_address, struct remote_cache *settled_memory)
{
    view->interpreter = interpreter;
    view->settled = python_reader_for(interpreter, settled_memory->tid);
    view->layout.first_member = interpreter->layout.object_type + WORD_SIZE;

    /* What is read only once would crowd the cache. */
    bool is_new = !view->module;
    if (is_new)
        view->module = python_find_module(&view->search, interpreter, &view->settled, runtime_address, "asyncio.tasks");
    if (!view->module)
        return false;
    bool is_stale = clock_now_ns() > view->forgotten_ns + NS_PER_S;
    if (is_stale || is_new || (!view->task_type && clock_now_ns() > view->forgotten_ns + 20 * NS_PER_MS)) {
        forget(view);
        view->forgotten_ns = clock_now_ns();
        if (!view->task_type || !view->has_read_twice)
            read_module(view, runtime_address);
        view->has_read_twice = !is_new && is_stale && view->task_type;
    }
    if (!view->module)
        return false;
    view->settled.cache = settled_memory;
    view->main_interpreter = python_main_interpreter(&view->settled, runtime_address);
    asyncio_view_refresh(view);
    return true;
}

void asyncio_view_refresh(struct asyncio_view *view)
{
    view->live = view->settled;
    view->live.cache = &view->live_memory;
    view->live.bytes_left = view->settled.bytes_left = LIVE_BUDGET_BYTES;
    remote_cache_begin_journal(&view->live_memory, view->settled.tid);
}

void asyncio_view_move_on(struct asyncio_view *view)
{
    view->live.bytes_left = view->settled.bytes_left = LIVE_BUDGET_BYTES;
    remote_cache_restart_journal(&view->live_memory);
}

void asyncio_view_deinit(struct asyncio_view *view)
{
    forget(view);
    remote_cache_deinit(&view->live_memory);
    python_module_search_deinit(&view->search);
    python_module_search_deinit(&view->accelerator_search);
}

static enum asyncio_sort sort_of_name(const char *name)
{
    static const struct {
        const char *name;
        enum asyncio_sort sort;
    } sorts[] = {
        {"NoneType", SORT_NONE},
        {"coroutine", SORT_COROUTINE},
        {"async_generator", SORT_COROUTINE},
        {"generator", SORT_GENERATOR},
        {"coroutine_wrapper", SORT_WRAPPER},
        {"async_generator_asend", SORT_WRAPPER},
        {"async_generator_athrow", SORT_WRAPPER},
        {"anext_awaitable", SORT_WRAPPER},
        {"TaskWakeupMethWrapper", SORT_WAKEUP},
        {"builtin_function_or_method", SORT_BUILTIN},
        {"method", SORT_METHOD},
        {"function", SORT_FUNCTION},
        {"functools.partial", SORT_PARTIAL},
        {"cell", SORT_CELL},
        {"list", SORT_LIST},
        {"set", SORT_SET},
        {"TaskGroup", SORT_TASK_GROUP},
        {"_AsCompletedIterator", SORT_AS_COMPLETED},
    };
    for (size_t i = 0; i < COUNT_OF(sorts); i++)
        if (strcmp(name, sorts[i].name) == 0)
            return sorts[i].sort;
    return SORT_OTHER;
}

static enum asyncio_sort sort_of_type(struct asyncio_view *view, uint64_t type)
{
    enum asyncio_sort sort = SORT_OTHER;
    for (int i = 0; i < PYTHON_MAX_BASES && type && sort == SORT_OTHER; i++) {
        char name[PYTHON_TYPE_NAME_SIZE];
        if (!python_read_c_string(&view->settled, type_member(view, type, view->settled.layout->type_name), name,
                                  sizeof name))
            return SORT_UNREADABLE;
        sort = type == view->task_type            ? SORT_TASK
               : type == view->future_type        ? SORT_FUTURE
               : type == view->python_task_type   ? SORT_PYTHON_TASK
               : type == view->python_future_type ? SORT_PYTHON_FUTURE
                                                  : sort_of_name(name);
        type = type_member(view, type, view->settled.objects->type_base);
    }
    return sort;
}

enum asyncio_sort asyncio_sort_of(struct asyncio_view *view, uint64_t object)
{
    uint64_t type = asyncio_member(view, object, view->live.layout->object_type);
    if (!type)
        return SORT_UNREADABLE;
    enum asyncio_sort sort = (enum asyncio_sort)map_get(&view->sorts, type);
    if (!sort && (sort = sort_of_type(view, type)))
        map_put(&view->sorts, type, sort);
    return sort;
}

static const char *name_of(struct asyncio_view *view, uint64_t key)
{
    char *name = map_get_pointer(&view->names, key);
    if (!name && (name = python_read_name(&view->settled, key)))
        map_put_pointer(&view->names, key, name);
    return name ?: "";
}

uint64_t asyncio_attribute(struct asyncio_view *view, uint64_t object, const char *name)
{
    AUTO_FREE python_dict_item_list items = {0};
    if (object)
        python_read_attributes(&view->live, object, MAX_ATTRIBUTES, &items);
    ARRAY_EACH(item, &items) {
        if (strcmp(name_of(view, item->key), name) != 0)
            continue;
        bool is_none = asyncio_sort_of(view, item->value) == SORT_NONE;
        return is_none ? 0 : item->value;
    }
    return 0;
}

/* A slot is a key and its hash. That of a removed key is -1. */
static bool read_set(struct asyncio_view *view, uint64_t set, size_t limit, address_list *items)
{
    const struct python_object_layout *objects = view->live.objects;
    uint64_t table = asyncio_member(view, set, objects->set_table), mask = asyncio_member(view, set, objects->set_mask);
    for (uint64_t i = 0; i <= mask; i++) {
        uint64_t slot[2];
        if (i == MAX_SET_SLOTS || !python_read(&view->live, table + i * sizeof slot, slot, sizeof slot))
            return false;
        if (!slot[0] || slot[1] == UINT64_MAX)
            continue;
        if (!limit--)
            return false;
        ARRAY_PUSH(items, slot[0]);
    }
    return true;
}

bool asyncio_read_items(struct asyncio_view *view, uint64_t container, size_t limit, address_list *items)
{
    enum asyncio_sort sort = asyncio_sort_of(view, container);
    if (sort != SORT_LIST)
        return sort != SORT_SET || read_set(view, container, limit, items);
    uint64_t count = asyncio_member(view, container, view->live.layout->object_size);
    uint64_t array = asyncio_member(view, container, view->live.objects->list_items);
    for (uint64_t i = count - MIN(count, limit); i < count; i++)
        ARRAY_PUSH(items, asyncio_member(view, array, i * WORD_SIZE));
    return count <= limit;
}

void asyncio_list_threads(struct asyncio_view *view, address_list *threads)
{
    const struct python_layout *layout = view->settled.layout;
    uint64_t thread = python_read_word(&view->settled, view->main_interpreter + layout->interpreter_threads);
    for (int i = 0; i < MAX_THREADS && thread; i++) {
        ARRAY_PUSH(threads, thread);
        thread = python_read_word(&view->settled, thread + layout->thread_next);
    }
}
