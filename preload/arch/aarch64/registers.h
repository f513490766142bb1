/* arm64's part of preload/arch/registers.h. */
#pragma once

#include "symbolize/arch/constants.h"

// NOLINTNEXTLINE(readability-non-const-parameter)
static inline __attribute__((always_inline)) uint64_t arch_read_registers(uint64_t *values)
{
    __asm__ volatile("stp x19, x20, [%0, 19*8]; stp x21, x22, [%0, 21*8]; stp x23, x24, [%0, 23*8];"
                     "stp x25, x26, [%0, 25*8]; stp x27, x28, [%0, 27*8]; stp x29, x30, [%0, 29*8];"
                     "mov x16, sp; 1: adr x17, 1b; stp x16, x17, [%0, 31*8]"
                     :
                     : "r"(values)
                     : "x16", "x17", "memory");
    return (1ULL << REGISTER_COUNT) - (1ULL << 19);
}
