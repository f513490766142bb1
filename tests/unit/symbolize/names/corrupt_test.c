#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "binary.h"

enum {
    ROUNDS = 150
};

/* Returns whether anything in the code still had a name. */
static bool describe_all(const char *bytes, size_t size, const GElf_Phdr *code)
{
    int fd = memfd_create("corrupt", MFD_CLOEXEC);
    cr_assert_eq(write(fd, bytes, size), (ssize_t)size);
    struct elf_file *file = elf_file_open(fd, -1, "/corrupt");
    if (!file)
        return false;
    struct debug_search search = {0};
    CLEANUP(binary_close) struct binary binary = {.file = file, .names = names_open(file, &search)};
    size_t name_bytes = 0;
    for (uint64_t offset = 0; offset < code->p_memsz; offset += 7) {
        struct source_frame frames[NAMES_MAX_INLINE_DEPTH];
        size_t count = names_describe(binary.names, code->p_vaddr + offset, frames);
        if (count < 1 || count > NAMES_MAX_INLINE_DEPTH)
            cr_assert_fail("%zu frames", count);
        for (size_t i = 0; i < count; i++)
            name_bytes += strlen(frames[i].function ?: "") + strlen(frames[i].file ?: "");
    }
    uint64_t elf_address, symbol_size;
    names_find_symbol(binary.names, "main", &elf_address, &symbol_size);
    free(names_advice(binary.names));
    return name_bytes > 0;
}

static void survive_damage(const char *name, uint64_t seed)
{
    CLEANUP(binary_close) struct binary intact = binary_open("/", fixture(name), NULL);
    const GElf_Phdr *code = elf_file_segment_at(intact.file, elf64_getehdr(intact.file->elf)->e_entry);
    size_t size, named = 0;
    AUTO_FREE char *original = file_read_fd(intact.file->fd, &size);
    AUTO_FREE char *bytes = must_alloc(size);
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(bytes, original, size);
        for (uint64_t hits = 1 + random_next(&seed) % 60; hits; hits--)
            bytes[random_next(&seed) % size] = (char)random_next(&seed);
        named += describe_all(bytes, round % 5 ? size : random_next(&seed) % size, code);
    }
    cr_assert_gt(named, ROUNDS / 2, "the damage to %s is too heavy to reach the readers", name);
}

Test(corrupt, files_are_named_as_far_as_they_can_be, .timeout = 120)
{
    const char *const names[] = {"gcc", "gcc_dwarf4", "gcc_compressed", "gxx_lto", "stubs_ibt", "clangxx"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        survive_damage(names[i], i);
}
