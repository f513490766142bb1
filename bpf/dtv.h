/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds a thread's DTV, the table of each module's thread-local variables. This compiles both for BPF and for user
 * space. The includer defines DTV_READ(memory, address), which gives a word of the target, or 0. */
#pragma once

#include <linux/types.h>

#include "bpf/arch/constants.h"

enum {
    GLIBC_DTV_ENTRY_SIZE = 16,
    DTV_PLACE_ALIGNMENT = 16,
    MAX_FIRST_VARIABLES_DISTANCE = 4096,
};

/* Where the pointer follows glibc's record of the thread, its place changes with the version. The first module's
 * variables then come right after it. */
static inline __attribute__((always_inline)) __u64 dtv_find(void *memory, __u64 pthread, int is_glibc)
{
    if (!is_glibc || GLIBC_DTV_PLACES == 1)
        return DTV_READ(memory, pthread + (is_glibc ? (__u64)GLIBC_DTV : MUSL_DTV));
    for (__u64 i = 0; i < GLIBC_DTV_PLACES; i++) {
        __u64 place = pthread + GLIBC_DTV + i * DTV_PLACE_ALIGNMENT, dtv = DTV_READ(memory, place);
        if (DTV_READ(memory, dtv + GLIBC_DTV_ENTRY_SIZE) - place - DTV_PLACE_ALIGNMENT < MAX_FIRST_VARIABLES_DISTANCE)
            return dtv;
    }
    return 0;
}

static inline __attribute__((always_inline)) int pthread_is_from_glibc(void *memory, __u64 pthread)
{
    return DTV_READ(memory, pthread + GLIBC_BLOCKS) == pthread + GLIBC_FIRST_BLOCK;
}
