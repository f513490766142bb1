/* Reads one of an ELF file's symbol tables as it lies in the file. */
#pragma once

#include "symbolize/elf_file.h"

struct symbol_reader {
    const Elf64_Sym *symbols;
    size_t count;
    const char *strings;
    size_t strings_size;
    const Elf64_Versym *versions; /* One for each symbol, or NULL. */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM; the latter needs no section headers. A missing or broken table has no symbols.
 * The memory belongs to `file`. */
struct symbol_reader symbol_reader_open(const struct elf_file *file, uint32_t type);

/* NULL if the symbol has no name. */
const char *symbol_reader_name(const struct symbol_reader *reader, size_t index);

/* Whether it is an old version of a symbol, kept only for programs that were linked against it. */
bool symbol_reader_is_obsolete(const struct symbol_reader *reader, size_t index);

/* Finds a function or variable that the table defines, preferring a current, global one. */
bool symbol_reader_find(const struct symbol_reader *reader, const char *name, uint64_t *elf_address, uint64_t *size);

/* A section's entries, or NULL unless they are of that type, aligned, and few enough to hold in memory. */
const void *section_entries(Elf_Scn *section, Elf_Type type, size_t *size);
