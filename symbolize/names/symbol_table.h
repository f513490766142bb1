/* The function symbols of a binary and of its debug file, by address. */
#pragma once

#include "symbolize/elf_file.h"

struct symbol_table;

/* `debug_file` may be NULL. Both files must outlive the result. */
struct symbol_table *symbol_table_open(const struct elf_file *file, const struct elf_file *debug_file);
void symbol_table_close(struct symbol_table *table);

/* The best known alias of the function that covers the address, still mangled; or NULL. */
const char *symbol_table_lookup(const struct symbol_table *table, uint64_t elf_address);
