/* x86-64's part of symbolize/arch/registers.h and plt.h. */
#pragma once

#include <stdint.h>

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT,
    CALLEE_SAVED_COUNT = 6,
    INDEX_OF_FRAME_POINTER = 1, /* In callee_saved_registers. */
    FRAME_RECORD_RETURN_OFFSET = 8,
    USER_CODE_SELECTOR = 0x33, /* What CS holds while 64-bit user code runs. */
};

typedef uint32_t register_mask;
typedef uint8_t callee_saved_mask;

#define RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#define RELOCATION_GLOBAL_DATA R_X86_64_GLOB_DAT
#define RELOCATION_INDIRECT R_X86_64_IRELATIVE
#define CODE_ADDRESS_MASK UINT64_MAX
#define LINK_REGISTER_MASK 0U
