/* The global and static variables of one module, from its symbol tables and, only when asked, its DWARF. */
#pragma once

#include "symbolize/locks/types.h"
#include "symbolize/module.h"

struct variable {
    uint64_t elf_address;
    uint64_t size;
    const char *name;        /* With its scopes, and safe to show. */
    const char *source_file; /* Without folders; or NULL. */
    const char *exported_as; /* Its name among the dynamic symbols, or NULL. */
    struct type type;
    bool is_rust_symbol;
};

typedef ARRAY(struct variable) variable_list;

struct variable_index {
    struct module *module;
    struct interner strings;
    struct type_catalog catalog;
    bool has_symbols, has_all;
    variable_list symbols, all;
};

/* What the binary's own symbol tables list, without types. Cheap. Sorted by address. */
const variable_list *variable_index_symbols(struct variable_index *index);

/* The symbols, and what DWARF and the debug file add. Sorted by address. */
const variable_list *variable_index_all(struct variable_index *index);

void variable_index_deinit(struct variable_index *index);

/* Keeps a copy of the name, in the form that a user would type. */
const char *variable_index_keep_name(struct variable_index *index, const char *name);

/* The loaded segment that includes the address, even in its zero-filled end; or NULL. */
const GElf_Phdr *module_data_segment(const struct module *module, uint64_t elf_address);

/* Appends the variables that DWARF lists, in no order and some more than once, and fills the catalog of types. */
void dwarf_variables_read(struct variable_index *index, variable_list *variables);
