#include "sampler/runtimes/python/greenlets/gevent_objects.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    MIN_ADDRESS = 1 << 16,
    MAX_TYPES = 4096,
    MAX_MEMBERS = 48,
    MAX_WAITER_MEMBERS = 4,
    MAX_OTHER_LINKS = 16, /* In a row: callbacks that wake no greenlet, or the items of a queue. */
    MAX_WAITERS = 1 << 17,

    /* A Greenlet's members begin with Cython's table of methods and the result, which can be a list. */
    MEMBERS_BEFORE_LINKS = 2,

    /* A deque's size is followed by its first block, its last block and its first index. A block has a link on each
     * side of its items. */
    DEQUE_BLOCK_AFTER_SIZE = WORD_SIZE,
    DEQUE_INDEX_AFTER_SIZE = 3 * WORD_SIZE,
    DEQUE_BLOCK_LENGTH = 64,
};

/* It is packed into a map's value. */
union type_facts {
    struct {
        uint16_t sort;
        uint16_t links; /* For GEVENT_SPAWNED, once it is known: the offset of its list of links. */
        uint32_t size;
    };
    uint64_t packed;
};

static enum gevent_sort sort_by_name(const char *name)
{
    static const struct {
        const char *name;
        enum gevent_sort sort;
    } known[] = {
        {"gevent._gevent_c_hub_primitives.WaitOperationsGreenlet", GEVENT_HUB},
        {"WaitOperationsGreenlet", GEVENT_HUB}, /* With PURE_PYTHON=1. */
        {"gevent._gevent_cgreenlet.Greenlet", GEVENT_SPAWNED},
        {"gevent._gevent_c_greenlet_primitives.TrackedRawGreenlet", GEVENT_BARE_GREENLET},
        {"greenlet.greenlet", GEVENT_BARE_GREENLET},
        {"gevent._gevent_c_waiter.Waiter", GEVENT_WAITER},
        {"gevent._gevent_c_waiter.MultipleWaiter", GEVENT_WAITER},
        {"gevent._gevent_cqueue.ItemWaiter", GEVENT_WAITER},
        {"builtin_function_or_method", GEVENT_BUILTIN},
        {"method", GEVENT_METHOD},
        {"list", GEVENT_LIST},
        {"tuple", GEVENT_TUPLE},
        {"collections.deque", GEVENT_DEQUE},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].sort;
    return text_starts_with(name, "gevent.") ? GEVENT_COMPILED : GEVENT_OTHER;
}

static uint64_t type_of(const struct gevent_objects *objects, uint64_t object)
{
    bool may_be_object = object >= MIN_ADDRESS && object % WORD_SIZE == 0;
    return may_be_object ? python_read_word(objects->live, object + objects->live->layout->object_type) : 0;
}

static union type_facts facts_of(const struct gevent_objects *objects, uint64_t object)
{
    struct python_reader *reader = objects->settled;
    uint64_t type = type_of(objects, object);
    union type_facts facts = {.packed = map_get(objects->types, type)};
    if (facts.packed)
        return facts;
    facts.sort = GEVENT_OTHER;
    uint64_t base = type;
    for (int i = 0; i < PYTHON_MAX_BASES && base >= MIN_ADDRESS && facts.sort == GEVENT_OTHER; i++) {
        char name[PYTHON_TYPE_NAME_SIZE];
        if (!python_read_c_string(reader, python_read_word(reader, base + reader->layout->type_name), name,
                                  sizeof name))
            break;
        facts.sort = sort_by_name(name);
        facts.size = python_read_u32(reader, base + reader->layout->type_basic_size);
        base = python_read_word(reader, base + reader->objects->type_base);
    }
    if (objects->types->count < MAX_TYPES)
        map_put(objects->types, type, facts.packed);
    return facts;
}

enum gevent_sort gevent_sort_of(const struct gevent_objects *objects, uint64_t object)
{
    return facts_of(objects, object).sort;
}

uint64_t gevent_unbind(const struct gevent_objects *objects, uint64_t object)
{
    const struct python_object_layout *layout = objects->live->objects;
    enum gevent_sort sort = gevent_sort_of(objects, object);
    if (sort != GEVENT_BUILTIN && sort != GEVENT_METHOD)
        return object;
    return python_read_word(objects->live,
                            object + (sort == GEVENT_BUILTIN ? layout->builtin_self : layout->method_self));
}

static bool is_task(enum gevent_sort sort)
{
    return sort == GEVENT_SPAWNED || sort == GEVENT_BARE_GREENLET;
}

static uint64_t first_member(const struct gevent_objects *objects)
{
    return objects->live->layout->object_type + WORD_SIZE;
}

/* The greenlet that a link will switch to, or 0. A Waiter has its hub and then, while one waits, that greenlet. */
static uint64_t follow_link(const struct gevent_objects *objects, uint64_t link)
{
    uint64_t target = gevent_unbind(objects, link);
    enum gevent_sort sort = gevent_sort_of(objects, target);
    if (sort != GEVENT_WAITER)
        return target != link && is_task(sort) ? target : 0;
    uint64_t member = target + first_member(objects);
    for (int i = 0; i < MAX_WAITER_MEMBERS; i++, member += WORD_SIZE) {
        if (gevent_sort_of(objects, python_read_word(objects->live, member)) != GEVENT_HUB)
            continue;
        uint64_t greenlet = python_read_word(objects->live, member + WORD_SIZE);
        return is_task(gevent_sort_of(objects, greenlet)) ? greenlet : 0;
    }
    return 0;
}

static void read_deque(struct python_reader *reader, uint64_t size_address, size_t count, address_list *items)
{
    uint64_t block = python_read_word(reader, size_address + DEQUE_BLOCK_AFTER_SIZE);
    uint64_t index = python_read_word(reader, size_address + DEQUE_INDEX_AFTER_SIZE) % DEQUE_BLOCK_LENGTH;
    while (block && items->count < count) {
        ARRAY_PUSH(items, python_read_word(reader, block + (1 + index++) * WORD_SIZE));
        if (index == DEQUE_BLOCK_LENGTH)
            block = python_read_word(reader, block + (1 + TAKE_VALUE(index, 0)) * WORD_SIZE);
    }
}

address_list gevent_items_of(const struct gevent_objects *objects, uint64_t object, size_t limit, bool wants_last)
{
    struct python_reader *reader = objects->live;
    address_list items = {0};
    enum gevent_sort sort = gevent_sort_of(objects, object);
    if (sort != GEVENT_LIST && sort != GEVENT_TUPLE && sort != GEVENT_DEQUE) {
        ARRAY_PUSH(&items, object);
        return items;
    }
    size_t size = python_read_word(reader, object + reader->layout->object_size), count = MIN(size, limit);
    if (sort == GEVENT_DEQUE) {
        read_deque(reader, object + reader->layout->object_size, count, &items);
        return items;
    }
    uint64_t start = sort == GEVENT_LIST ? python_read_word(reader, object + reader->objects->list_items)
                                         : object + reader->objects->tuple_items;
    ARRAY_RESERVE(&items, count + 1);
    if (python_read(reader, start + (wants_last ? size - count : 0) * WORD_SIZE, items.items, count * WORD_SIZE))
        items.count = count;
    return items;
}

/* Its links are the first list among its members. */
static uint64_t links_of(const struct gevent_objects *objects, uint64_t spawned)
{
    union type_facts facts = facts_of(objects, spawned);
    const uint32_t start = objects->library->layout.object_size + MEMBERS_BEFORE_LINKS * WORD_SIZE;
    const uint32_t end = facts.sort == GEVENT_SPAWNED ? MIN(facts.size, MAX_MEMBERS * WORD_SIZE) : 0;
    for (uint32_t offset = start; offset < end && !facts.links; offset += WORD_SIZE) {
        if (gevent_sort_of(objects, python_read_word(objects->live, spawned + offset)) == GEVENT_LIST) {
            facts.links = (uint16_t)offset;
            map_put(objects->types, type_of(objects, spawned), facts.packed);
        }
    }
    return facts.links ? python_read_word(objects->live, spawned + facts.links) : 0;
}

uint64_t gevent_first_joiner(const struct gevent_objects *objects, uint64_t spawned)
{
    AUTO_FREE address_list links = gevent_items_of(objects, links_of(objects, spawned), MAX_OTHER_LINKS, false);
    ARRAY_EACH(link, &links) {
        uint64_t joiner = follow_link(objects, *link);
        if (joiner)
            return joiner;
    }
    return 0;
}

void gevent_list_waiters(const struct gevent_objects *objects, uint64_t object, address_list *waiters)
{
    union type_facts facts = facts_of(objects, object);
    bool can_wake = facts.sort == GEVENT_COMPILED || facts.sort == GEVENT_SPAWNED;
    const uint32_t end = can_wake ? MIN(facts.size, MAX_MEMBERS * WORD_SIZE) : 0;
    for (uint64_t offset = first_member(objects); offset < end; offset += WORD_SIZE) {
        AUTO_FREE address_list links =
            gevent_items_of(objects, python_read_word(objects->live, object + offset), MAX_WAITERS, false);
        for (size_t i = 0, misses = 0; i < links.count && misses < MAX_OTHER_LINKS; i++) {
            uint64_t waiter = follow_link(objects, links.items[i]);
            misses = waiter ? 0 : misses + 1;
            if (waiter)
                ARRAY_PUSH(waiters, waiter);
        }
    }
}
