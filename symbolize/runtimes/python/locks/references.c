#include "symbolize/runtimes/python/locks/references.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/locals.h"

enum {
    MAX_CELLS = 4096,
    MOST_SLOTS_PER_MEMBER = 8, /* Of a set that has only grown. */
    MAX_ATTRIBUTES = 1 << 15,
    WORD_SIZE = sizeof(uint64_t),
};

static void add(python_reference_list *references, uint64_t target, enum python_way way, uint64_t label)
{
    if (target)
        ARRAY_PUSH(references, (struct python_reference){.target = target, .label = label, .way = way});
}

/* The frames of the function that a Thread runs have better names for these. */
static bool is_job_of_thread(struct python_reader *reader, uint64_t attribute)
{
    return python_text_is(reader, attribute, "_target") || python_text_is(reader, attribute, "_args") ||
           python_text_is(reader, attribute, "_kwargs");
}

static void add_attributes(struct python_reader *reader, uint64_t object, const struct python_shape *shape,
                           python_reference_list *references)
{
    ARRAY_EACH(slot, &shape->slots)
        add(references, python_read_word(reader, object + slot->offset), BY_SLOT, slot->name);
    AUTO_FREE python_dict_item_list items = {0};
    if (shape->has_attributes)
        python_read_attributes(reader, object, MAX_ATTRIBUTES, &items);
    const char *core = shape->wrapper ? shape->wrapper->core : NULL;
    ARRAY_EACH(item, &items) {
        if (shape->is_thread && is_job_of_thread(reader, item->key))
            continue;
        ARRAY_PUSH(references, (struct python_reference){item->value, item->key, BY_ATTRIBUTE,
                                                         core && python_text_is(reader, item->key, core)});
    }
}

/* Those of a built-in class are not where tp_dict points, and are no locks. */
static void add_class_attributes(struct python_heap *heap, uint64_t type, python_reference_list *references)
{
    struct python_reader *reader = &heap->reader;
    AUTO_FREE python_dict_item_list items = {0};
    if (python_shape_of_type(heap, type)->is_class_of_program)
        python_read_dict(reader, python_read_word(reader, type + reader->objects->type_dict), MAX_ATTRIBUTES, &items);
    ARRAY_EACH(item, &items)
        add(references, item->value, BY_ATTRIBUTE, item->key);
}

void python_list_inherited(struct python_heap *heap, uint64_t type, python_reference_list *references)
{
    const struct python_shape *shape = python_shape_of_type(heap, type);
    for (size_t i = 0; i < PYTHON_MAX_BASES && shape->bases[i]; i++)
        add_class_attributes(heap, shape->bases[i], references);
}

/* Each item is `stride` words, and starts with the reference. */
static bool add_items(struct python_reader *reader, uint64_t items, uint64_t count, size_t stride, enum python_way way,
                      size_t max_items, python_reference_list *references)
{
    size_t kept = MIN(count, max_items);
    AUTO_FREE uint64_t *words = must_alloc((kept * stride + 1) * WORD_SIZE);
    if (kept && !python_read(reader, items, words, kept * stride * WORD_SIZE))
        return false;
    for (size_t i = 0; i < kept; i++)
        add(references, words[i * stride], way, way == BY_INDEX ? i : 0);
    return kept == count;
}

static bool add_dict_items(struct python_reader *reader, uint64_t dict, size_t max_items,
                           python_reference_list *references)
{
    AUTO_FREE python_dict_item_list items = {0};
    python_read_dict(reader, dict, max_items, &items);
    ARRAY_EACH(item, &items) {
        add(references, item->value, BY_KEY, item->key);
        add(references, item->key, BY_KEY, 0);
    }
    return items.count >= python_read_word(reader, dict + reader->objects->dict_used);
}

/* From 3.11, the names of free variables are the last of all the variables' names. */
static void add_closure(struct python_reader *reader, uint64_t function, python_reference_list *references)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t cells = python_read_word(reader, function + objects->function_closure);
    if (!cells)
        return;
    uint64_t code = python_read_word(reader, function + objects->function_code);
    uint64_t names = python_read_word(reader, code + (objects->code_free_variables ?: objects->code_variables));
    uint64_t count = python_read_word(reader, cells + reader->layout->object_size);
    uint64_t first = python_read_word(reader, names + reader->layout->object_size) - count;
    for (uint64_t i = 0; i < MIN(count, MAX_CELLS); i++) {
        uint64_t cell = python_read_word(reader, cells + objects->tuple_items + i * WORD_SIZE);
        add(references, python_read_word(reader, cell + objects->cell_value), BY_VARIABLE,
            python_read_word(reader, names + objects->tuple_items + (first + i) * WORD_SIZE));
    }
}

bool python_list_references(struct python_heap *heap, uint64_t object, size_t max_items,
                            python_reference_list *references)
{
    struct python_reader *reader = &heap->reader;
    const struct python_object_layout *objects = reader->objects;
    const struct python_shape *shape = python_shape_of(heap, object);
    uint64_t size = object + reader->layout->object_size;
    if (shape->form != FORM_CLASS)
        add_attributes(reader, object, shape, references);
    switch (shape->form) {
    case FORM_CLASS:
        add_class_attributes(heap, object, references);
        return true;
    case FORM_FUNCTION:
        add_closure(reader, object, references);
        return true;
    case FORM_METHOD:
        add(references, python_read_word(reader, object + objects->method_self), BY_BINDING, 0);
        return true;
    case FORM_TUPLE:
        return add_items(reader, object + objects->tuple_items, python_read_word(reader, size), 1, BY_INDEX, max_items,
                         references);
    case FORM_LIST:
        return add_items(reader, python_read_word(reader, object + objects->list_items), python_read_word(reader, size),
                         1, BY_INDEX, max_items, references);
    case FORM_SET:
        return add_items(reader, python_read_word(reader, object + objects->set_table),
                         python_read_word(reader, object + objects->set_mask) + 1, 2, BY_KEY,
                         MOST_SLOTS_PER_MEMBER * max_items, references);
    case FORM_DICT:
        return add_dict_items(reader, object, max_items, references);
    default:
        return true;
    }
}

void python_list_frame_references(struct python_heap *heap, uint64_t frame, python_reference_list *references)
{
    AUTO_FREE python_dict_item_list variables = {0};
    python_read_frame_variables(&heap->reader, frame, &variables);
    ARRAY_EACH(variable, &variables)
        add(references, variable->value, BY_VARIABLE, variable->key);
}

/* The compiler turns "__lock" in the class Pool into "_Pool__lock". */
static const char *unmangled(struct python_reader *reader, const char *attribute, uint64_t type)
{
    const char *private = *attribute == '_' ? strstr(attribute + 1, "__") : NULL;
    if (!private || !type)
        return attribute;
    AUTO_FREE char *class = must_strndup(attribute, (size_t)(private - attribute));
    return python_type_inherits(reader, type, class + 1) || python_type_inherits(reader, type, class) ? private
                                                                                                      : attribute;
}

char *python_spell_reference(struct python_heap *heap, const struct python_reference *reference, uint64_t type)
{
    struct python_reader *reader = &heap->reader;
    char slot[128];
    switch (reference->way) {
    case BY_INDEX:
        return must_format("[%" PRIu64 "]", reference->label);
    case BY_KEY:
        return must_strdup("[*]");
    case BY_BINDING:
        return must_strdup(".__self__");
    case BY_SLOT:
        return must_format(".%s", python_read_c_string(reader, reference->label, slot, sizeof slot)
                                      ? unmangled(reader, slot, type)
                                      : "?");
    default: {
        AUTO_FREE char *name = python_read_name(reader, reference->label);
        return must_format(".%s", name ? unmangled(reader, name, type) : "?");
    }
    }
}
