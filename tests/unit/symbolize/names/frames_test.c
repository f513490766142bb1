#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "binary.h"
#include "support/scratch.h"

static void assert_true_frames(const char *name)
{
    const char *path = fixture(name);
    CLEANUP(binary_close) struct binary binary = binary_open("/", path, NULL);
    const char *difference = binary_disagreement(&binary, path);
    cr_assert_null(difference, "%s", difference);
}

Test(frames, are_true_for_gcc)
{
    assert_true_frames("gcc");
    assert_true_frames("gcc_dwarf4");
    assert_true_frames("gcc_compressed");
}

Test(frames, are_true_for_clang)
{
    assert_true_frames("clang");
    assert_true_frames("clang_dwarf4");
}

Test(frames, are_true_after_link_time_optimisation)
{
    assert_true_frames("gcc_lto");
    assert_true_frames("gxx_lto");
    assert_true_frames("clang_lto");
}

Test(frames, are_true_with_split_dwarf)
{
    assert_true_frames("gcc_split");
    assert_true_frames("gcc_split_dwarf4");
    assert_true_frames("clang_split");
}

Test(frames, are_true_for_other_linkers)
{
    assert_true_frames("gcc_gold");
    assert_true_frames("gcc_mold");
}

Test(frames, are_qualified_in_cxx)
{
    assert_true_frames("gxx");
    assert_true_frames("clangxx");
}

Test(frames, are_true_for_both_rust_manglings)
{
    assert_true_frames("rust");
    assert_true_frames("rust_v0");
}

Test(plt, stubs_from_gnu_linkers_are_named)
{
    assert_true_frames("stubs_bfd");
    assert_true_frames("stubs_ibt");
    assert_true_frames("stubs_gold");
}

Test(plt, stubs_from_lld_are_named)
{
    assert_true_frames("stubs_lld");
}

Test(plt, stubs_from_mold_are_named)
{
    assert_true_frames("stubs_mold");
}

Test(frames, the_gcc_fixture_really_has_clones)
{
    CLEANUP(binary_close) struct binary binary = binary_open("/", fixture("gcc"), NULL);
    binary_symbol(&binary, "split.part.0");
#ifndef __aarch64__ /* GCC splits off no cold parts there. */
    binary_symbol(&binary, "has_cold_part.cold");
#endif
    binary_symbol(&binary, "cloned.constprop.0");
}

Test(frames, come_from_dwarf_when_there_are_no_symbols)
{
    shell("objcopy --strip-all --keep-section='.debug_*' '%s' app", fixture("gcc"));
    CLEANUP(binary_close) struct binary binary = binary_open(scratch_path(""), "/app", NULL);
    uint64_t elf_address, size;
    cr_assert_not(names_find_symbol(binary.names, "main", &elf_address, &size));
    cr_assert_null(binary_disagreement(&binary, fixture("gcc")));
}

Test(frames, give_the_line_where_their_function_starts)
{
    CLEANUP(binary_close) struct binary binary = binary_open("/", fixture("clang"), NULL);
    struct source_frame frames[NAMES_MAX_INLINE_DEPTH];
    names_describe(binary.names, binary_symbol(&binary, "main"), frames);
    shell("sed -n %up '%s' | grep -q 'int main'", frames[0].function_line, frames[0].file);
}

Test(frames, never_come_from_a_function_that_the_linker_discarded)
{
    const char *const names[] = {"discarded_bfd", "discarded_gold", "discarded_lld"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CLEANUP(binary_close) struct binary binary = binary_open("/", fixture(names[i]), NULL);
        uint64_t start, size;
        cr_assert(names_find_symbol(binary.names, "main", &start, &size));
        for (uint64_t address = start; address < start + size; address++)
            cr_assert_null(strstr(binary_describe(&binary, address), "filler"), "%s", names[i]);
        cr_assert_str_eq(binary_describe(&binary, binary_symbol(&binary, "_start")), "_start");
    }
}

static struct source_frame frame_of(const struct binary *binary, const char *symbol)
{
    struct source_frame frames[NAMES_MAX_INLINE_DEPTH];
    names_describe(binary->names, binary_symbol(binary, symbol), frames);
    return frames[0];
}

Test(frames, of_static_functions_have_their_file_without_dwarf)
{
    shell("echo 'static void first(void) {} void global(void) { first(); }"
          "static void part(void) __asm__(\"global.part.0\"); static void part(void) {}' > a.c;"
          "echo 'static void second(void) {}' > b.c; gcc -shared -fPIC a.c b.c -o both");
    CLEANUP(binary_close) struct binary binary = binary_open("/", scratch_path("both"), NULL);
    cr_assert_str_eq(frame_of(&binary, "first").file, "a.c");
    cr_assert_str_eq(frame_of(&binary, "second").file, "b.c");
    cr_assert_null(frame_of(&binary, "global").file);
    cr_assert_null(frame_of(&binary, "global.part.0").file);
}

Test(frames, have_no_function_line_in_a_file_other_than_their_functions)
{
    shell(
        "printf 'void here(void) {}\\nvoid away(void)\\n#line 7 \"rules.y\"\\n{}\\n' > a.c; gcc -g -shared a.c -o lib");
    CLEANUP(binary_close) struct binary binary = binary_open("/", scratch_path("lib"), NULL);
    cr_assert_eq(frame_of(&binary, "here").function_line, 1);
    struct source_frame away = frame_of(&binary, "away");
    cr_assert(strstr(away.file, "rules.y") && away.line == 7 && away.function_line == 0);
}
