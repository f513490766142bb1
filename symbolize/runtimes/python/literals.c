#include "symbolize/runtimes/python/literals.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/code.h"

enum {
    MAX_FLOAT_DIGITS = 17,
    MIN_PLAIN_EXPONENT = -4,
    MAX_PLAIN_EXPONENT = 15,
    GROUP_DIGITS = 9,
    GROUP_BASE = 1000000000,
    MAX_ESCAPE_SIZE = 10, /* \U0010ffff */
};

char *python_float_literal(double value)
{
    if (isnan(value))
        return must_strdup("nan");
    if (isinf(value))
        return must_strdup(value < 0 ? "-inf" : "inf");

    char shortest[32];
    int decimals = 0;
    for (; decimals < MAX_FLOAT_DIGITS; decimals++) {
        snprintf(shortest, sizeof shortest, "%.*e", decimals, value);
        if (strtod(shortest, NULL) == value)
            break;
    }
    int exponent = (int)strtol(strchr(shortest, 'e') + 1, NULL, 10);
    if (exponent < MIN_PLAIN_EXPONENT || exponent > MAX_PLAIN_EXPONENT)
        return must_strdup(shortest);
    return must_format("%.*f", decimals > exponent ? decimals - exponent : 1, value);
}

char *python_int_literal(const struct python_int *number, unsigned digit_bits)
{
    AUTO_FREE ARRAY(uint32_t) groups = {0};
    ARRAY_PUSH(&groups, 0);
    for (size_t i = number->digits.count; i-- > 0;) {
        uint64_t carry = number->digits.items[i];
        ARRAY_EACH(group, &groups) {
            carry += (uint64_t)*group << digit_bits;
            *group = (uint32_t)(carry % GROUP_BASE);
            carry /= GROUP_BASE;
        }
        for (; carry; carry /= GROUP_BASE)
            ARRAY_PUSH(&groups, (uint32_t)(carry % GROUP_BASE));
    }

    size_t size = groups.count * GROUP_DIGITS + sizeof "-";
    char *text = must_alloc(size);
    int length = snprintf(text, size, "%s%u", number->is_negative ? "-" : "", groups.items[groups.count - 1]);
    for (size_t i = groups.count - 1; i-- > 0;)
        length += snprintf(text + length, size - (size_t)length, "%0*u", GROUP_DIGITS, groups.items[i]);
    return text;
}

static bool is_printable(uint32_t character)
{
    /* Controls, spaces, marks of direction, surrogates and private use. */
    static const uint32_t hidden[][2] = {
        {0, 0x1f},        {0x7f, 0xa0},     {0xad, 0xad},     {0x61c, 0x61c},   {0x1680, 0x1680},
        {0x180e, 0x180e}, {0x2000, 0x200f}, {0x2028, 0x202f}, {0x205f, 0x206f}, {0x3000, 0x3000},
        {0xd800, 0xf8ff}, {0xfeff, 0xfeff}, {0xfff0, 0xfffb}, {0xfffe, 0xffff}, {0xe0000, 0xe00ff},
    };
    for (size_t i = 0; i < COUNT_OF(hidden); i++) {
        if (character >= hidden[i][0] && character <= hidden[i][1])
            return false;
    }
    return character < 0xe01f0;
}

static uint32_t character_at(const struct python_text *text, size_t index)
{
    uint32_t character = 0;
    memcpy(&character, (const char *)text->characters + index * text->width, text->width);
    return character;
}

static bool contains(const struct python_text *text, uint32_t character)
{
    for (size_t i = 0; i < text->length; i++) {
        if (character_at(text, i) == character)
            return true;
    }
    return false;
}

static char *spell(uint32_t character, char quote, bool is_bytes)
{
    if (character == '\\' || character == (uint32_t)quote)
        return must_format("\\%c", (char)character);
    if (character == '\n' || character == '\r' || character == '\t')
        return must_strdup(character == '\n' ? "\\n" : character == '\r' ? "\\r" : "\\t");
    if (is_printable(character) && !(is_bytes && character > 0x7f))
        return python_text_to_utf8(&character, sizeof character, sizeof character);
    if (character <= 0xff)
        return must_format("\\x%02x", character);
    return character <= 0xffff ? must_format("\\u%04x", character) : must_format("\\U%08x", character);
}

char *python_text_literal(const struct python_text *text, bool is_bytes)
{
    char quote = contains(text, '\'') && !contains(text, '"') ? '"' : '\'';
    char *literal = must_zalloc(text->length * MAX_ESCAPE_SIZE + sizeof "b''");
    char *end = literal;
    if (is_bytes)
        *end++ = 'b';
    *end++ = quote;
    for (size_t i = 0; i < text->length; i++) {
        AUTO_FREE char *spelling = spell(character_at(text, i), quote, is_bytes);
        end = stpcpy(end, spelling);
    }
    *end = quote;
    return literal;
}
