/* arm64's part of symbolize/arch/registers.h and plt.h. */
#pragma once

#include <stdint.h>

enum {
    REGISTER_CALL_NUMBER = 8,
    REGISTER_FP = 29,
    REGISTER_LINK,
    REGISTER_SP,
    REGISTER_PC,
    REGISTER_COUNT,
    CALLEE_SAVED_COUNT = 11,
    INDEX_OF_FRAME_POINTER = 10, /* In callee_saved_registers. */
    FRAME_RECORD_RETURN_OFFSET = 8,
};

typedef uint64_t register_mask;
typedef uint16_t callee_saved_mask;

#define RELOCATION_JUMP_SLOT R_AARCH64_JUMP_SLOT
#define RELOCATION_GLOBAL_DATA R_AARCH64_GLOB_DAT
#define RELOCATION_INDIRECT R_AARCH64_IRELATIVE
/* Pointer authentication signs with the bits that an address leaves free. How many those are depends on the kernel. */
#define CODE_ADDRESS_MASK arch_code_address_mask
#define LINK_REGISTER_MASK ((register_mask)1 << REGISTER_LINK)

extern uint64_t arch_code_address_mask;
