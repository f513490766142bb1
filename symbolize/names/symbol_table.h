/* The function symbols of a binary and of its debug file, by address. */
#pragma once

#include "symbolize/elf_file.h"

struct code_symbol {
    uint64_t start, end;
    const char *name;       /* Still mangled. */
    const char *file;       /* For a static function, the name of its source file, without folders; or NULL. */
    bool is_whole_function; /* As opposed to a label or a cold part, which no call enters. */
};

struct symbol_table;

/* `debug_file` may be NULL. Both files must outlive the result. */
struct symbol_table *symbol_table_open(const struct elf_file *file, const struct elf_file *debug_file);
void symbol_table_close(struct symbol_table *table);

/* The best known alias of the function that covers the address, or NULL. */
const struct code_symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_address);

static inline const char *symbol_table_name_at(const struct symbol_table *table, uint64_t elf_address)
{
    const struct code_symbol *symbol = symbol_table_find(table, elf_address);
    return symbol ? symbol->name : NULL;
}
