#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "support/scratch.h"
#include "symbolize/names/demangle.h"

static const char *demangled(const char *symbol)
{
    return scratch_own(symbol_demangle(symbol));
}

Test(demangle, leaves_only_the_name)
{
    static const char *const cases[][2] = {
        {"work.constprop.0.isra.12.cold", "work"},
        {"work.lto_priv.0", "work"},
        {"work.llvm.1234567", "work"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"__GI___libc_write", "__libc_write"},
        {"main.init.0", "main.init.0"},
        {".cold", ".cold"},
        {"_ZNK4shop4Cart5totalEi.part.0", "shop::Cart::total"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_ZN4shop4nameB5cxx11Ev", "shop::name"},
        {"_ZN12_GLOBAL__N_14TillclEv", "(anonymous namespace)::Till::operator()"},
        {"_ZZNK4Cart3runEiENKUliE_clEi", "Cart::run::{lambda(int)#1}::operator()"},
        {"_ZThn8_N4Cart3runEi", "non-virtual thunk to Cart::run"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
        {"_RNvNtCs1234_4shop4till4ring", "shop::till::ring"},
        {"_ZN4shop14$u8ba1$$u7b97$17h0123456789abcdefE", "shop::计算"},
        {"_ZN44_$LT$Gr$uf6$$udf$e$u20$as$u20$shop..Till$GT$9z$ue4$hle17h0000000000000001E.7",
         "<Größe as shop::Till>::zähle"},
        {"_ZN4shop28run$LT$fn$LP$$RP$.$GT$u8$GT$28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
         "shop::run<fn()->u8>::{{closure}}"},
        {"_ZN4shop13$u0$$u110000$17h0123456789abcdefE", "shop::$u0$$u110000$"},
        {"_RNvNtCs4r2DG4qigq0_4shop7CFGuard9ring_HJ_G", "shop::CFGuard::ring_HJ_G"},
        {"_Znonsense!", "_Znonsense!"},
        {"_Reset", "_Reset"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(demangled(cases[i][0]), cases[i][1]);
}

Test(demangle, handles_the_long_names_of_real_templates)
{
    const char *symbol = "_ZN";
    for (int i = 0; i < 300; i++)
        symbol = scratch_format("%s4shop", symbol);
    cr_assert_eq(strncmp(demangled(scratch_format("%sEv", symbol)), "shop::shop::", 12), 0);
}

Test(demangle, gives_up_on_names_that_would_never_finish, .timeout = 60)
{
    /* Each template argument is a pair of the one before it. */
    const char *doubling = "_Z1fI1pIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        doubling = scratch_format("%sS0_IS%c_S%c_E", doubling, *digit, *digit);
    doubling = scratch_format("%sEvv", doubling);
    cr_assert_str_eq(demangled(doubling), doubling);

    const char *lifetimes = "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1c";
    cr_assert_str_eq(demangled(lifetimes), lifetimes);

    char nested[4000] = "_Z1fI";
    memset(nested + strlen(nested), 'P', sizeof nested - 10);
    const char *deep = scratch_format("%siEvv", nested);
    cr_assert_str_eq(demangled(deep), deep);
}

Test(demangle, cuts_a_very_long_name_short)
{
    const char *symbol = scratch_format("_Z1fI200n%0199d", 0);
    for (int i = 0; i < 100; i++)
        symbol = scratch_format("%sS0_", symbol);
    const char *name = demangled(scratch_format("%sEvv", symbol));
    cr_assert_lt(strlen(name), 10000);
    cr_assert_str_eq(name + strlen(name) - 3, "...");
}
