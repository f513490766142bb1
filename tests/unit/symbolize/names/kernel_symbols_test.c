#include <criterion/criterion.h>
#include <string.h>

#include "support/scratch.h"
#include "symbolize/names/kernel_symbols.h"

Test(kernel_symbols, name_code_and_nothing_else)
{
    const char *path = scratch_write("kallsyms", "ffffffffc0000000 t poll.isra.0\t[driver]\n"
                                                 "ffffffff81000000 T startup\n"
                                                 "ffffffff81000000 T _stext\n"
                                                 "ffffffff81000100 T _etext\n"
                                                 "ffffffff82000000 D jiffies\n");
    struct kernel_symbols *symbols;
    cr_assert_null(kernel_symbols_load(path, &symbols));
    cr_assert_str_eq(kernel_symbols_lookup(symbols, 0xffffffff810000ff), "startup");
    cr_assert_str_eq(kernel_symbols_lookup(symbols, 0xffffffffc0000010), "poll");
    cr_assert_null(kernel_symbols_lookup(symbols, 0x1000));
    cr_assert_null(kernel_symbols_lookup(symbols, 0xffffffff81000100));
    cr_assert_null(kernel_symbols_lookup(symbols, 0xffffffff82000000));
    cr_assert_null(kernel_symbols_lookup(symbols, 0xffffffffc1000000));
    kernel_symbols_free(symbols);
}

Test(kernel_symbols, hidden_addresses_are_an_error_with_the_fix)
{
    struct kernel_symbols *symbols;
    struct error *error = kernel_symbols_load(scratch_write("kallsyms", "0000000000000000 T startup\n"), &symbols);
    cr_assert_not_null(error);
    cr_assert_not_null(strstr(error->hint, "kptr_restrict"));
    error_free(error);
}
