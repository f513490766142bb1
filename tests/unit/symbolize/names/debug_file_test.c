#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "binary.h"
#include "support/process.h"
#include "support/scratch.h"
#include "symbolize/names/debuginfod.h"

/* Leaves a stripped root/opt/app that links to app.debug, which is not yet anywhere that would be searched. */
static void split_program(const char *name)
{
    shell("mkdir -p root/opt; objcopy --only-keep-debug '%s' app.debug;"
          "objcopy --strip-all --add-gnu-debuglink=app.debug '%s' root/opt/app",
          fixture(name), fixture(name));
}

static void place(const char *path)
{
    shell("mkdir -p \"$(dirname '%s')\"; cp app.debug '%s'", path, path);
}

static bool is_named(const char *name, const struct debug_search *search)
{
    CLEANUP(binary_close) struct binary binary = binary_open(scratch_path("root"), "/opt/app", search);
    return binary_disagreement(&binary, fixture(name)) == NULL;
}

static void assert_advice(const char *path, const struct debug_search *search, const char *expected)
{
    CLEANUP(binary_close) struct binary binary = binary_open(scratch_path("root"), path, search);
    AUTO_FREE char *advice = names_advice(binary.names);
    cr_assert_not_null(strstr(advice, expected), "%s", advice);
}

static const char *build_id(const char *name)
{
    CLEANUP(binary_close) struct binary binary = binary_open("/", fixture(name), NULL);
    return scratch_format("%s", binary.file->build_id);
}

Test(debug_file, is_found_in_each_usual_place)
{
    split_program("gcc");
    const char *id = build_id("gcc");
    struct debug_search search = {.dirs = ARGV(scratch_path("missing"), scratch_path("dir")), .dir_count = 2};
    const char *const places[] = {
        "root/opt/app.debug",
        "root/opt/.debug/app.debug",
        "root/usr/lib/debug/opt/app.debug",
        scratch_format("root/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2),
        scratch_format("dir/.build-id/%.2s/%s.debug", id, id + 2),
        "dir/app.debug",
        "dir/opt/app.debug",
        "dir/app",
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        cr_assert_not(is_named("gcc", &search));
        place(places[i]);
        cr_assert(is_named("gcc", &search), "%s", places[i]);
        shell("rm '%s'", places[i]);
    }
}

Test(debug_file, and_a_binary_may_be_compressed_with_zstd)
{
    split_program("gcc");
    shell("objcopy --compress-debug-sections=zstd app.debug root/opt/app.debug");
    cr_assert(is_named("gcc", NULL));
    shell("rm root/opt/*; objcopy --compress-debug-sections=zstd '%s' root/opt/app", fixture("gcc"));
    cr_assert(is_named("gcc", NULL));
}

Test(debug_file, that_cannot_be_unpacked_is_noticed)
{
    split_program("gcc");
    /* This spoils the magic number of each zstd frame. */
    shell("objcopy --compress-debug-sections=zstd app.debug; "
          "LC_ALL=C sed 's/\\x28\\xb5\\x2f\\xfd/junk/g' app.debug > root/opt/app.debug");
    CLEANUP(binary_close) struct binary binary = binary_open(scratch_path("root"), "/opt/app", NULL);
    names_dwarf(binary.names);
    cr_assert(names_has_packed_section(binary.names));
}

static uint64_t symbol_of_fixture(const char *name, const char *symbol)
{
    CLEANUP(binary_close) struct binary binary = binary_open("/", fixture(name), NULL);
    return binary_symbol(&binary, symbol);
}

static const char *describe_in_root(uint64_t elf_address)
{
    CLEANUP(binary_close) struct binary binary = binary_open(scratch_path("root"), "/opt/app", NULL);
    return binary_describe(&binary, elf_address);
}

Test(debug_file, may_be_packed_into_the_binary)
{
    require_program("xz");
    split_program("gcc");
    uint64_t main_address = symbol_of_fixture("gcc", "main");
    cr_assert_str_eq(describe_in_root(main_address), "?");
    shell(
        "strip --strip-debug app.debug; xz app.debug; objcopy --add-section .gnu_debugdata=app.debug.xz root/opt/app");
    cr_assert_str_eq(describe_in_root(main_address), "main");
}

Test(debug_file, of_split_dwarf_is_sought_in_the_targets_root_and_must_be_a_regular_file)
{
    const char *path = fixture("gcc_split"), *dwo = scratch_format("%s-inlined.dwo", path);
    shell("mkdir -p root/opt dir; cp '%s' root/opt/app", path);
    cr_assert_not(is_named("gcc_split", NULL));
    shell("mkfifo root/opt/gcc_split-inlined.dwo");
    cr_assert_not(is_named("gcc_split", NULL));
    shell("cp '%s' dir", dwo);
    cr_assert(is_named("gcc_split", &(struct debug_search){.dirs = ARGV(scratch_path("dir")), .dir_count = 1}));
    shell("rm root/opt/*.dwo; cp '%s' root/opt", dwo);
    cr_assert(is_named("gcc_split", NULL));
}

Test(debug_file, of_another_build_is_refused)
{
    split_program("gcc");
    shell("objcopy --only-keep-debug '%s' root/opt/app.debug", fixture("clang"));
    CLEANUP(binary_close) struct binary binary = binary_open(scratch_path("root"), "/opt/app", NULL);
    cr_assert_null(names_dwarf(binary.names));
}

Test(debug_file, without_a_build_id_must_match_the_checksum)
{
    split_program("gcc_no_id");
    place("root/opt/app.debug");
    cr_assert(is_named("gcc_no_id", NULL));
    shell("echo >> root/opt/app.debug");
    cr_assert_not(is_named("gcc_no_id", NULL));
}

Test(debug_file, is_neither_a_pipe_nor_outside_the_root)
{
    split_program("gcc");
    shell("ln -s \"$PWD/app.debug\" root/opt/app.debug; mkdir root/opt/.debug; mkfifo root/opt/.debug/app.debug");
    cr_assert_not(is_named("gcc", NULL));
}

Test(debug_file, shared_by_dwz_is_found_inside_the_root_only)
{
    require_program("dwz");
    const char *shared = scratch_path("shared.debug");
    shell("mkdir -p root/opt; cp '%s' root/opt/app; cp root/opt/app twin; dwz -m '%s' root/opt/app twin",
          fixture("gxx"), shared);
    cr_assert_not(is_named("gxx", NULL));
    assert_advice("/opt/app", NULL, "dwz");
    cr_assert(is_named("gxx", &(struct debug_search){.dirs = ARGV(scratch_path("")), .dir_count = 1}));
    shell("mkdir -p \"root/$PWD\"; mv shared.debug \"root/$PWD\"");
    cr_assert(is_named("gxx", NULL));
}

Test(debuginfod, is_used_only_when_asked)
{
    setenv("DEBUGINFOD_URLS", scratch_format("file://%s", scratch_path("server")), 1);
    setenv("DEBUGINFOD_CACHE_PATH", scratch_path("cache"), 1);
    if (debuginfod_missing_step())
        cr_skip_test("libdebuginfod1 is not installed");
    split_program("gcc");
    place(scratch_format("server/buildid/%s/debuginfo", build_id("gcc")));
    struct debug_search search = {.use_debuginfod = true};
    cr_assert_not(is_named("gcc", NULL));
    cr_assert(is_named("gcc", &search));
    unsetenv("DEBUGINFOD_URLS");
    assert_advice("/opt/app", &search, "set DEBUGINFOD_URLS");
}

Test(advice, names_the_package_that_the_targets_dpkg_knows)
{
    split_program("gcc");
    shell("cd root; mkdir -p var/lib/dpkg/info usr/lib; cp opt/app usr/lib/libc.so.6; cp opt/app opt/ap;"
          "cd var/lib/dpkg; printf 'Package: %%s\\nArchitecture: amd64\\n\\n' libc6 shop > status;"
          "echo /lib/libc.so.6 > info/libc6:amd64.list; printf '/opt\\n/opt/app\\n' > info/shop.list");
    assert_advice("/opt/app", NULL, "Install shop-dbgsym");
    assert_advice("/usr/lib/libc.so.6", NULL, "Install libc6-dbg,");
    assert_advice("/opt/ap", NULL, "Build it with -g");
}
