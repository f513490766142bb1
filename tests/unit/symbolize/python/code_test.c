#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "oracle.h"
#include "symbolize/runtimes/python/code.h"

static uint8_t *from_hex(const char *hex, size_t size)
{
    uint8_t *bytes = must_alloc(size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return bytes;
}

TestEachPython(code, every_instruction_has_the_line_that_python_gives_it)
{
    struct oracle oracle = oracle_start(python, "lines");
    size_t checked = 0;
    ARRAY_EACH(row, &oracle.rows) {
        uint32_t first_line = (uint32_t)row_number(row, 0);
        size_t size = strlen(row->fields[1]) / 2;
        AUTO_FREE uint8_t *table = from_hex(row->fields[1], size);
        for (char *rest = (char *)row->fields[2]; *rest;) {
            long start = strtol(rest, &rest, 10), end = strtol(rest, &rest, 10), line = strtol(rest, &rest, 10);
            for (long offset = start; offset < end; offset += 2, checked++) {
                uint32_t found = python_line_at((uint32_t)python->minor, table, size, first_line, (int32_t)offset);
                if (found != line)
                    cr_assert_fail("offset %ld of the code at line %u: %u, not %ld", offset, first_line, found, line);
            }
        }
    }
    cr_assert_gt(checked, 1000);
}

Test(code, an_instruction_with_no_line_has_the_one_before_and_one_past_the_end_has_none)
{
    const uint8_t ranges[] = {2, 3, 2, 0x80}, locations[] = {0xe8, 6, 0xf8};
    cr_assert_eq(python_line_at(10, ranges, sizeof ranges, 5, -1), 5);
    cr_assert_eq(python_line_at(10, ranges, sizeof ranges, 5, 2), 8);
    cr_assert_eq(python_line_at(10, ranges, sizeof ranges, 5, 4), 0);
    cr_assert_eq(python_line_at(11, locations, sizeof locations, 5, 2), 8);
    cr_assert_eq(python_line_at(11, locations, sizeof locations, 5, 4), 0);
}

static void assert_utf8(const void *characters, size_t size, unsigned width, const char *expected)
{
    AUTO_FREE char *text = python_text_to_utf8(characters, size, width);
    cr_assert_str_eq(text, expected);
}

Test(code, text_of_each_width_becomes_utf8)
{
    assert_utf8("caf\xe9", 4, 1, "café");
    assert_utf8(u"日本", 4, 2, "日本");
    assert_utf8(U"a🐍", 8, 4, "a🐍");
    assert_utf8((uint16_t[]){'a', 0xdcff}, 4, 2, "a\xff");
    assert_utf8((uint32_t[]){0, 0xd800, 0x110000}, 12, 4, "\ufffd\ufffd\ufffd");
}

Test(code, garbage_gives_bounded_results)
{
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        size_t size = 1 + (size_t)rand_r(&seed) % 64;
        AUTO_FREE uint8_t *bytes = must_alloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)rand_r(&seed);
        uint32_t line = python_line_at(8 + round % 4, bytes, size, (uint32_t)rand_r(&seed), rand_r(&seed) % 600);
        AUTO_FREE char *text = python_text_to_utf8(bytes, size, (unsigned)round % 5);
        if (line > INT32_MAX || strlen(text) > 3 * size)
            cr_assert_fail("round %d", round);
    }
}
