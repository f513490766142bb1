#include "sampler/runtimes/python/heap/kinds.h"

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"

/* Of tp_flags, in every version that has them. */
#define FLAG_MANAGED_WEAK_LIST (UINT64_C(1) << 3)
#define FLAG_HEAP_TYPE (UINT64_C(1) << 9)
#define FLAG_READY (UINT64_C(1) << 12)
#define FLAG_COLLECTED (UINT64_C(1) << 14)
#define FLAG_DEFAULT (UINT64_C(1) << 18) /* Up to 3.9, where some types are used without being made ready. */
#define FLAG_TYPE_SUBCLASS (UINT64_C(1) << 31)

enum {
    WORD_SIZE = sizeof(uint64_t),
    MIN_ADDRESS = 4096,
    MAX_BASIC_SIZE = 1 << 20,
    MAX_ITEM_SIZE = 1 << 10,
};

/* A freed object has a count of 0, or in its place the pointer to the next free block. */
static bool is_referenced(const struct python_layout *layout, const uint64_t *words)
{
    if (!layout->is_free_threaded)
        return (uint32_t)words[0] && !(uint16_t)(words[0] >> 32);
    /* The owning thread's count, and the others', which has two flags below it and is huge if counting is deferred. */
    uint32_t own = (uint32_t)(words[1] >> 32);
    int64_t shared = (int64_t)words[2] >> 2;
    bool is_plausible = (own < 1 << 28 || own == UINT32_MAX) && (uint8_t)(words[1] >> 16) <= 3 &&
                        (llabs(shared) < INT32_MAX || llabs(shared - INT64_MAX / 8) < INT32_MAX);
    return is_plausible && (own || shared > 0);
}

static enum object_form find_form(struct python_reader *reader, const struct object_kind *kind, uint64_t flags)
{
    static const struct {
        unsigned bit;
        enum object_form form;
    } by_flag[] = {{24, OBJECT_INT},  {25, OBJECT_LIST}, {26, OBJECT_TUPLE}, {27, OBJECT_BYTES},
                   {28, OBJECT_TEXT}, {29, OBJECT_DICT}, {31, OBJECT_CLASS}};
    static const struct {
        const char *name;
        enum object_form form;
        unsigned first_minor;
    } by_base[] = {{"set", OBJECT_SET, 0},
                   {"frozenset", OBJECT_SET, 0},
                   {"collections.deque", OBJECT_DEQUE, 0},
                   {"bytearray", OBJECT_BYTEARRAY, 0},
                   {"array.array", OBJECT_ARRAY, 0},
                   {"numpy.ndarray", OBJECT_NDARRAY, 0},
                   {"generator", OBJECT_GENERATOR, 11},
                   {"coroutine", OBJECT_GENERATOR, 11},
                   {"async_generator", OBJECT_GENERATOR, 11},
                   {"frame", OBJECT_FRAME, 11},
                   {"weakref", OBJECT_WEAK_REFERENCE, 0},
                   {"weakproxy", OBJECT_WEAK_REFERENCE, 0},
                   {"weakcallableproxy", OBJECT_WEAK_REFERENCE, 0},
                   {"weakref.ReferenceType", OBJECT_WEAK_REFERENCE, 0},
                   {"weakref.ProxyType", OBJECT_WEAK_REFERENCE, 0},
                   {"weakref.CallableProxyType", OBJECT_WEAK_REFERENCE, 0}};
    for (size_t i = 0; i < COUNT_OF(by_flag); i++)
        if (flags >> by_flag[i].bit & 1)
            return by_flag[i].form;
    /* A class of the program may have such a name too, but is smaller than any of them. */
    if (kind->basic_size < reader->layout->object_size + 3 * WORD_SIZE)
        return OBJECT_PLAIN;
    for (size_t i = 0; i < COUNT_OF(by_base); i++)
        if (reader->layout->minor >= by_base[i].first_minor &&
            python_type_inherits(reader, kind->type, by_base[i].name))
            return by_base[i].form;
    return OBJECT_PLAIN;
}

static bool is_exactly_known(const struct object_kind *kind)
{
    static const char *const names[] = {"int",   "bool", "float", "str", "bytes",    "bytearray",
                                        "tuple", "list", "dict",  "set", "frozenset"};
    for (size_t i = 0; i < COUNT_OF(names) && !kind->is_class; i++)
        if (strcmp(kind->name, names[i]) == 0)
            return true;
    return kind->form == OBJECT_WEAK_REFERENCE;
}

static struct object_kind *read_kind(struct python_reader *reader, uint64_t type)
{
    const struct python_layout *layout = reader->layout;
    const struct python_object_layout *objects = reader->objects;
    uint64_t flags = python_read_word(reader, type + objects->type_flags);
    if (!(flags & (FLAG_READY | FLAG_DEFAULT)) || flags >> 32)
        return NULL;
    uint64_t class_flags =
        python_read_word(reader, python_read_word(reader, type + layout->object_type) + objects->type_flags);
    struct object_kind kind = {.type = type,
                               .basic_size = python_read_word(reader, type + layout->type_basic_size),
                               .item_size = python_read_word(reader, type + layout->type_item_size),
                               .is_class = flags & FLAG_HEAP_TYPE,
                               .is_collected = flags & FLAG_COLLECTED};
    if (!(class_flags & FLAG_TYPE_SUBCLASS) || class_flags >> 32 || kind.basic_size < layout->object_size ||
        kind.basic_size > MAX_BASIC_SIZE || kind.item_size > MAX_ITEM_SIZE ||
        !python_read_c_string(reader, python_read_word(reader, type + layout->type_name), kind.name, sizeof kind.name))
        return NULL;
    kind.form = find_form(reader, &kind, flags);
    kind.is_coroutine = !kind.is_class && strcmp(kind.name, "coroutine") == 0;
    bool is_managed = flags & (objects->flag_managed_dict | (layout->minor >= 12 ? FLAG_MANAGED_WEAK_LIST : 0));
    kind.prefix_size = 2 * WORD_SIZE * (is_managed + (kind.is_collected && !layout->is_free_threaded));
    kind.has_attributes =
        flags & objects->flag_managed_dict || (int64_t)python_read_word(reader, type + objects->type_dict_offset) > 0;
    kind.has_unknown_members = !is_exactly_known(&kind) || (kind.form == OBJECT_BYTEARRAY && layout->minor >= 15);
    return MUST_COPY(kind);
}

struct object_kind *object_kind_of_header(struct object_kinds *kinds, const uint64_t *words)
{
    uint64_t type = words[kinds->reader.layout->object_type / WORD_SIZE];
    if (type < MIN_ADDRESS || type % WORD_SIZE || type >> 56 || !is_referenced(kinds->reader.layout, words))
        return NULL;
    struct object_kind *kind = map_get_pointer(&kinds->by_type, type);
    if (!kind && (kind = read_kind(&kinds->reader, type))) {
        kind->number = (uint32_t)kinds->by_type.count;
        map_put_pointer(&kinds->by_type, type, kind);
    }
    return kind;
}

struct object_kind *object_kind_at(struct object_kinds *kinds, uint64_t address)
{
    uint64_t words[PYTHON_MAX_HEADER_WORDS];
    bool is_read = address >= MIN_ADDRESS && address % WORD_SIZE == 0 && !(address >> 56) &&
                   python_read(&kinds->reader, address, words, kinds->reader.layout->object_size);
    return is_read ? object_kind_of_header(kinds, words) : NULL;
}

char *object_kind_full_name(struct object_kinds *kinds, const struct object_kind *kind)
{
    struct python_reader *reader = &kinds->reader;
    if (!kind->is_class || strchr(kind->name, '.'))
        return must_strdup(kind->name);
    uint64_t members = python_read_word(reader, kind->type + reader->objects->type_dict);
    AUTO_FREE char *module = python_read_name(reader, python_dict_value(reader, members, "__module__"));
    return must_format("%s%s%s", module ?: "", module ? "." : "", kind->name);
}

void object_kinds_deinit(struct object_kinds *kinds)
{
    MAP_FREE(&kinds->by_type, free);
}
