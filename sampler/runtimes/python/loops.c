/* Finds the threads of a Python process that run an event loop. */
#include "base/memory.h"
#include "bpf/arch/constants.h"
#include "sampler/runtimes/python/python.h"
#include "sampler/target/proc.h"
#include "symbolize/runtimes/python/loops/loop.h"
#include "symbolize/runtimes/python/modules.h"

enum {
    MAX_STEPS = 16384, /* Through the lists of interpreters and thread states, which may be changing. */
    MAX_LOOPS = 256,
};

/* gevent imports the module of its loop only to make a hub. */
static const char *const hub_modules[] = {"gevent.libev.corecext", "gevent.libev.corecffi", "gevent.libuv.loop"};

struct python_loops {
    struct runtime_instance instance;
    struct map by_key; /* To a struct python_loop. */
    pid_t inner_pid;
    bool has_too_many;
    bool has_made_hub;
    struct python_module_search hub_searches[COUNT_OF(hub_modules)];
    struct remote_cache cache; /* For searches, which read much that a poll has no use for. */
};

static void *open_loops(const struct runtime_instance *instance, pid_t pid)
{
    struct proc_status status;
    struct python_loops *loops = must_zalloc(sizeof *loops);
    loops->instance = *instance;
    loops->inner_pid = proc_read_status(pid, &status) ? status.inner_id : pid;
    return loops;
}

static void close_loops(void *self)
{
    struct python_loops *loops = self;
    MAP_FREE(&loops->by_key, free);
    for (size_t i = 0; i < COUNT_OF(hub_modules); i++)
        python_module_search_deinit(&loops->hub_searches[i]);
    remote_cache_deinit(&loops->cache);
    free(loops);
}

static void look_for_gevent(struct python_loops *loops, struct python_reader *reader)
{
    for (size_t i = 0; i < COUNT_OF(hub_modules) && !loops->has_made_hub; i++)
        loops->has_made_hub = python_find_module(&loops->hub_searches[i], python_interpreter_of(&loops->instance),
                                                 reader, python_runtime_address(&loops->instance), hub_modules[i]);
}

/* Moves the thread's loop to `found`, if it has one or has had one. */
static void review_thread(struct python_loops *loops, struct python_reader *reader, uint64_t thread, bool is_first,
                          struct map *found)
{
    uint64_t key = thread | LOOP_KEY_BIT;
    if (map_get(found, key))
        return;
    struct python_loop *known = map_get_pointer(&loops->by_key, key),
                       fresh = {.thread = thread, .inner_pid = loops->inner_pid};
    enum hub_chance chance = !loops->has_made_hub ? HUB_IMPOSSIBLE : is_first ? HUB_LIKELY : HUB_POSSIBLE;
    python_loop_review(reader, python_interpreter_of(&loops->instance), chance, known ?: &fresh);
    if (!known && fresh.is_running && found->count + loops->by_key.count >= MAX_LOOPS) {
        loops->has_too_many = true;
    } else if (!known && fresh.is_running) {
        known = MUST_COPY(fresh);
    }
    if (known)
        map_put_pointer(found, key, known);
    map_remove(&loops->by_key, key);
}

/* A thread that ends during a search can cut it short, and those beyond it must not be taken for gone. */
static void keep_those_still_listed(struct python_loops *loops, struct python_reader *reader, struct map *found)
{
    const struct python_layout *layout = reader->layout;
    MAP_EACH(entry, &loops->by_key) {
        uint64_t thread = ((const struct python_loop *)entry->pointer)->thread;
        uint64_t previous = python_read_word(reader, thread + layout->thread_previous);
        uint64_t interpreter = python_read_word(reader, thread + layout->thread_interpreter);
        uint64_t link = previous ? previous + layout->thread_next : interpreter + layout->interpreter_threads;
        if (python_read_word(reader, link) == thread)
            map_put_pointer(found, entry->key, entry->pointer);
        else
            free(entry->pointer);
    }
    map_deinit(&loops->by_key);
}

static const char *find_loops(void *self, pid_t tid, loop_key_list *keys)
{
    struct python_loops *loops = self;
    remote_cache_begin(&loops->cache, tid);
    struct python_reader reader = python_cached_reader(&loops->instance, &loops->cache);
    const struct python_layout *layout = reader.layout;
    look_for_gevent(loops, &reader);
    uint64_t interpreter =
        python_read_word(&reader, python_runtime_address(&loops->instance) + layout->runtime_interpreters);
    struct map found = {0};
    for (size_t steps = 0; interpreter && steps < MAX_STEPS; steps++) {
        uint64_t thread = python_read_word(&reader, interpreter + layout->interpreter_threads);
        uint64_t next_interpreter = python_read_word(&reader, interpreter + layout->interpreter_next);
        /* Both lists have the oldest last. */
        for (uint64_t next; thread && steps < MAX_STEPS; thread = next, steps++) {
            next = python_read_word(&reader, thread + layout->thread_next);
            review_thread(loops, &reader, thread, !next && !next_interpreter, &found);
        }
        interpreter = next_interpreter;
    }
    keep_those_still_listed(loops, &reader, &found);
    loops->by_key = found;
    MAP_EACH(entry, &found) {
        ARRAY_PUSH(keys, entry->key);
    }
    return loops->has_too_many ? "A process has over 256 threads with event loops. The rest are not watched." : NULL;
}

static struct loop_reading read_loop(void *self, struct remote_cache *memory, uint64_t key)
{
    struct python_loops *loops = self;
    struct python_loop *loop = map_get_pointer(&loops->by_key, key);
    if (!loop)
        return (struct loop_reading){0};
    struct python_reader reader = python_cached_reader(&loops->instance, memory);
    python_loop_read(&reader, python_interpreter_of(&loops->instance), loop);
    uint64_t thread_id = python_read_word(&reader, loop->thread + reader.layout->thread_id);
    return (struct loop_reading){loop->is_running, loop->is_in_callback, thread_id, loop->generation};
}

const struct event_loops python_event_loops = {open_loops, close_loops, find_loops, read_loop};
