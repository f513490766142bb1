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
    GLIBC_DTV = 8,
    GLIBC_DTV_PLACES = 1,
    MUSL_DTV = 8,
    STATIC_TLS_DIRECTION = -1,
};
