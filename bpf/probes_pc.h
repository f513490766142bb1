/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* While the kernel handles a uprobe, the thread's saved program counter is not where its program is. */
#pragma once

#include "bpf/arch/x86_64/probes.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libbpf ignores what follows the underscores
struct task_struct___probed {
    struct uprobe_task *utask;
};

#pragma clang attribute pop

enum {
    BREAKPOINT_OPCODE = 0xcc,
    RETURN_OPCODE = 0xc3,
    MAX_INSTRUCTION_SIZE = 15,
    FUNCTION_ALIGNMENT = 16,
};

/* The kernel carries out a probed push itself, and a one-byte push then leaves the same counter as the trap did. */
static __always_inline bool is_just_past_trap(const struct probe_registers *registers)
{
    __u8 code[3];
    __u64 top;
    if (bpf_probe_read_user(code, sizeof code, (const void *)(registers->pc - 2)) != 0 ||
        code[1] != BREAKPOINT_OPCODE ||
        bpf_probe_read_user(&top, sizeof top, (const void *)registers->stack_pointer) != 0)
        return false;
    /* Some linkers fill the gaps between functions with breakpoints. */
    bool is_after_gap = registers->pc % FUNCTION_ALIGNMENT == 0 &&
                        (code[2] == BREAKPOINT_OPCODE || code[0] == BREAKPOINT_OPCODE || code[0] == RETURN_OPCODE);
    return !is_after_gap && top != registers->rbp && top != registers->rbx && top != registers->rax;
}

/* Corrects a copy of the task's saved registers. It changes nothing for a thread that has never hit a uprobe.
 * The target's memory is at hand only for the current task. */
static __always_inline void undo_uprobe(struct task_struct *task, void *saved_registers, bool is_current)
{
    struct task_struct___probed *probed = (void *)task;
    struct probe_registers *registers = saved_registers;
    struct uprobe_task *progress = bpf_core_field_exists(probed->utask) ? BPF_CORE_READ(probed, utask) : NULL;
    if (!progress)
        return;
    /* It runs a copy of the probed instruction, in a page of the kernel's making. */
    __u64 offset = registers->pc - BPF_CORE_READ(progress, xol_vaddr);
    if (offset <= MAX_INSTRUCTION_SIZE)
        registers->pc = BPF_CORE_READ(progress, vaddr) + offset;
    else if (is_current && is_just_past_trap(registers))
        registers->pc--;
}
