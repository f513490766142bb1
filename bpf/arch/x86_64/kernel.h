/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* x86-64's part of bpf/arch/kernel.h, which alone includes this. */
#pragma once

struct thread_struct {
    unsigned long fsbase;
} __attribute__((preserve_access_index));

struct thread_info {
    unsigned int cpu;
} __attribute__((preserve_access_index));

typedef struct {
    __u64 ctx_id;
} __attribute__((preserve_access_index)) mm_context_t;

#define ADDRESS_SPACE_ID(mm) ((mm)->context.ctx_id)
#define TASK_PTHREAD(task) BPF_CORE_READ(task, thread.fsbase)

enum {
    /* The ucontext_t in a signal's frame. It lies under the saved vector registers, whose size varies. */
    CONTEXT_ALIGNMENT = 16,
    CONTEXT_MIN_DEPTH = 512,
    CONTEXT_MAX_DEPTH = 16 << 10,
    CONTEXT_ALTERNATE_STACK_OFFSET = 16,
    CONTEXT_STACK_POINTER_OFFSET = 160,

    GOROUTINE_STACK_TOP_OFFSET = 8,
    JMP_BUF_STACK_POINTER_OFFSET = 48,
    POINTER_GUARD_OFFSET = 48, /* From the pthread_t. */

    BREAKPOINT_OPCODE = 0xcc,
    RETURN_OPCODE = 0xc3,
    MAX_INSTRUCTION_SIZE = 15,
    FUNCTION_ALIGNMENT = 16,
};

/* As the kernel saves them, named by what they hold at a function's entry. */
struct probe_registers {
    __u64 r15, goroutine, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, second_argument, first_argument;
    __u64 system_call, pc, cs, flags, stack_pointer, ss;
};

static __always_inline __u64 entry_return_address(const struct probe_registers *registers)
{
    return read_user_word(registers->stack_pointer);
}

/* glibc scrambles the pointers in a jmp_buf. */
static __always_inline __u64 longjmp_stack_pointer(const struct probe_registers *registers, __u64 pthread)
{
    __u64 mangled = read_user_word(registers->first_argument + JMP_BUF_STACK_POINTER_OFFSET);
    return (mangled >> 17 | mangled << 47) ^ read_user_word(pthread + POINTER_GUARD_OFFSET);
}

/* The kernel carries out a probed push itself, and a one-byte push then leaves the same counter as the trap did. */
static __always_inline void rewind_trap(struct probe_registers *registers)
{
    __u8 code[3];
    __u64 top;
    if (bpf_probe_read_user(code, sizeof code, (const void *)(registers->pc - 2)) != 0 ||
        code[1] != BREAKPOINT_OPCODE ||
        bpf_probe_read_user(&top, sizeof top, (const void *)registers->stack_pointer) != 0)
        return;
    /* Some linkers fill the gaps between functions with breakpoints. */
    bool is_after_gap = registers->pc % FUNCTION_ALIGNMENT == 0 &&
                        (code[2] == BREAKPOINT_OPCODE || code[0] == BREAKPOINT_OPCODE || code[0] == RETURN_OPCODE);
    if (!is_after_gap && top != registers->rbp && top != registers->rbx && top != registers->rax)
        registers->pc--;
}
