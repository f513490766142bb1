/* libdw allocates a table as long as the highest register number in an unwind entry, and copies it for each state that
 * the entry remembers, so a small file can make it fill gigabytes. These look through all the entries that it can
 * reach, before it is given any. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* `header` is the .eh_frame_hdr of these `frames`, or NULL, and lies `header_offset` bytes after their start. */
bool cfi_check_eh_frame(Elf *elf, Elf_Data *frames, const Elf_Data *header, uint64_t header_offset);

bool cfi_check_debug_frame(Dwarf *dwarf);
