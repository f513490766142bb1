/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* arm64's part of bpf/arch/constants.h. */
#pragma once

#include <linux/types.h>

enum {
    SAVED_REGISTER_COUNT = 36, /* x0 to x30, sp, pc, pstate, and a system call's first argument and number. */
    SAVED_STACK_POINTER = 31,
    STACK_RED_ZONE_SIZE = 16, /* The ABI has none, but Go saves its frame pointer there. */
    GLIBC_FIRST_BLOCK = 0x110,
    GLIBC_BLOCKS = 0x310,
    MUSL_VALUES = 112,
    GLIBC_DTV = 0x6c0,
    GLIBC_DTV_PLACES = 24,
    MUSL_DTV = 192,
    STATIC_TLS_DIRECTION = 1,

    GLIBC_ROBUST_LIST = 224,
    MUSL_ROBUST_LIST = 120,
    MUSL_THREAD_SIZE = 200,
};

/* The thread pointer is at the end of what a pthread_t points to, whose size changes with glibc's version. But glibc
 * tells the kernel of a list in it. musl does that only once a thread uses a robust mutex. */
static inline __u64 pthread_from(__u64 thread_pointer, __u64 robust_list)
{
    if (robust_list && thread_pointer - robust_list != MUSL_THREAD_SIZE - MUSL_ROBUST_LIST)
        return robust_list - GLIBC_ROBUST_LIST;
    return thread_pointer ? thread_pointer - MUSL_THREAD_SIZE : 0;
}
