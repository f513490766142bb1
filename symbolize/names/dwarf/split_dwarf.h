/* Reads the .dwo files of -gsplit-dwarf, which have a unit's functions and inlined calls.
 *
 * libdw can only open one itself, by a path in the binary, outside the target's root and whatever kind of file that
 * names. So we find the file, copy it, and point the path in our copy of the binary's strings at that. */
#pragma once

#include "symbolize/names/names.h"

/* Makes room for that path. Call it before libdw first sees the file, once its sections are unpacked. */
void split_dwarf_prepare(struct elf_file *file);

/* The root of the split unit of `skeleton`, a unit of `binary`. False if it is no skeleton, or the file is missing. */
bool split_dwarf_open(Dwarf_Die *skeleton, const struct elf_file *binary, const struct debug_search *search,
                      Dwarf_Die *root);
