/* What the library must know of the architecture. Its registers.h defines:
 *
 *   uint64_t arch_read_registers(uint64_t values[REGISTER_COUNT])
 *     Always inlined. Stores the caller's PC, stack pointer and callee-saved registers, and returns a bit for each.
 *
 * Its CMake file lists the values of the loader's $PLATFORM. */
#pragma once

#include "preload_arch/registers.h"
