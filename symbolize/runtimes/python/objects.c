#include "symbolize/runtimes/python/objects.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "symbolize/remote_memory.h"
#include "symbolize/runtimes/python/code.h"

enum {
    READ_BUDGET_BYTES = 256 << 20,
    READ_COST_BYTES = 512,
    MAX_NAME_LENGTH = 256,
    MIN_PAGE_SIZE = 4096,

    /* From 3.12, an int's size is a tag, with the sign below the number of digits. */
    INT_TAG_SIGN_MASK = 3,
    INT_TAG_NEGATIVE = 2,
    INT_TAG_COUNT_SHIFT = 3,
};

struct python_reader python_reader_for(const struct python_interpreter *interpreter, pid_t tid)
{
    return (struct python_reader){&interpreter->layout, interpreter->objects, tid, READ_BUDGET_BYTES, NULL};
}

static bool spend(struct python_reader *reader, size_t size)
{
    if (size + READ_COST_BYTES > reader->bytes_left)
        return false;
    reader->bytes_left -= size + READ_COST_BYTES;
    return true;
}

bool python_read(struct python_reader *reader, uint64_t address, void *buffer, size_t size)
{
    if (!size || !spend(reader, size))
        return !size;
    return reader->cache ? remote_cache_read(reader->cache, address, buffer, size)
                         : remote_read(reader->tid, address, buffer, size);
}

uint64_t python_read_word(struct python_reader *reader, uint64_t address)
{
    uint64_t word;
    return python_read(reader, address, &word, sizeof word) ? word : 0;
}

uint32_t python_read_u32(struct python_reader *reader, uint64_t address)
{
    uint32_t value;
    return python_read(reader, address, &value, sizeof value) ? value : 0;
}

uint64_t python_main_interpreter(struct python_reader *reader, uint64_t runtime_address)
{
    const struct python_layout *layout = reader->layout;
    return python_read_word(reader, runtime_address + layout->runtime_interpreters + layout->runtime_main_after);
}

bool python_read_c_string(struct python_reader *reader, uint64_t address, char *text, size_t size)
{
    memset(text, 0, size);
    /* The text may end just before a page that is not mapped. */
    size_t in_page = MIN(size - 1, MIN_PAGE_SIZE - address % MIN_PAGE_SIZE);
    return python_read(reader, address, text, in_page) && *text &&
           (strlen(text) < in_page || python_read(reader, address + in_page, text + in_page, size - 1 - in_page));
}

static bool read_type_flags(struct python_reader *reader, uint64_t object, struct python_type *type)
{
    *type = (struct python_type){.address = python_read_word(reader, object + reader->layout->object_type)};
    return type->address &&
           python_read(reader, type->address + reader->objects->type_flags, &type->flags, sizeof type->flags);
}

bool python_read_type(struct python_reader *reader, uint64_t object, struct python_type *type)
{
    if (!read_type_flags(reader, object, type))
        return false;
    uint64_t name = python_read_word(reader, type->address + reader->layout->type_name);
    return python_read_c_string(reader, name, type->name, sizeof type->name);
}

bool python_type_is(const struct python_type *type, const char *name)
{
    return !(type->flags & PYTHON_FLAG_HEAP_TYPE) && strcmp(type->name, name) == 0;
}

bool python_object_is(struct python_reader *reader, uint64_t object, const char *type_name)
{
    struct python_type type;
    return python_read_type(reader, object, &type) && python_type_is(&type, type_name);
}

bool python_type_inherits(struct python_reader *reader, uint64_t type, const char *name)
{
    char own[PYTHON_TYPE_NAME_SIZE];
    for (int i = 0; i < PYTHON_MAX_BASES && type; i++) {
        if (!python_read_c_string(reader, python_read_word(reader, type + reader->layout->type_name), own, sizeof own))
            return false;
        if (strcmp(own, name) == 0)
            return true;
        type = python_read_word(reader, type + reader->objects->type_base);
    }
    return false;
}

bool python_object_inherits(struct python_reader *reader, uint64_t object, const char *type_name)
{
    return python_type_inherits(reader, python_read_word(reader, object + reader->layout->object_type), type_name);
}

bool python_read_text(struct python_reader *reader, uint64_t object, size_t max_length, struct python_text *text)
{
    const struct python_layout *layout = reader->layout;
    struct python_type type;
    uint64_t length;
    if (!read_type_flags(reader, object, &type) || !(type.flags & PYTHON_FLAG_TEXT_SUBCLASS) ||
        !python_read(reader, object + layout->text_length, &length, sizeof length))
        return false;
    uint32_t state = python_read_u32(reader, object + layout->text_state);
    unsigned width = state >> layout->text_kind_shift & 7;
    if (width != 1 && width != 2 && width != 4)
        return false;

    /* An instance of a subclass has a pointer where a compact str has its characters. */
    uint64_t data = object + layout->text_compact_data;
    if (!(state >> layout->text_compact_shift & 1))
        data = python_read_word(reader, data);
    else if (state >> layout->text_ascii_shift & 1)
        data = object + layout->text_ascii_data;

    size_t kept = length < max_length ? length : max_length;
    AUTO_FREE void *characters = must_alloc(kept * width + 1);
    if (!python_read(reader, data, characters, kept * width))
        return false;
    *text = (struct python_text){TAKE_POINTER(characters), kept, width};
    return true;
}

char *python_read_name(struct python_reader *reader, uint64_t object)
{
    struct python_text text;
    if (!python_read_text(reader, object, MAX_NAME_LENGTH, &text))
        return NULL;
    char *name = python_text_to_utf8(text.characters, text.length * text.width, text.width);
    free(text.characters);
    return name;
}

char *python_code_name(struct python_reader *reader, uint64_t code)
{
    AUTO_FREE char *name = python_read_name(reader, python_read_word(reader, code + reader->layout->code_name));
    const char *dot = name ? strrchr(name, '.') : NULL;
    return dot ? must_strdup(dot + 1) : TAKE_POINTER(name);
}

bool python_text_is(struct python_reader *reader, uint64_t object, const char *text)
{
    AUTO_FREE char *own = python_read_name(reader, object);
    return own && strcmp(own, text) == 0;
}

bool python_read_int(struct python_reader *reader, uint64_t object, size_t max_digits, struct python_int *number)
{
    uint64_t size;
    if (!python_read(reader, object + reader->layout->object_size, &size, sizeof size))
        return false;
    bool has_tag = reader->layout->minor >= 12;
    bool is_negative = has_tag ? (size & INT_TAG_SIGN_MASK) == INT_TAG_NEGATIVE : (int64_t)size < 0;
    uint64_t count = has_tag ? size >> INT_TAG_COUNT_SHIFT : is_negative ? -size : size;
    if (count > max_digits)
        return false;
    AUTO_FREE uint32_t *digits = must_zalloc((count + 1) * sizeof *digits);
    if (!python_read(reader, object + reader->objects->int_digits, digits, count * sizeof *digits))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (digits[i] >> reader->objects->int_digit_bits)
            return false;
    }
    *number = (struct python_int){{TAKE_POINTER(digits), count, count}, is_negative};
    return true;
}

bool python_read_unsigned(struct python_reader *reader, uint64_t object, uint64_t *value)
{
    unsigned bits = reader->objects->int_digit_bits;
    struct python_int number;
    if (!python_object_is(reader, object, "int") || !python_read_int(reader, object, 64 / bits + 1, &number))
        return false;
    bool fits = !number.is_negative;
    *value = 0;
    for (size_t i = number.digits.count; i-- > 0;) {
        fits = fits && !(*value >> (64 - bits));
        *value = *value << bits | number.digits.items[i];
    }
    free(number.digits.items);
    return fits;
}
