/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* While the kernel handles a uprobe, the thread's saved program counter is not where its program is. */
#pragma once

#include "bpf/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libbpf ignores what follows the underscores
struct task_struct___probed {
    struct uprobe_task *utask;
};

#pragma clang attribute pop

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
    else if (is_current)
        rewind_trap(registers);
}
