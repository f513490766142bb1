/* A few bytes of a binary must not make perfspy fill its memory. */
#include <criterion/criterion.h>
#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "symbolize/unwind/cfi_check.h"
#include "symbolize/unwind/fde_index.h"

static bool passes_with_remembered_states(uint32_t count)
{
    struct elf_file *file = elf_file_open(file_open(O_RDONLY, "/proc/self/exe"), -1, "");
    /* A CIE of version 1 with no augmentation, and then the head of an FDE that refers to it. */
    const uint32_t head[] = {12, 0, 0x78010001, 16, 20 + count, 20, 0x1000, 0, 16, 0};
    AUTO_FREE char *bytes = memcpy(must_alloc(sizeof head + count), head, sizeof head);
    memset(bytes + sizeof head, DW_CFA_remember_state, count);
    bool passes = cfi_check_eh_frame(file->elf, &(Elf_Data){.d_buf = bytes, .d_size = sizeof head + count}, NULL, 0);
    elf_file_close(file);
    return passes;
}

Test(unwind_limits, an_entry_that_remembers_too_many_states_is_refused)
{
    cr_assert(passes_with_remembered_states(8));
    cr_assert_not(passes_with_remembered_states(4096));
}

Test(unwind_limits, a_huge_table_in_a_sparse_file_is_not_read)
{
    size_t size;
    AUTO_FREE char *bytes = file_read(&size, "/proc/self/exe");
    struct elf_file *file = elf_file_open(file_open(O_RDONLY, "/proc/self/exe"), -1, "");
    GElf_Shdr header;
    Elf64_Shdr *headers = (Elf64_Shdr *)(bytes + ((const Elf64_Ehdr *)bytes)->e_shoff);
    headers[elf_ndxscn(elf_file_section(file, ".eh_frame", &header))].sh_size = 2ULL * ELF_MAX_TABLE_SIZE;
    elf_file_close(file);
    int fd = memfd_create("sparse", MFD_CLOEXEC);
    cr_assert(write(fd, bytes, size) == (ssize_t)size && ftruncate(fd, 3LL * ELF_MAX_TABLE_SIZE) == 0);

    file = elf_file_open(fd, -1, "");
    struct fde_index index;
    fde_index_init(&index, file);
    cr_assert_lt(index.eh_frame->d_size, size);
    cr_assert_gt(index.ranges.count, 0, "its segment still has the table");
    fde_index_deinit(&index);
    elf_file_close(file);
}
