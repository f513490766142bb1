#include "symbolize/runtimes/python/repr.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/literals.h"

enum {
    MAX_INT_DIGITS = 1024,
    MAX_SLOTS = 4096, /* Of a dict's or a set's table. */
};

struct printer {
    struct python_reader *reader;
    char text[PYTHON_REPR_MAX_SIZE + 1];
    size_t size;
    bool is_full;
    uint64_t open_containers[PYTHON_REPR_MAX_DEPTH];
    size_t depth;
};

/* The objects in a container. A dict's are its keys and values in turn. */
struct contents {
    ARRAY(uint64_t) objects;
    bool has_more;
};

struct container_form {
    const char *type_name;
    const char *open, *close, *close_single, *empty;
    bool has_pairs;
    bool (*read)(struct python_reader *reader, uint64_t object, struct contents *contents);
};

static void put(struct printer *printer, const char *text)
{
    if (printer->is_full)
        return;
    size_t size = strlen(text);
    if (size > PYTHON_REPR_MAX_SIZE - printer->size) {
        printer->is_full = true;
        size = PYTHON_REPR_MAX_SIZE - printer->size;
        while (size && (text[size] & 0xc0) == 0x80) /* Not in the middle of a character. */
            size--;
    }
    memcpy(printer->text + printer->size, text, size);
    printer->size += size;
}

static bool read_array(struct python_reader *reader, uint64_t object, uint64_t items, struct contents *contents)
{
    uint64_t count;
    if (!python_read(reader, object + reader->layout->object_size, &count, sizeof count))
        return false;
    contents->has_more = count > PYTHON_REPR_MAX_SIZE;
    count = contents->has_more ? PYTHON_REPR_MAX_SIZE : count;
    ARRAY_RESERVE(&contents->objects, count);
    contents->objects.count = count;
    return python_read(reader, items, contents->objects.items, count * sizeof(uint64_t));
}

static bool read_tuple(struct python_reader *reader, uint64_t object, struct contents *contents)
{
    return read_array(reader, object, object + reader->objects->tuple_items, contents);
}

static bool read_list(struct python_reader *reader, uint64_t object, struct contents *contents)
{
    return read_array(reader, object, python_read_word(reader, object + reader->objects->list_items), contents);
}

static bool read_dict(struct python_reader *reader, uint64_t object, struct contents *contents)
{
    AUTO_FREE python_dict_item_list items = {0};
    bool is_read = python_read_dict(reader, object, MAX_SLOTS, &items);
    ARRAY_EACH(item, &items) {
        ARRAY_PUSH(&contents->objects, item->key);
        ARRAY_PUSH(&contents->objects, item->value);
    }
    contents->has_more = python_read_word(reader, object + reader->objects->dict_used) > items.count;
    return is_read;
}

static bool read_set(struct python_reader *reader, uint64_t object, struct contents *contents)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t mask = python_read_word(reader, object + objects->set_mask);
    size_t count = mask < MAX_SLOTS ? mask + 1 : MAX_SLOTS;
    AUTO_FREE struct {
        uint64_t key;
        int64_t hash; /* -1 where a key was removed. */
    } *slots = must_alloc(count * sizeof *slots);
    if (!python_read(reader, python_read_word(reader, object + objects->set_table), slots, count * sizeof *slots))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].key && slots[i].hash != -1)
            ARRAY_PUSH(&contents->objects, slots[i].key);
    }
    contents->has_more = python_read_word(reader, object + objects->set_used) > contents->objects.count;
    return true;
}

static const struct container_form container_forms[] = {
    {"tuple", "(", ")", ",)", "()", false, read_tuple},
    {"list", "[", "]", "]", "[]", false, read_list},
    {"dict", "{", "}", "}", "{}", true, read_dict},
    {"set", "{", "}", "}", "set()", false, read_set},
    {"frozenset", "frozenset({", "})", "})", "frozenset()", false, read_set},
};

static void put_object(struct printer *printer, uint64_t object);

static bool may_enter(const struct printer *printer, uint64_t container)
{
    for (size_t i = 0; i < printer->depth; i++) {
        if (printer->open_containers[i] == container)
            return false;
    }
    return printer->depth < PYTHON_REPR_MAX_DEPTH;
}

/* NOLINTNEXTLINE(misc-no-recursion): may_enter bounds the depth. */
static bool put_container(struct printer *printer, uint64_t object, const struct container_form *form)
{
    struct contents contents = {.has_more = true};
    bool is_read = !may_enter(printer, object) || form->read(printer->reader, object, &contents);
    AUTO_FREE uint64_t *objects = contents.objects.items;
    size_t count = contents.objects.count;
    if (!is_read)
        return false;
    if (!count && !contents.has_more) {
        put(printer, form->empty);
        return true;
    }

    put(printer, form->open);
    for (size_t i = 0; i < count && !printer->is_full; i++) {
        if (i)
            put(printer, form->has_pairs && i % 2 ? ": " : ", ");
        printer->open_containers[printer->depth++] = object;
        put_object(printer, objects[i]);
        printer->depth--;
    }
    if (contents.has_more)
        put(printer, count ? ", ..." : "...");
    put(printer, count == 1 ? form->close_single : form->close);
    return true;
}

static char *int_repr(struct python_reader *reader, uint64_t object, bool is_bool)
{
    struct python_int number;
    if (!python_read_int(reader, object, MAX_INT_DIGITS, &number))
        return NULL;
    char *text = is_bool ? must_strdup(number.digits.count ? "True" : "False")
                         : python_int_literal(&number, reader->objects->int_digit_bits);
    free(number.digits.items);
    return text;
}

static char *float_repr(struct python_reader *reader, uint64_t object)
{
    double value;
    bool is_read = python_read(reader, object + reader->objects->float_value, &value, sizeof value);
    return is_read ? python_float_literal(value) : NULL;
}

/* Text that is cut here is still too long to fit with its quotes, so the printer marks the cut. */
static char *text_repr(struct python_reader *reader, uint64_t object)
{
    struct python_text text;
    if (!python_read_text(reader, object, PYTHON_REPR_MAX_SIZE, &text))
        return NULL;
    char *literal = python_text_literal(&text, false);
    free(text.characters);
    return literal;
}

static char *bytes_repr(struct python_reader *reader, uint64_t object)
{
    char bytes[PYTHON_REPR_MAX_SIZE];
    uint64_t size = python_read_word(reader, object + reader->layout->object_size);
    struct python_text text = {bytes, size < sizeof bytes ? size : sizeof bytes, 1};
    bool is_read = python_read(reader, object + reader->layout->bytes_data, bytes, text.length);
    return is_read ? python_text_literal(&text, true) : NULL;
}

static char *scalar_repr(struct python_reader *reader, uint64_t object, const struct python_type *type)
{
    if (python_type_is(type, "NoneType"))
        return must_strdup("None");
    if (python_type_is(type, "int") || python_type_is(type, "bool"))
        return int_repr(reader, object, python_type_is(type, "bool"));
    if (python_type_is(type, "float"))
        return float_repr(reader, object);
    if (python_type_is(type, "str"))
        return text_repr(reader, object);
    return python_type_is(type, "bytes") ? bytes_repr(reader, object) : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): may_enter bounds the depth. */
static void put_object(struct printer *printer, uint64_t object)
{
    struct python_type type;
    if (!python_read_type(printer->reader, object, &type))
        type = (struct python_type){.name = "unreadable"};
    for (size_t i = 0; i < COUNT_OF(container_forms); i++) {
        if (python_type_is(&type, container_forms[i].type_name) && put_container(printer, object, &container_forms[i]))
            return;
    }
    AUTO_FREE char *text = scalar_repr(printer->reader, object, &type);
    if (!text)
        text = must_format("<%s at 0x%" PRIx64 ">", type.name, object);
    put(printer, text);
}

char *python_repr(struct python_reader *reader, uint64_t object)
{
    struct printer printer = {.reader = reader};
    put_object(&printer, object);
    return must_format("%s%s", printer.text, printer.is_full ? "..." : "");
}
