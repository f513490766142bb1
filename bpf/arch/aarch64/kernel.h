/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* arm64's part of bpf/arch/kernel.h, which alone includes this. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

struct thread_info {
    unsigned int cpu;
};

typedef struct {
    __s64 counter;
} atomic64_t;

typedef struct {
    atomic64_t id;
} mm_context_t;

#pragma clang attribute pop

/* Its ASID and the generation of that. A process gets a new one when the kernel has run through them all. */
#define ADDRESS_SPACE_ID(mm) ((__u64)(mm)->context.id.counter)
#define TASK_PTHREAD(task) \
    pthread_from(BPF_CORE_READ(task, thread.uw.tp_value), (__u64)BPF_CORE_READ(task, robust_list))

enum {
    /* The ucontext_t in a signal's frame. It lies under the saved vector registers, whose size varies. */
    CONTEXT_ALIGNMENT = 16,
    CONTEXT_MIN_DEPTH = 4560,
    CONTEXT_MAX_DEPTH = 16 << 10,
    CONTEXT_ALTERNATE_STACK_OFFSET = 16,
    CONTEXT_STACK_POINTER_OFFSET = 432,

    GOROUTINE_STACK_TOP_OFFSET = 8,
    MAX_INSTRUCTION_SIZE = 4,
};

/* As the kernel saves them, named by what they hold at a function's entry. */
struct probe_registers {
    __u64 first_argument, second_argument, x2_to_x27[26], goroutine, frame_pointer, link, stack_pointer, pc, pstate;
};

static __always_inline __u64 entry_return_address(const struct probe_registers *registers)
{
    return registers->link;
}

/* Not known: glibc scrambles it with a variable of its loader. No function is traced on arm64. */
static __always_inline __u64 longjmp_stack_pointer(const struct probe_registers *registers, __u64 pthread)
{
    (void)registers, (void)pthread;
    return 0;
}

/* A breakpoint leaves the program counter where it is. */
static __always_inline void rewind_trap(struct probe_registers *registers)
{
    (void)registers;
}
