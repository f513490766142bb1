/* Finds the record by which Go's runtime itself finds its tables: runtime.firstmoduledata. */
#pragma once

#include "symbolize/elf_file.h"

/* Of the table's header. */
#define GO_MAGIC_1_18 0xfffffff0U
#define GO_MAGIC_1_20 0xfffffff1U

/* All are ELF addresses. */
struct go_module_data {
    uint64_t table;
    uint64_t text;          /* What the offsets of functions count from. */
    uint64_t function_data; /* What the offsets of their trees of inlined calls count from. */
};

bool go_module_data_find(const struct elf_file *file, struct go_module_data *found);
