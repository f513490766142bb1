#include "sampler/runtimes/python/greenlets/gevent.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/locals.h"

enum {
    MAX_SLOTS = 32,
    MAX_TRIED = 64,     /* Of the items of an argument. The last are taken, as those were spawned last. */
    MAX_COUNTED = 1024, /* Each takes two dozen reads, out of the budget for the whole greenlet. */
};

void gevent_update(struct gevent *gevent, const struct task_reading *reading)
{
    if (clock_now_ns() > gevent->types_ns + NS_PER_S) {
        map_deinit(&gevent->types);
        gevent->types_ns = clock_now_ns();
    }
    if (gevent->hub_code)
        return;
    const struct python_interpreter *interpreter = python_interpreter_of(reading->instance);
    struct python_reader reader = python_reader_for(interpreter, reading->tid);
    uint64_t module = python_find_module(&gevent->module_search, interpreter, &reader,
                                         python_runtime_address(reading->instance), "gevent.hub");
    uint64_t hub = module ? python_read_attribute(&reader, module, "Hub") : 0;
    uint64_t run =
        hub ? python_dict_value(&reader, python_read_word(&reader, hub + reader.objects->type_dict), "run") : 0;
    gevent->hub_code = run ? python_read_word(&reader, run + reader.objects->function_code) : 0;
}

bool gevent_is_hub(const struct gevent *gevent, const struct greenlet *greenlet)
{
    return gevent->hub_code && gevent_sort_of(&gevent->objects, greenlet->object) == GEVENT_HUB;
}

/* Returns how many there are. Some may be stale, and so any address. */
static size_t read_arguments(const struct gevent *gevent, const struct greenlet *greenlet, uint64_t slots[MAX_SLOTS])
{
    if (!gevent->hub_code || !greenlet->top_frame)
        return 0;
    return python_read_value_stack(gevent->objects.live, greenlet->top_frame, slots, MAX_SLOTS);
}

static address_list objects_in(const struct gevent *gevent, uint64_t argument, size_t limit)
{
    return gevent_items_of(&gevent->objects, gevent_unbind(&gevent->objects, argument), limit, true);
}

/* One that has yet to start has no stack that could stand for its parent's time. */
static bool is_child(const struct gevent *gevent, uint64_t object, const struct greenlet *parent)
{
    return gevent_first_joiner(&gevent->objects, object) == parent->object &&
           greenlet_of(gevent->objects.library, gevent->objects.live, object).state != GREENLET_ABSENT;
}

/* The argument that is, or holds, a child; or 0. */
static uint64_t find_children(const struct gevent *gevent, const struct greenlet *parent)
{
    uint64_t slots[MAX_SLOTS];
    for (size_t i = 0, count = read_arguments(gevent, parent, slots); i < count; i++) {
        AUTO_FREE address_list items = objects_in(gevent, slots[i], MAX_TRIED);
        while (items.count)
            if (is_child(gevent, items.items[--items.count], parent))
                return slots[i];
    }
    return 0;
}

bool gevent_is_joining(const struct gevent *gevent, const struct greenlet *greenlet)
{
    size_t noted_count = gevent->objects.live->cache->journal.count;
    bool is_joining = find_children(gevent, greenlet) != 0;
    gevent->objects.live->cache->journal.count = noted_count;
    return is_joining;
}

struct greenlet gevent_find_parent(const struct gevent *gevent, const struct greenlet *child)
{
    uint64_t joiner = gevent->hub_code ? gevent_first_joiner(&gevent->objects, child->object) : 0;
    struct greenlet parent = {.state = GREENLET_ABSENT};
    if (joiner)
        parent = greenlet_of(gevent->objects.library, gevent->objects.live, joiner);
    /* A parent that does not know itself for one has samples of its own, which its children must not repeat. */
    return gevent_is_joining(gevent, &parent) ? parent : (struct greenlet){.state = GREENLET_ABSENT};
}

static char *describe_children(const struct gevent *gevent, const struct greenlet *parent, uint64_t argument)
{
    AUTO_FREE address_list items = objects_in(gevent, argument, MAX_COUNTED);
    bool is_cut = items.count == MAX_COUNTED;
    ARRAY_KEEP(item, &items, is_child(gevent, *item, parent));
    if (!items.count)
        return NULL;
    struct greenlet first = greenlet_of(gevent->objects.library, gevent->objects.live, items.items[0]);
    char *text = greenlet_name(gevent->objects.live, &first);
    if (text && items.count > 1)
        must_append(&text, " and %s%zu more", is_cut ? "at least " : "", items.count - 1);
    return text;
}

static char *describe_object(const struct gevent *gevent, uint64_t object)
{
    struct python_type type;
    if (gevent_sort_of(&gevent->objects, object) == GEVENT_SPAWNED) {
        struct greenlet greenlet = greenlet_of(gevent->objects.library, gevent->objects.live, object);
        return greenlet.state == GREENLET_ABSENT ? must_strdup("a greenlet that is not running")
                                                 : greenlet_name(gevent->objects.live, &greenlet);
    }
    if (!python_read_type(gevent->objects.live, object, &type))
        return NULL;
    const char *dot = strrchr(type.name, '.'), *name = dot ? dot + 1 : type.name;
    if (strcmp(name, "io") == 0)
        return must_strdup("I/O");
    return must_format("%s %s", *name && strchr("AEIOUaeiou", *name) ? "an" : "a", name);
}

static bool will_wake(struct gevent *gevent, uint64_t object, const struct greenlet *greenlet)
{
    if (map_add(&gevent->listed, object)) {
        AUTO_FREE address_list waiters = {0};
        gevent_list_waiters(&gevent->objects, object, &waiters);
        ARRAY_EACH(waiter, &waiters) {
            map_put(&gevent->awaited_by_waiter, *waiter, object);
        }
    }
    return object && map_get(&gevent->awaited_by_waiter, greenlet->object) == object;
}

static char *describe_wait(struct gevent *gevent, const struct greenlet *greenlet)
{
    uint64_t slots[MAX_SLOTS], children = find_children(gevent, greenlet);
    if (children)
        return describe_children(gevent, greenlet, children);
    for (size_t i = 0, count = read_arguments(gevent, greenlet, slots); i < count; i++) {
        AUTO_FREE address_list items = objects_in(gevent, slots[i], MAX_TRIED);
        ARRAY_EACH(item, &items) {
            if (will_wake(gevent, *item, greenlet))
                return describe_object(gevent, *item);
        }
    }
    return NULL;
}

char *gevent_describe_wait(struct gevent *gevent, const struct greenlet *greenlet)
{
    size_t noted_count = gevent->objects.live->cache->journal.count;
    char *text = describe_wait(gevent, greenlet);
    gevent->objects.live->cache->journal.count = noted_count;
    return text;
}

void gevent_deinit(struct gevent *gevent)
{
    python_module_search_deinit(&gevent->module_search);
    map_deinit(&gevent->types);
    map_deinit(&gevent->listed);
    map_deinit(&gevent->awaited_by_waiter);
}
