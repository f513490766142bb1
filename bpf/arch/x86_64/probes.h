/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the uprobes' programs have to know about x86-64. */
#pragma once

#include "bpf/kernel.h"

/* As the kernel saves them, named by what they hold at a function's entry. */
struct probe_registers {
    __u64 r15, goroutine, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, second_argument, first_argument;
    __u64 system_call, pc, cs, flags, stack_pointer, ss;
};

enum {
    GOROUTINE_STACK_TOP_OFFSET = 8,
    JMP_BUF_STACK_POINTER_OFFSET = 48,
    POINTER_GUARD_OFFSET = 48, /* From the thread pointer. */
};

/* glibc hides the pointers in a jmp_buf. */
static __always_inline __u64 unmangle_pointer(__u64 mangled, __u64 guard)
{
    return (mangled >> 17 | mangled << 47) ^ guard;
}
