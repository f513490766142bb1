/* An open ELF file. Its contents are untrusted, and are read rather than mapped, so truncation cannot fault us. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/array.h"

#define VDSO_NAME "[vdso]"

enum {
    BUILD_ID_MAX_SIZE = 64
};

struct elf_file {
    Elf *elf;
    int fd;
    int root_fd;                              /* The root directory of the process that mapped it, or -1. */
    char *path;                               /* As that process names it; or VDSO_NAME. */
    char build_id[2 * BUILD_ID_MAX_SIZE + 1]; /* In hex; empty if it has none. */
    bool is_go;                               /* It has the runtime of Go. */
    ARRAY(GElf_Phdr) segments;
    ARRAY(void *) inflated; /* Sections that libelf points to, and does not free. */
};

/* Takes over `fd` and duplicates `root_fd`. NULL if it is not a 64-bit ELF file.
 * A file rebuilt from a process's memory has program headers, but no sections. */
struct elf_file *elf_file_open(int fd, int root_fd, const char *path);
void elf_file_close(struct elf_file *file);

/* The first section of that name with contents in the file, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* A sparse file can claim any size, so no table but DWARF's is read into memory if it is larger than this. */
#define ELF_MAX_TABLE_SIZE (1 << 30)

/* The same for a section that is to be read whole: NULL also if it is too large. */
Elf_Scn *elf_file_table(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* The first segment of that type, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/* The loaded segment whose bytes in the file include `elf_address`, or NULL.
 * An ELF address is one that the file's own tables use: a runtime address less the load bias. */
const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t elf_address);

/* Copies what the file loads at `elf_address`. False unless all `size` bytes are there. */
bool elf_file_read(const struct elf_file *file, uint64_t elf_address, void *buffer, size_t size);

/* Copies as many of those bytes as are there, and returns how many. */
size_t elf_file_read_some(const struct elf_file *file, uint64_t elf_address, void *buffer, size_t size);

/* The value of the first dynamic entry with that tag, or else `fallback`. It needs no section headers. */
uint64_t elf_file_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t fallback);

/* What to subtract from a runtime address in this executable mapping of the file to get its ELF address. */
bool elf_file_load_bias(const struct elf_file *file, uint64_t start, uint64_t end, uint64_t file_offset,
                        uint64_t *load_bias);
