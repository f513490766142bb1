#include <criterion/criterion.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "oracle.h"
#include "support/command.h"
#include "support/scratch.h"
#include "symbolize/runtimes/python/objects.h"

#define COOKIE "0x7970677562656478"

TestEachPython(interpreter, the_layout_leads_from_the_runtime_to_the_thread_and_the_gil)
{
    struct oracle oracle = oracle_start(python, "nothing");
    const struct python_layout *layout = &oracle.interpreter.layout;
    const char *version = python->minor <= 10 ? scratch_format("3.%d", python->minor) : oracle.version;
    cr_assert_str_eq(oracle.interpreter.version, scratch_format("%s%s", version, python->is_free_threaded ? "t" : ""));

    struct python_reader reader = python_reader_for(&oracle.interpreter, oracle.pid);
    uint64_t interpreter = python_read_word(&reader, oracle.runtime_address + layout->runtime_interpreters);
    cr_assert_eq(python_read_word(&reader, interpreter + oracle.interpreter.interpreter_modules), oracle.modules);
    cr_assert_eq(python_read_word(&reader, interpreter + layout->interpreter_threads), oracle.thread_state);
    cr_assert_eq(python_read_word(&reader, oracle.thread_state + layout->thread_id), oracle.thread_id);
    uint64_t gil = layout->runtime_gil ? oracle.runtime_address + layout->runtime_gil
                                       : python_read_word(&reader, interpreter + layout->interpreter_gil);
    cr_assert_eq(python_read_word(&reader, gil + layout->gil_interval), 5000, "the default switch interval, in µs");
}

TestEachPython(interpreter, a_renamed_copy_with_no_section_headers_is_recognised_alike)
{
    struct oracle oracle = oracle_start(python, "nothing");
    const char *path = scratch_path("renamed");
    command_run(ARGV("install", "-m", "600", oracle.binary, path));
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    Elf64_Ehdr header;
    cr_assert_eq(pread(fd, &header, sizeof header, 0), sizeof header);
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    cr_assert_eq(pwrite(fd, &header, sizeof header, 0), sizeof header);

    struct python_interpreter copy;
    cr_assert_eq(recognise_path(path, &copy), PYTHON_SUPPORTED);
    cr_assert_eq(copy.runtime_elf_address, oracle.interpreter.runtime_elf_address);
    cr_assert_arr_eq(&copy.layout, &oracle.interpreter.layout, sizeof copy.layout);
}

static void assert_pretender(const char *const *flags, enum python_support support, const char *version)
{
    const char *path = scratch_path("pretender");
    command_run(command_join(ARGV("gcc", scratch_format("%s/pretender.c", FIXTURE_DIR), "-o", path), flags));
    struct python_interpreter interpreter;
    cr_assert_eq(recognise_path(path, &interpreter), support, "%s", version);
    cr_assert_str_eq(interpreter.version, version);
}

Test(interpreter, a_program_that_links_it_in_is_cpython_and_one_that_imports_it_is_not)
{
    assert_pretender(ARGV("-DRUNTIME=1", "-DVERSION=0x030c04f0"), PYTHON_SUPPORTED, "3.12.4");
    assert_pretender(ARGV("-DRUNTIME=1", "-DVERSION=0x030b00c1", "-rdynamic", "-s", "-Wl,--hash-style=sysv"),
                     PYTHON_SUPPORTED, "3.11.0rc1");
    assert_pretender(ARGV("-DRUNTIME=1", "-DVERSION=0x030c04f0", "-DIMPORTS", "-shared", "-fPIC"), PYTHON_ABSENT, "");
}

Test(interpreter, a_version_with_no_layout_is_named_but_unsupported)
{
    assert_pretender(ARGV("-DRUNTIME=1"), PYTHON_UNSUPPORTED, "older than 3.8");
    assert_pretender(ARGV("-DRUNTIME=1", "-DVERSION=0x030c00b2"), PYTHON_UNSUPPORTED, "3.12.0b2");
    assert_pretender(ARGV("-DRUNTIME=" COOKIE ",0x036301f0,1"), PYTHON_UNSUPPORTED, "3.99.1t");
}

Test(interpreter, published_offsets_that_make_no_sense_are_refused)
{
    assert_pretender(ARGV("-DRUNTIME=1", "-DVERSION=0x030d01f0"), PYTHON_UNSUPPORTED, "3.13.1");
    assert_pretender(ARGV("-DRUNTIME=" COOKIE ",0x030d01f0,0"), PYTHON_UNSUPPORTED, "3.13.1");
    assert_pretender(ARGV("-DRUNTIME=" COOKIE ",0x030d01f0,0,[3 ... 200]=-1"), PYTHON_UNSUPPORTED, "3.13.1");
}
