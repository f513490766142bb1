/* The stubs through which a binary calls other libraries. The architecture's constants.h defines the numbers of the
 * relocations that fill their slots: RELOCATION_JUMP_SLOT, RELOCATION_GLOBAL_DATA and RELOCATION_INDIRECT. */
#pragma once

#include "symbolize/arch/constants.h"
#include "symbolize/elf_file.h"

/* The ELF address of the slot that the stub at `elf_address` jumps through, or 0. */
uint64_t arch_plt_slot(const struct elf_file *file, uint64_t section_start, uint64_t elf_address);
