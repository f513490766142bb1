/* Describes an address from DWARF alone: its function, the calls inlined there, and the source line of each. */
#pragma once

#include "base/interner.h"
#include "symbolize/names/names.h"

struct dwarf_lookup;

/* `file` is the binary that `dwarf` describes, and `strings` keeps the names. All must outlive the result. */
struct dwarf_lookup *dwarf_lookup_open(Dwarf *dwarf, const struct elf_file *file, const struct debug_search *search,
                                       struct interner *strings);
void dwarf_lookup_close(struct dwarf_lookup *lookup);

/* As names_describe(). `function`, unless NULL, is the name of the outermost frame. */
size_t dwarf_lookup_describe(struct dwarf_lookup *lookup, uint64_t elf_address, const char *function,
                             struct source_frame frames[NAMES_MAX_INLINE_DEPTH]);
