/* What libdw can find only by walking a whole unit: the functions at an address, and the scope around an entry.
 * Each unit is walked once, on first use. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/names/names.h"

struct dwarf_index;

struct dwarf_place {
    Dwarf_Die unit;
    bool has_reliable_line;
    size_t function_count;
};

/* `file` is the binary that `dwarf` describes. Both must outlive the result. */
struct dwarf_index *dwarf_index_open(Dwarf *dwarf, const struct elf_file *file, const struct debug_search *search);
void dwarf_index_close(struct dwarf_index *index);

/* False if no unit covers the address. Otherwise `functions` gets the subprogram and the calls inlined there,
 * outermost first, up to `capacity`; there may be none. */
bool dwarf_index_find(struct dwarf_index *index, uint64_t elf_address, Dwarf_Die *functions, size_t capacity,
                      struct dwarf_place *place);

/* The namespace, type or function in which `entry`, itself one of these, is declared. False at the top level. */
bool dwarf_index_parent(struct dwarf_index *index, Dwarf_Die *entry, Dwarf_Die *parent);
