#include "symbolize/runtimes/python/code.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    CODE_UNIT_SIZE = 2,
    RANGE_HAS_NO_LINE = -128,

    /* The forms of an entry in a location table. Those below the first stay on the same line. */
    LOCATION_ONE_LINE = 10,
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
    LOCATION_STARTS_ENTRY = 0x80,
};

/* Up to 3.9: pairs of steps in offset and line, each to where a line starts. The last line has no end. */
static uint32_t line_in_steps(const uint8_t *table, size_t size, uint32_t first_line, uint32_t offset)
{
    uint32_t line = first_line;
    uint64_t start = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        start += table[i];
        if (start > offset)
            break;
        line += (uint32_t)(int8_t)table[i + 1];
    }
    return line;
}

/* 3.10: pairs of a range's size and its step in line. */
static uint32_t line_in_ranges(const uint8_t *table, size_t size, uint32_t first_line, uint32_t offset)
{
    uint32_t line = first_line;
    uint64_t end = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        if ((int8_t)table[i + 1] != RANGE_HAS_NO_LINE)
            line += (uint32_t)(int8_t)table[i + 1];
        end += table[i];
        if (end > offset)
            return line;
    }
    return 0;
}

/* Six bits to a byte, lowest first; the lowest of all is the sign. The result wraps, to be added to a line. */
static uint32_t signed_varint(const uint8_t *bytes, size_t size)
{
    uint32_t value = 0;
    for (size_t i = 0; i < size && 6 * i < 32; i++) {
        value |= (uint32_t)(bytes[i] & 0x3f) << (6 * i);
        if (!(bytes[i] & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries of varying size, whose first byte has the form and the number of code units. */
static uint32_t line_in_locations(const uint8_t *table, size_t size, uint32_t first_line, uint32_t offset)
{
    uint32_t line = first_line;
    uint64_t end = 0;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & LOCATION_STARTS_ENTRY))
            continue;
        unsigned form = table[i] >> 3 & 0xf;
        if (form == LOCATION_NO_COLUMNS || form == LOCATION_LONG)
            line += signed_varint(table + i + 1, size - i - 1);
        else if (form >= LOCATION_ONE_LINE && form != LOCATION_NONE)
            line += form - LOCATION_ONE_LINE;
        end += (uint64_t)((table[i] & 7) + 1) * CODE_UNIT_SIZE;
        if (end > offset)
            return line;
    }
    return 0;
}

uint32_t python_line_at(uint32_t minor, const uint8_t *table, size_t table_size, uint32_t first_line,
                        int32_t bytecode_offset)
{
    if (bytecode_offset < 0)
        return first_line;
    uint32_t offset = (uint32_t)bytecode_offset;
    uint32_t line = minor >= 11   ? line_in_locations(table, table_size, first_line, offset)
                    : minor == 10 ? line_in_ranges(table, table_size, first_line, offset)
                                  : line_in_steps(table, table_size, first_line, offset);
    return line <= INT32_MAX ? line : 0;
}

char *python_text_to_utf8(const void *characters, size_t size, unsigned width)
{
    size_t count = width == 1 || width == 2 || width == 4 ? size / width : 0;
    char *text = must_alloc(TEXT_MAX_CHARACTER_SIZE * count + 1);
    char *end = text;
    for (size_t i = 0; i < count; i++) {
        uint32_t character = 0;
        memcpy(&character, (const char *)characters + i * width, width);
        bool is_escaped_byte = character >= 0xdc80 && character <= 0xdcff;
        if (is_escaped_byte)
            *end++ = (char)character;
        else
            end = text_put_character(end, character ?: 0xfffd);
    }
    *end = '\0';
    return must_realloc(text, (size_t)(end - text) + 1, 1);
}
