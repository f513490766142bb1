/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* x86-64's part of bpf/arch/constants.h. */
#pragma once

enum {
    SAVED_REGISTER_COUNT = 21, /* user_regs_struct begins with the same. */
    SAVED_STACK_POINTER = 19,
    STACK_RED_ZONE_SIZE = 128,
    GLIBC_FIRST_BLOCK = 0x310,
    GLIBC_BLOCKS = 0x510,
    MUSL_VALUES = 128,
    DTV_POINTER = 8,
};

#define PTHREAD_OF(thread_pointer) (thread_pointer)
#define THREAD_POINTER_OF(pthread) (pthread)
