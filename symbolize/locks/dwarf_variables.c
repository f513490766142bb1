/* Walks a module's DWARF for the variables that have a fixed address. */
#include <dwarf.h>

#include "base/files.h"
#include "base/memory.h"
#include "symbolize/locks/variables.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/names.h"

enum {
    MAX_DEPTH = 48,
    MAX_ENTRIES = 100 * 1000 * 1000,
    MAX_VARIABLES = 1 << 20,
};

struct walk {
    struct variable_index *index;
    variable_list *variables;
    const char *source_file;
    Dwarf_Die scopes[MAX_DEPTH];
    size_t entries_left;
    struct map imported; /* The partial units that were walked already. */
};

static bool read_address(Dwarf_Die *entry, uint64_t *elf_address)
{
    /* Most variables are on a stack, and libdw keeps each expression that it decodes, so look before decoding. */
    Dwarf_Attribute location, indexed;
    Dwarf_Block block;
    if (!dwarf_attr(entry, DW_AT_location, &location) || dwarf_formblock(&location, &block) != 0 || !block.length)
        return false;
    if (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx && block.data[0] != DW_OP_GNU_addr_index)
        return false;

    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(&location, &operations, &count) != 0 || count < 1 || count > 2)
        return false;
    *elf_address = operations->number;
    if (operations->atom != DW_OP_addr &&
        (dwarf_getlocation_attr(&location, operations, &indexed) != 0 || dwarf_formaddr(&indexed, elf_address) != 0))
        return false;
    if (count == 2) /* LLVM merges small globals into one. */
        *elf_address += operations[1].number;
    return count == 1 || operations[1].atom == DW_OP_plus_uconst;
}

static char *qualified_name(struct walk *walk, Dwarf_Die *entry, int depth)
{
    Dwarf_Attribute attribute;
    const char *symbol = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));
    if (symbol && symbol_is_mangled(symbol))
        return symbol_demangle(symbol);
    char *name = must_format("%.256s", dwarf_diename(entry));
    while (depth--) {
        const char *scope = dwarf_diename(&walk->scopes[depth]);
        if (scope) {
            AUTO_FREE char *inner = name;
            name = must_format("%.256s::%s", scope, inner);
        }
    }
    return name;
}

static void add_variable(struct walk *walk, Dwarf_Die *entry, int depth)
{
    struct variable variable = {.source_file = walk->source_file};
    /* The linker leaves a variable that it discarded at 0 or -1. */
    if (walk->variables->count == MAX_VARIABLES || !read_address(entry, &variable.elf_address) ||
        !variable.elf_address || !module_data_segment(walk->index->module, variable.elf_address) ||
        !dwarf_diename(entry))
        return;
    AUTO_FREE char *name = qualified_name(walk, entry, depth);
    variable.name = variable_index_keep_name(walk->index, name);
    variable.type = type_of(&walk->index->catalog, entry);
    variable.size = type_size(variable.type);
    ARRAY_PUSH(walk->variables, variable);
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, int depth);

/* dwz moves the types that units share into units of their own, which may be in another file. */
static void walk_import(struct walk *walk, Dwarf_Die *entry, int depth)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    if (dwarf_formref_die(dwarf_attr(entry, DW_AT_import, &attribute), &unit) &&
        map_add(&walk->imported, (uintptr_t)unit.addr))
        walk_children(walk, &unit, depth);
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, int depth)
{
    Dwarf_Die entry;
    if (depth == MAX_DEPTH || dwarf_child(parent, &entry) != 0)
        return;
    do {
        if (!walk->entries_left)
            return;
        walk->entries_left--;
        walk->scopes[depth] = entry;
        switch (dwarf_tag(&entry)) {
        case DW_TAG_variable:
            add_variable(walk, &entry, depth);
            break;
        case DW_TAG_structure_type:
        case DW_TAG_class_type:
        case DW_TAG_union_type:
            type_catalog_add(&walk->index->catalog, &entry);
            walk_children(walk, &entry, depth + 1);
            break;
        case DW_TAG_subprogram:
        case DW_TAG_lexical_block:
        case DW_TAG_namespace:
            walk_children(walk, &entry, depth + 1);
            break;
        case DW_TAG_imported_unit:
            walk_import(walk, &entry, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

void dwarf_variables_read(struct variable_index *index, variable_list *variables)
{
    Dwarf *dwarf = names_dwarf(index->module->names);
    struct walk walk = {.index = index, .variables = variables, .entries_left = MAX_ENTRIES};
    Dwarf_Die unit;
    for (Dwarf_CU *cursor = NULL; dwarf && dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit, NULL) == 0;) {
        if (!unit.addr || dwarf_tag(&unit) == DW_TAG_partial_unit)
            continue;
        const char *path = dwarf_diename(&unit);
        walk.source_file = path ? variable_index_keep_name(index, path_basename(path)) : NULL;
        walk_children(&walk, &unit, 0);
    }
    map_deinit(&walk.imported);
}
