/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What both the BPF programs and the backends have to know about the architecture. Its constants.h defines:
 * - SAVED_REGISTER_COUNT, the words that the kernel saves on entry, and SAVED_STACK_POINTER, an index into them;
 * - STACK_RED_ZONE_SIZE, the bytes under the stack pointer where unwind rules may still look for saved registers;
 * - where a pthread_t leads to the thread-specific data. glibc has an array of pointers to blocks of values at
 *   GLIBC_BLOCKS, and the first block at GLIBC_FIRST_BLOCK. musl, from 1.2.2, has a pointer to them at MUSL_VALUES;
 * - where it leads to the DTV, the table of each module's thread-local variables. The pointer to that is at MUSL_DTV,
 *   or in one of GLIBC_DTV_PLACES places from GLIBC_DTV on;
 * - STATIC_TLS_DIRECTION, 1 if the variables that have a fixed place come after what a pthread_t points to, or -1. */
#pragma once

#include "bpf_arch/constants.h"
