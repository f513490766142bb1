#include "symbolize/runtimes/python/locks/shapes.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"

enum {
    SEARCH_BUDGET_BYTES = 1 << 30, /* About two million small reads. */
    MAX_CACHED_BLOCKS = 4096,
    MAX_SLOTS = 256,

    /* Values of a member's `type`. */
    MEMBER_OBJECT = 6,
    MEMBER_OBJECT_OR_ERROR = 16,
};

/* A PyMemberDef, which is part of the stable ABI. */
struct member_definition {
    uint64_t name;
    int32_t type;
    uint64_t offset;
    int32_t flags;
    uint64_t documentation;
};

static const struct python_wrapper wrappers[] = {
    {"threading", "Condition", "_lock", WAIT_CONDITION},
    {"threading", "Semaphore", NULL, WAIT_SEMAPHORE},
    {"threading", "Event", "_cond", WAIT_NONE},
    {"threading", "Barrier", "_cond", WAIT_NONE},
    {"queue", "Queue", "mutex", WAIT_NONE},
};

void python_heap_init(struct python_heap *heap, struct python_place place)
{
    *heap = (struct python_heap){.reader = python_reader_for(place.interpreter, place.tid), .cache.tid = place.tid};
    struct python_reader *reader = &heap->reader;
    reader->cache = &heap->cache;
    reader->bytes_left = SEARCH_BUDGET_BYTES;
    heap->interpreter = python_main_interpreter(reader, place.runtime_address);
    heap->modules = python_read_word(reader, heap->interpreter + place.interpreter->interpreter_modules);
}

void python_heap_deinit(struct python_heap *heap)
{
    MAP_EACH(entry, &heap->shapes) {
        free(((struct python_shape *)entry->pointer)->slots.items);
        free(entry->pointer);
    }
    map_deinit(&heap->shapes);
    remote_cache_deinit(&heap->cache);
}

static void add_slots(struct python_reader *reader, uint64_t type, struct python_shape *shape)
{
    uint64_t members = python_read_word(reader, type + reader->objects->type_members);
    struct member_definition member;
    for (size_t i = 0; members && i < MAX_SLOTS && shape->slots.count < MAX_SLOTS &&
                       python_read(reader, members + i * sizeof member, &member, sizeof member) && member.name;
         i++) {
        if (member.type == MEMBER_OBJECT || member.type == MEMBER_OBJECT_OR_ERROR)
            ARRAY_PUSH(&shape->slots, (struct python_slot){member.offset, member.name});
    }
}

static bool is_from_module(struct python_reader *reader, uint64_t type, const char *module)
{
    uint64_t dict = python_read_word(reader, type + reader->objects->type_dict);
    return python_text_is(reader, python_dict_value(reader, dict, "__module__"), module);
}

static enum python_form form_of_builtin(const char *name)
{
    static const struct {
        const char *name;
        enum python_form form;
    } builtins[] = {{"module", FORM_MODULE},
                    {"function", FORM_FUNCTION},
                    {"method", FORM_METHOD},
                    {"set", FORM_SET},
                    {"frozenset", FORM_SET}};
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (strcmp(name, builtins[i].name) == 0)
            return builtins[i].form;
    return FORM_OPAQUE;
}

/* Takes in what the shape inherits from that type. */
static bool add_base(struct python_reader *reader, uint64_t type, struct python_shape *shape)
{
    char name[PYTHON_TYPE_NAME_SIZE];
    if (!python_read_c_string(reader, python_read_word(reader, type + reader->layout->type_name), name, sizeof name))
        return false;
    if (type == shape->type)
        snprintf(shape->name, sizeof shape->name, "%s", strrchr(name, '.') ? strrchr(name, '.') + 1 : name);
    if (!(python_read_word(reader, type + reader->objects->type_flags) & PYTHON_FLAG_HEAP_TYPE)) {
        shape->form = shape->form ?: form_of_builtin(name);
        return true;
    }
    add_slots(reader, type, shape);
    shape->is_thread |= strcmp(name, "Thread") == 0 && is_from_module(reader, type, "threading");
    for (const struct python_wrapper *wrapper = wrappers; wrapper < wrappers + COUNT_OF(wrappers); wrapper++)
        if (strcmp(name, wrapper->name) == 0 && is_from_module(reader, type, wrapper->module))
            shape->wrapper = wrapper;
    return true;
}

static void read_bases(struct python_reader *reader, struct python_shape *shape)
{
    uint64_t order = python_read_word(reader, shape->type + reader->objects->type_mro);
    uint64_t count = order ? python_read_word(reader, order + reader->layout->object_size) : 0;
    for (uint64_t i = 0; i < count && i < PYTHON_MAX_BASES; i++)
        shape->bases[i] = python_read_word(reader, order + reader->objects->tuple_items + i * sizeof(uint64_t));
}

static void read_shape(struct python_reader *reader, struct python_shape *shape)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t type = shape->type, flags = python_read_word(reader, type + objects->type_flags);
    shape->lock = python_lock_type_of(reader, type);
    shape->form = shape->lock.is_lock                  ? FORM_LOCK
                  : flags & PYTHON_FLAG_TYPE_SUBCLASS  ? FORM_CLASS
                  : flags & PYTHON_FLAG_DICT_SUBCLASS  ? FORM_DICT
                  : flags & PYTHON_FLAG_LIST_SUBCLASS  ? FORM_LIST
                  : flags & PYTHON_FLAG_TUPLE_SUBCLASS ? FORM_TUPLE
                                                       : FORM_OPAQUE;
    for (int i = 0; i < PYTHON_MAX_BASES && type && add_base(reader, type, shape); i++)
        type = python_read_word(reader, type + objects->type_base);
    read_bases(reader, shape);
    shape->has_attributes = flags & objects->flag_managed_dict ||
                            (int64_t)python_read_word(reader, shape->type + objects->type_dict_offset) > 0;
    shape->is_class_of_program = flags & PYTHON_FLAG_HEAP_TYPE && !shape->wrapper && shape->form != FORM_MODULE;
    if (!*shape->name)
        shape->form = FORM_OPAQUE;
    else if (shape->form == FORM_OPAQUE && (shape->has_attributes || shape->slots.count))
        shape->form = FORM_PLAIN;
}

bool python_shape_derives_from(const struct python_shape *shape, uint64_t type)
{
    for (size_t i = 0; i < PYTHON_MAX_BASES && shape->bases[i]; i++)
        if (shape->bases[i] == type)
            return true;
    return false;
}

const struct python_shape *python_shape_of_type(struct python_heap *heap, uint64_t type)
{
    struct python_shape *shape = map_get_pointer(&heap->shapes, type);
    if (!shape) {
        shape = map_get_or_zalloc(&heap->shapes, type, sizeof *shape);
        shape->type = type;
        read_shape(&heap->reader, shape);
    }
    return shape;
}

const struct python_shape *python_shape_of(struct python_heap *heap, uint64_t object)
{
    /* A search goes through more memory than is worth keeping. */
    if (heap->cache.blocks.count > MAX_CACHED_BLOCKS)
        remote_cache_empty(&heap->cache);
    return python_shape_of_type(heap, python_read_word(&heap->reader, object + heap->reader.layout->object_type));
}
