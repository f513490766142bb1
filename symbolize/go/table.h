/* The table of functions that every Go program has for its own tracebacks, stripped or not: .gopclntab, from Go 1.18.
 */
#pragma once

#include "base/interner.h"
#include "symbolize/names/names.h"

struct go_table;

/* NULL if the file has none that we can read. `strings` keeps the names. Both must outlive the result. */
struct go_table *go_table_open(const struct elf_file *file, struct interner *strings);

/* Accepts NULL. */
void go_table_close(struct go_table *table);

struct go_position {
    const char *function;
    uint32_t frame_size;       /* By how much the function has lowered the stack pointer since its entry. */
    bool writes_stack_pointer; /* Somewhere it sets the stack pointer in a way that `frame_size` does not follow. */
};

/* False if the address is in no Go function. */
bool go_table_locate(const struct go_table *table, uint64_t elf_address, struct go_position *position);

/* As names_describe(), but 0 if the address is in no Go function. */
size_t go_table_describe(const struct go_table *table, uint64_t elf_address,
                         struct source_frame frames[NAMES_MAX_INLINE_DEPTH]);
