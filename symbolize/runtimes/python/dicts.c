#include "symbolize/runtimes/python/dicts.h"

#include "base/memory.h"

enum {
    KEYS_GENERAL = 0, /* The other kinds have only str keys, and store no hashes. */
    MAX_INDEX_SIZE_LOG2 = 40,
    MAX_SEARCHED_ENTRIES = 1 << 15,
    WORD_SIZE = sizeof(uint64_t),
};

/* A PyDictKeysObject's entries, each of which ends with a key and a value. */
struct entries {
    uint64_t address, count;
    uint64_t capacity;
    size_t words_each;
};

static bool find_entries(struct python_reader *reader, uint64_t keys, struct entries *entries)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t words[8];
    const uint8_t *bytes = (const uint8_t *)words;
    if (!python_read(reader, keys, words, objects->keys_indices))
        return false;

    uint64_t index_size;
    if (objects->keys_kind) {
        if (bytes[objects->keys_size] > MAX_INDEX_SIZE_LOG2)
            return false;
        index_size = UINT64_C(1) << bytes[objects->keys_size];
    } else {
        uint64_t count = words[objects->keys_size / WORD_SIZE];
        index_size = count * (count <= UINT8_MAX ? 1 : count <= UINT16_MAX ? 2 : count <= UINT32_MAX ? 4 : 8);
    }
    *entries = (struct entries){
        .address = keys + objects->keys_indices + index_size,
        .count = words[objects->keys_entry_count / WORD_SIZE],
        /* dk_usable, the room that is left, comes just before. */
        .capacity = words[objects->keys_entry_count / WORD_SIZE] + words[objects->keys_entry_count / WORD_SIZE - 1],
        .words_each = !objects->keys_kind || bytes[objects->keys_kind] == KEYS_GENERAL ? 3 : 2,
    };
    return entries->count <= index_size;
}

/* Instances of a class share their keys, and each has its own `values`. That is 0 if the entries have the values. */
static bool read_items(struct python_reader *reader, uint64_t keys, uint64_t values, size_t max_entries,
                       python_dict_item_list *items)
{
    const struct python_object_layout *objects = reader->objects;
    struct entries entries;
    if (!find_entries(reader, keys, &entries))
        return false;
    size_t count = entries.count < max_entries ? entries.count : max_entries;
    if (values && objects->flag_inline_values) {
        uint8_t capacity = (uint8_t)python_read_u32(reader, values + objects->values_capacity);
        count = count < capacity ? count : capacity;
    }

    AUTO_FREE uint64_t *words = must_zalloc((count * (entries.words_each + 1) + 1) * WORD_SIZE);
    uint64_t *own_values = words + count * entries.words_each;
    if (!python_read(reader, entries.address, words, count * entries.words_each * WORD_SIZE) ||
        (values && !python_read(reader, values + objects->values_items, own_values, count * WORD_SIZE)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *pair = words + (i + 1) * entries.words_each - 2;
        struct python_dict_item item = {pair[0], values ? own_values[i] : pair[1]};
        if (item.key && item.value)
            ARRAY_PUSH(items, item);
    }
    return true;
}

bool python_read_dict(struct python_reader *reader, uint64_t dict, size_t max_entries, python_dict_item_list *items)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t type = python_read_word(reader, dict + reader->layout->object_type);
    if (!(python_read_word(reader, type + objects->type_flags) & PYTHON_FLAG_DICT_SUBCLASS))
        return false;
    return read_items(reader, python_read_word(reader, dict + objects->dict_keys),
                      python_read_word(reader, dict + objects->dict_values), max_entries, items);
}

/* From 3.11, an instance has no dict until something asks for it. Returns where its values are until then, or 0. */
static uint64_t find_bare_values(struct python_reader *reader, uint64_t object, uint64_t type, uint64_t flags)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t dict_pointer = object - objects->managed_dict_before;
    if (reader->layout->minor == 11)
        return python_read_word(reader, dict_pointer - WORD_SIZE);
    if (reader->layout->minor == 12) {
        uint64_t dict_or_values = python_read_word(reader, dict_pointer);
        return dict_or_values & 1 ? dict_or_values + 1 : 0;
    }
    if (!(flags & objects->flag_inline_values))
        return 0;
    uint64_t values = object + python_read_word(reader, type + reader->layout->type_basic_size);
    return (uint8_t)python_read_u32(reader, values + objects->values_valid) ? values : 0;
}

struct python_attribute_store python_find_attributes(struct python_reader *reader, uint64_t object)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t type = python_read_word(reader, object + reader->layout->object_type);
    uint64_t flags = python_read_word(reader, type + objects->type_flags);
    if (!(flags & objects->flag_managed_dict)) {
        int64_t offset = (int64_t)python_read_word(reader, type + objects->type_dict_offset);
        return (struct python_attribute_store){.dict = offset > 0 ? python_read_word(reader, object + (uint64_t)offset)
                                                                  : 0};
    }
    uint64_t values = find_bare_values(reader, object, type, flags);
    if (values)
        return (struct python_attribute_store){0, python_read_word(reader, type + objects->type_shared_keys), values};
    return (struct python_attribute_store){.dict = python_read_word(reader, object - objects->managed_dict_before)};
}

bool python_read_attributes(struct python_reader *reader, uint64_t object, size_t max_entries,
                            python_dict_item_list *items)
{
    struct python_attribute_store store = python_find_attributes(reader, object);
    if (store.values)
        return read_items(reader, store.keys, store.values, max_entries, items);
    return store.dict && python_read_dict(reader, store.dict, max_entries, items);
}

uint64_t python_table_size(struct python_reader *reader, uint64_t keys, uint64_t values)
{
    struct entries entries;
    /* Empty dicts share one table, which has no room. */
    if (!find_entries(reader, keys, &entries) || !entries.capacity || entries.capacity > entries.address - keys)
        return 0;
    return values ? entries.capacity * WORD_SIZE
                  : entries.address - keys + entries.capacity * entries.words_each * WORD_SIZE;
}

static uint64_t value_among(struct python_reader *reader, const python_dict_item_list *items, const char *key)
{
    const struct python_dict_item *found = ARRAY_FIND(item, items, python_text_is(reader, item->key, key));
    return found ? found->value : 0;
}

uint64_t python_dict_value(struct python_reader *reader, uint64_t dict, const char *key)
{
    AUTO_FREE python_dict_item_list items = {0};
    python_read_dict(reader, dict, MAX_SEARCHED_ENTRIES, &items);
    return value_among(reader, &items, key);
}

uint64_t python_read_attribute(struct python_reader *reader, uint64_t object, const char *name)
{
    AUTO_FREE python_dict_item_list items = {0};
    python_read_attributes(reader, object, MAX_SEARCHED_ENTRIES, &items);
    return value_among(reader, &items, name);
}
