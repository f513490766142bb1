/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs alone have to know about the architecture. Its kernel.h defines:
 * - the members that we read of thread_struct, thread_info and mm_context_t;
 * - TASK_PTHREAD(task), its pthread_t, and ADDRESS_SPACE_ID(mm), a number that no later address space gets;
 * - CONTEXT_*, where the ucontext_t is in a signal's frame, and two offsets in it;
 * - struct probe_registers, the saved registers, with members pc, stack_pointer, first_argument, second_argument and
 *   goroutine; MAX_INSTRUCTION_SIZE; and GOROUTINE_STACK_TOP_OFFSET;
 * - at a function's entry: entry_return_address(), and for glibc's longjmp(), longjmp_stack_pointer();
 * - rewind_trap(), which moves the program counter back to a uprobe that the current thread has just hit. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/arch/constants.h"

/* Unlike bpf_probe_read_user(), this brings in a page that is not resident. 0 if there is none. */
static __always_inline __u64 read_user_word(__u64 address)
{
    __u64 word = 0;
    bpf_copy_from_user(&word, sizeof word, (const void *)address);
    return word;
}

#include "bpf_arch/kernel.h"
