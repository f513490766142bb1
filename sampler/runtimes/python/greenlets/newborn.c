#include "sampler/runtimes/python/greenlets/newborn.h"

#include "base/memory.h"
#include "symbolize/remote_memory.h"

enum {
    GENERATION_COUNT = 3,
    GENERATION_SIZE = 24,
    LINK_FLAGS = 3,
    MAX_STEPS = 2048, /* In each generation. The youngest is collected when it has about that many at most. */
};

/* A PyGC_Head, and the object after it as far as a greenlet goes. */
struct tracked {
    uint64_t next, previous;
    uint64_t reference_count, type, weak_references, dict, body;
};

struct search {
    const struct greenlet_layout *layout;
    struct python_reader settled;
    struct map is_greenlet_type; /* 1 if not, and 2 if so. */
    greenlet_visitor *visit;
    void *context;
};

static bool inherits_from_greenlet(struct search *search, uint64_t type)
{
    for (int i = 0; i < PYTHON_MAX_BASES && type && type != search->layout->type; i++)
        type = python_read_word(&search->settled, type + search->settled.objects->type_base);
    return type == search->layout->type;
}

static bool is_greenlet(struct search *search, uint64_t type)
{
    return MAP_GET_OR_PUT(&search->is_greenlet_type, type, 1 + inherits_from_greenlet(search, type)) == 2;
}

/* The list changes meanwhile. An object that has been freed has lost its links, and the walk then starts again. */
static void walk_back(struct search *search, uint64_t head, size_t *steps_left)
{
    uint64_t address = head;
    for (int step = 0; step < MAX_STEPS && *steps_left; step++) {
        --*steps_left;
        struct tracked object = {0};
        remote_read_some(search->settled.tid, address, &object, sizeof object);
        if (address != head && object.next && is_greenlet(search, object.type))
            search->visit(search->context, object.body);
        uint64_t previous = object.previous & ~(uint64_t)LINK_FLAGS;
        if (previous == head)
            break;
        address = object.next && previous ? previous : head;
    }
}

void greenlet_visit_newborn(const struct greenlet_layout *layout, const struct task_reading *reading,
                            greenlet_visitor *visit, void *context, size_t *steps_left)
{
    struct search search = {layout, greenlet_cached_reader(reading), {0}, visit, context};
    const struct python_layout *python = search.settled.layout;
    if (!python->collector_generations)
        return;
    uint64_t runtime = python_runtime_address(reading->instance);
    uint64_t interpreter =
        python_read_word(&search.settled, runtime + python->runtime_interpreters + python->runtime_main_after);
    uint64_t collector =
        python->runtime_collector ? runtime + python->runtime_collector : interpreter + python->interpreter_collector;
    for (uint64_t i = 0; i < GENERATION_COUNT; i++)
        walk_back(&search, collector + python->collector_generations + i * GENERATION_SIZE, steps_left);
    map_deinit(&search.is_greenlet_type);
}
