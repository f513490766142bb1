/* x86-64's part of preload/arch/registers.h. */
#pragma once

#include "symbolize/arch/constants.h"

// NOLINTNEXTLINE(readability-non-const-parameter)
static inline __attribute__((always_inline)) uint64_t arch_read_registers(uint64_t *values)
{
    __asm__ volatile("mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0);"
                     "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0); mov %%r15, 15*8(%0);"
                     "1: lea 1b(%%rip), %%rax; mov %%rax, 16*8(%0)"
                     :
                     : "D"(values)
                     : "rax", "memory");
    return 1 << 3 | 1 << REGISTER_FP | 1 << REGISTER_SP | 0xf << 12 | 1 << REGISTER_PC;
}
