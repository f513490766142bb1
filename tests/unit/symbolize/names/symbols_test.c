#include <criterion/criterion.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "binary.h"
#include "support/scratch.h"

static void assert_exported_names(const struct binary *binary)
{
    uint64_t sized = binary_symbol(binary, "sized"), variable, size;
    cr_assert_str_eq(binary_describe(binary, sized), "sized");
    cr_assert_str_eq(binary_describe(binary, sized + 15), "sized");
    cr_assert_str_eq(binary_describe(binary, sized + 16), "?");
    cr_assert_str_eq(binary_describe(binary, binary_symbol(binary, "last")), "last");
    cr_assert(names_find_symbol(binary->names, "variable", &variable, &size));
    cr_assert_eq(size, 24);
    cr_assert_str_eq(binary_describe(binary, variable), "?");
}

Test(symbols, a_label_reaches_the_next_symbol_in_a_full_table)
{
    CLEANUP(binary_close) struct binary binary = binary_open("/", fixture("symbols"), NULL);
    assert_exported_names(&binary);
    cr_assert_str_eq(binary_describe(&binary, binary_symbol(&binary, "label") + 15), "label");
    cr_assert_str_eq(binary_describe(&binary, binary_symbol(&binary, "label") + 16), "hidden");
}

Test(symbols, a_stripped_function_does_not_take_its_neighbours_name)
{
    const char *const options[] = {"--strip-all", "--discard-all"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        shell("strip %s -o lib '%s'", options[i], fixture("symbols"));
        CLEANUP(binary_close) struct binary binary = binary_open(scratch_path(""), "/lib", NULL);
        assert_exported_names(&binary);
        cr_assert_str_eq(binary_describe(&binary, binary_symbol(&binary, "label") + 16), "?");
    }
}

/* Writes what the loader made of a library: its segments as they are in memory, and no sections. */
static void copy_from_memory(const char *library, const char *copy)
{
    void *handle = dlopen(library, RTLD_NOW);
    struct link_map *loaded = NULL;
    cr_assert(handle && dlinfo(handle, RTLD_DI_LINKMAP, &loaded) == 0);
    CLEANUP(binary_close) struct binary original = binary_open("/", library, NULL);
    AUTO_CLOSE int fd = open(copy, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const char *base = (const char *)loaded->l_ld - elf_file_segment(original.file, PT_DYNAMIC)->p_vaddr;
    ARRAY_EACH(segment, &original.file->segments) {
        if (segment->p_type == PT_LOAD)
            cr_assert_geq(pwrite(fd, base + segment->p_vaddr, segment->p_filesz, (off_t)segment->p_offset), 0);
    }
    Elf64_Ehdr header = *elf64_getehdr(original.file->elf);
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    cr_assert_eq(pwrite(fd, &header, sizeof header, 0), sizeof header);
    dlclose(handle);
}

Test(symbols, are_found_in_a_library_copied_from_memory)
{
    const char *const names[] = {"symbols", "symbols_sysv"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        copy_from_memory(fixture(names[i]), scratch_path("lib"));
        CLEANUP(binary_close) struct binary binary = binary_open(scratch_path(""), "/lib", NULL);
        assert_exported_names(&binary);
    }
}

Test(symbols, are_found_in_a_file_whose_section_headers_were_zeroed)
{
    shell("cp '%s' lib; for at in 40 44 60; do dd if=/dev/zero of=lib bs=1 seek=$at count=4 conv=notrunc; done",
          fixture("symbols"));
    CLEANUP(binary_close) struct binary binary = binary_open(scratch_path(""), "/lib", NULL);
    assert_exported_names(&binary);
}

Test(symbols, libc_functions_go_by_their_public_names)
{
    struct link_map *libc = NULL;
    cr_assert_eq(dlinfo(dlopen("libc.so.6", RTLD_NOW), RTLD_DI_LINKMAP, &libc), 0);
    CLEANUP(binary_close) struct binary binary = binary_open("/", libc->l_name, NULL);
    const char *const names[] = {"clock_gettime",
                                 "malloc",
                                 "free",
                                 "raise",
                                 "write",
                                 "read",
                                 "open",
                                 "puts",
                                 "nanosleep",
                                 "fork",
                                 "lseek",
                                 "pthread_mutex_lock",
                                 "pthread_cond_wait"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct source_frame frames[NAMES_MAX_INLINE_DEPTH];
        names_describe(binary.names, binary_symbol(&binary, names[i]), frames);
        cr_expect_str_eq(frames[0].function, names[i]);
    }
}

Test(symbols, an_import_is_not_a_definition)
{
    CLEANUP(binary_close) struct binary binary = binary_open("/", fixture("stubs_bfd"), NULL);
    uint64_t elf_address, size;
    cr_assert_not(names_find_symbol(binary.names, "getpid", &elf_address, &size));
}
