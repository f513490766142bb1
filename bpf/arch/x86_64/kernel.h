/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs have to know about x86-64. */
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

/* Unlike the address of its struct, this is never used again. */
#define ADDRESS_SPACE_ID(mm) ((mm)->context.ctx_id)
#define THREAD_POINTER(task) BPF_CORE_READ(task, thread.fsbase)

enum {
    PAGE_BYTES = 4096,

    /* Indexes into the saved registers. */
    SAVED_STACK_POINTER = 19,

    /* The ucontext_t in a signal's frame. It lies under the saved vector registers, whose size varies. */
    CONTEXT_ALIGNMENT = 16,
    CONTEXT_MIN_DEPTH = 512,
    CONTEXT_MAX_DEPTH = 16 << 10,
    CONTEXT_ALTERNATE_STACK_OFFSET = 16,
    CONTEXT_STACK_POINTER_OFFSET = 160,
};
