#include <criterion/criterion.h>
#include <locale.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "support/scratch.h"

static const char *printable(const char *bytes)
{
    return scratch_own(text_printable(bytes));
}

Test(text, leaves_valid_characters_alone)
{
    cr_assert_str_eq(printable("vec<é>::長さ 🔥"), "vec<é>::長さ 🔥");
}

Test(text, spells_out_controls_and_invalid_sequences)
{
    cr_assert_str_eq(printable("\n\x1b\x7f\xc2\x9b"), "\\x0a\\x1b\\x7f\\xc2\\x9b");
    cr_assert_str_eq(printable("overlong \xc0\xaf"), "overlong \\xc0\\xaf");
    cr_assert_str_eq(printable("surrogate \xed\xa0\x80"), "surrogate \\xed\\xa0\\x80");
    cr_assert_str_eq(printable("not in XML \xef\xbf\xbf"), "not in XML \\xef\\xbf\\xbf");
    cr_assert_str_eq(printable("cut \xe9\x95"), "cut \\xe9\\x95");
}

Test(text, turns_random_bytes_into_utf8_that_needs_no_more_escaping)
{
    cr_assert_not_null(setlocale(LC_CTYPE, "C.UTF-8"));
    uint64_t state = 3;
    for (int round = 0; round < 2000; round++) {
        char bytes[16] = {0};
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(1 + random_next(&state) % 255);
        AUTO_FREE char *once = text_printable(bytes);
        AUTO_FREE char *twice = text_printable(once);
        cr_assert(mbstowcs(NULL, once, 0) != (size_t)-1 && strcmp(once, twice) == 0, "%s", once);
    }
}
