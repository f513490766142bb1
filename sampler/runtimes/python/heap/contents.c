#include "sampler/runtimes/python/heap/contents.h"

#include <sys/param.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/locals.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    REFERENCE_TAG_MASK = 3,
    INT_TAG_COUNT_SHIFT = 3, /* From 3.12. */
    SET_SMALL_TABLE_SLOTS = 8,
    DEQUE_BLOCK_ITEMS = 64, /* Between the links to the blocks before and after. */
    NDARRAY_OWNS_DATA = 4,
    NDARRAY_MAX_DIMENSIONS = 64,

    MAX_FRAME_SLOTS = 1 << 16,
    MAX_NAMED_ATTRIBUTES = 256, /* An instance with more has data for names. */
    CHECKED_SIZE = 256,         /* A buffer of this many bytes is read again if it has moved meanwhile. */
    MAX_TRIES = 4,
};

/* The word at that place after the header, where the first is ob_size if the object has one. */
static uint64_t member(struct python_reader *reader, uint64_t object, unsigned place)
{
    return python_read_word(reader, object + reader->layout->object_size + (uint64_t)place * WORD_SIZE);
}

static uint64_t text_size(struct python_reader *reader, const struct object_kind *kind, uint64_t object, bool is_inline)
{
    const struct python_layout *layout = reader->layout;
    uint32_t state = python_read_u32(reader, object + layout->text_state);
    uint64_t characters =
        (python_read_word(reader, object + layout->text_length) + 1) * (state >> layout->text_kind_shift & 7);
    if (!(state >> layout->text_compact_shift & 1))
        return kind->basic_size + (is_inline ? 0 : characters);
    return characters + (state >> layout->text_ascii_shift & 1 ? layout->text_ascii_data : layout->text_compact_data);
}

bool generator_has_finished(struct python_reader *reader, uint64_t generator)
{
    const struct python_object_layout *objects = reader->objects;
    return (int8_t)python_read_u32(reader, generator + objects->generator_state) > (int8_t)objects->generator_executing;
}

/* From 3.11 a generator holds its frame, and so does a frame object whose function has returned. */
static uint64_t size_with_frame(struct python_reader *reader, const struct object_kind *kind, uint64_t object)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t frame = kind->form == OBJECT_FRAME ? python_read_word(reader, object + objects->frame_object_frame)
                                                : object + objects->generator_frame;
    if (frame - object > kind->basic_size || (kind->form == OBJECT_GENERATOR && generator_has_finished(reader, object)))
        return kind->basic_size;
    uint64_t code = python_frame_code(reader, frame);
    uint64_t slots = (uint64_t)python_read_u32(reader, code + reader->layout->code_slot_count) +
                     python_read_u32(reader, code + objects->code_stack_size);
    return frame - object + objects->frame_variables + MIN(slots, MAX_FRAME_SLOTS) * WORD_SIZE;
}

uint64_t object_inline_size(struct python_reader *reader, const struct object_kind *kind, uint64_t object)
{
    if (kind->form == OBJECT_TEXT)
        return text_size(reader, kind, object, true);
    if (kind->form == OBJECT_GENERATOR || kind->form == OBJECT_FRAME)
        return size_with_frame(reader, kind, object);
    if (!kind->item_size || kind->form == OBJECT_CLASS)
        return kind->basic_size;
    int64_t count = (int64_t)member(reader, object, 0);
    if (kind->form == OBJECT_INT && reader->layout->minor >= 12)
        count >>= INT_TAG_COUNT_SHIFT;
    return kind->basic_size + (count < 0 ? -(uint64_t)count : (uint64_t)count) * kind->item_size;
}

/* NumPy's struct begins: data, dimension count, dimensions, strides, base, dtype, flags. */
static uint64_t ndarray_size(struct python_reader *reader, uint64_t object)
{
    uint64_t size = 0, count = (uint32_t)member(reader, object, 1);
    for (uint64_t i = 0; i < MIN(count, NDARRAY_MAX_DIMENSIONS) && member(reader, object, 6) & NDARRAY_OWNS_DATA; i++) {
        uint64_t length = python_read_word(reader, member(reader, object, 2) + i * WORD_SIZE);
        if (!length)
            return 0;
        size = MAX(size, length * python_read_word(reader, member(reader, object, 3) + i * WORD_SIZE));
    }
    return size;
}

static uint64_t buffer_size(struct python_reader *reader, const struct object_kind *kind, uint64_t object)
{
    const struct python_object_layout *objects = reader->objects;
    switch (kind->form) {
    case OBJECT_LIST: /* The capacity follows the pointer to the items. */
        return python_read_word(reader, object + objects->list_items + WORD_SIZE) * WORD_SIZE;
    case OBJECT_DICT:
        return python_table_size(reader, python_read_word(reader, object + objects->dict_keys),
                                 python_read_word(reader, object + objects->dict_values));
    case OBJECT_SET: {
        uint64_t slots = python_read_word(reader, object + objects->set_mask) + 1;
        return slots > SET_SMALL_TABLE_SLOTS ? slots * 2 * WORD_SIZE : 0;
    }
    case OBJECT_DEQUE:
        return (member(reader, object, 0) / DEQUE_BLOCK_ITEMS + 1) * (DEQUE_BLOCK_ITEMS + 2) * WORD_SIZE;
    case OBJECT_BYTEARRAY: /* From 3.15 its bytes are an object of their own. */
        return reader->layout->minor >= 15 ? 0 : member(reader, object, 1);
    case OBJECT_ARRAY: { /* Its capacity, and a descriptor whose second int is the size of an item. */
        uint32_t item_size = python_read_u32(reader, member(reader, object, 3) + sizeof(uint32_t));
        return member(reader, object, 2) * (item_size <= 2 * WORD_SIZE ? item_size : 1);
    }
    case OBJECT_NDARRAY:
        return ndarray_size(reader, object);
    default:
        return 0;
    }
}

uint64_t object_size(struct python_reader *reader, const struct object_kind *kind, uint64_t object)
{
    uint64_t size =
        kind->form == OBJECT_TEXT ? text_size(reader, kind, object, false) : object_inline_size(reader, kind, object);
    if (kind->has_attributes) {
        struct python_attribute_store store = python_find_attributes(reader, object);
        size += store.values ? python_table_size(reader, store.keys, store.values) : 0;
    }
    return kind->prefix_size + size + buffer_size(reader, kind, object);
}

static void add(struct object_contents *contents, struct object_reference reference)
{
    if (reference.target)
        ARRAY_PUSH(&contents->references, reference);
}

/* Each item is `stride` words, and begins with a reference. */
static bool add_items(struct object_contents *contents, uint64_t address, uint64_t count, size_t stride,
                      bool is_guessed)
{
    if (count > contents->max_size / WORD_SIZE / stride)
        return false;
    uint64_t few[32];
    AUTO_FREE uint64_t *many = count * stride > COUNT_OF(few) ? must_alloc(count * stride * WORD_SIZE) : NULL;
    uint64_t *words = many ?: few;
    if (!python_read(contents->reader, address, words, count * stride * WORD_SIZE))
        return false;
    for (uint64_t i = 0; i < count; i++)
        add(contents, (struct object_reference){words[i * stride] & ~(uint64_t)REFERENCE_TAG_MASK, 0, is_guessed});
    return true;
}

static bool add_dict(struct object_contents *contents, uint64_t dict)
{
    AUTO_FREE python_dict_item_list items = {0};
    bool is_read = python_read_dict(contents->reader, dict, contents->max_size / (2 * WORD_SIZE), &items);
    ARRAY_EACH(item, &items) {
        add(contents, (struct object_reference){.target = item->key});
        add(contents, (struct object_reference){.target = item->value});
    }
    return is_read;
}

/* Its members are the length, the first and last blocks, and the first item's place in its block. */
static bool add_deque(struct object_contents *contents, uint64_t deque)
{
    struct python_reader *reader = contents->reader;
    uint64_t left = member(reader, deque, 0), block = member(reader, deque, 1), first = member(reader, deque, 3);
    if (left > contents->max_size / WORD_SIZE || first >= DEQUE_BLOCK_ITEMS)
        return false;
    for (uint64_t count; left; left -= count, first = 0) {
        count = MIN(left, DEQUE_BLOCK_ITEMS - first);
        if (!add_items(contents, block + (1 + first) * WORD_SIZE, count, 1, false))
            return false;
        block = python_read_word(reader, block + (1 + DEQUE_BLOCK_ITEMS) * WORD_SIZE);
    }
    return true;
}

/* Where the object points to the buffer of its items, or 0. */
static uint64_t place_of_buffer(const struct python_reader *reader, const struct object_kind *kind, uint64_t object)
{
    const struct python_object_layout *objects = reader->objects;
    uint32_t offset = kind->form == OBJECT_LIST   ? objects->list_items
                      : kind->form == OBJECT_DICT ? objects->dict_keys
                      : kind->form == OBJECT_SET  ? objects->set_table
                                                  : 0;
    return offset ? object + offset : 0;
}

static bool add_container(struct object_contents *contents, const struct object_kind *kind, uint64_t object,
                          uint64_t buffer)
{
    struct python_reader *reader = contents->reader;
    switch (kind->form) {
    case OBJECT_TUPLE:
        return add_items(contents, object + reader->objects->tuple_items, member(reader, object, 0), 1, false);
    case OBJECT_LIST:
        return add_items(contents, buffer, member(reader, object, 0), 1, false);
    case OBJECT_SET:
        return add_items(contents, buffer, python_read_word(reader, object + reader->objects->set_mask) + 1, 2, true);
    case OBJECT_DICT:
        return add_dict(contents, object);
    case OBJECT_DEQUE:
        return add_deque(contents, object);
    default:
        return true;
    }
}

static enum contents_outcome add_steady_container(struct object_contents *contents, const struct object_kind *kind,
                                                  uint64_t object)
{
    struct python_reader *reader = contents->reader;
    uint64_t place = place_of_buffer(reader, kind, object);
    size_t earlier_count = contents->references.count;
    enum contents_outcome outcome = CONTENTS_READ;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        contents->references.count = earlier_count;
        uint64_t buffer = place ? python_read_word(reader, place) : 0;
        bool is_read = add_container(contents, kind, object, buffer);
        if (is_read && (!place || (contents->references.count - earlier_count) * WORD_SIZE < CHECKED_SIZE))
            return CONTENTS_READ;
        remote_cache_forget(reader->cache, object, kind->basic_size);
        bool has_moved = place && python_read_word(reader, place) != buffer;
        if (is_read && !has_moved)
            return CONTENTS_READ;
        if (has_moved)
            remote_cache_empty(reader->cache);
        outcome = has_moved || object_size(reader, kind, object) > contents->max_size ? CONTENTS_CHANGED
                                                                                      : CONTENTS_UNREADABLE;
    }
    return outcome;
}

static void add_attributes(struct object_contents *contents, const struct object_kind *kind, uint64_t object)
{
    AUTO_FREE python_dict_item_list items = {0};
    contents->attribute_dict = python_find_attributes(contents->reader, object).dict;
    python_read_attributes(contents->reader, object, contents->max_size / (2 * WORD_SIZE), &items);
    bool has_names = items.count <= MAX_NAMED_ATTRIBUTES || kind->form == OBJECT_CLASS;
    ARRAY_EACH(item, &items) {
        add(contents, (struct object_reference){item->value, has_names ? item->key : 0, false});
        if (contents->attribute_dict)
            add(contents, (struct object_reference){.target = item->key});
    }
}

enum contents_outcome object_contents_read(struct object_contents *contents, const struct object_kind *kind,
                                           uint64_t object)
{
    struct python_reader *reader = contents->reader;
    contents->references.count = contents->attribute_dict = 0;
    if (kind->has_attributes)
        add_attributes(contents, kind, object);
    enum contents_outcome outcome = add_steady_container(contents, kind, object);
    if (!kind->has_unknown_members)
        return outcome;
    /* A type written in C says where its references are only in its code. */
    bool has_slots = kind->is_collected && kind->item_size == WORD_SIZE && kind->form != OBJECT_TUPLE;
    uint64_t size = has_slots ? object_inline_size(reader, kind, object) : kind->basic_size;
    uint64_t header_size = reader->layout->object_size;
    add_items(contents, object + header_size, (MAX(size, header_size) - header_size) / WORD_SIZE, 1, true);
    return outcome;
}
