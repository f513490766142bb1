/* x86-64's part of symbolize/arch/registers.h. */
#pragma once

#include <stdint.h>

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT,
    CALLEE_SAVED_COUNT = 6,
    FRAME_RECORD_RETURN_OFFSET = 8,
    USER_CODE_SELECTOR = 0x33, /* What CS holds while 64-bit user code runs. */
};

typedef uint32_t register_mask;
typedef uint8_t callee_saved_mask;

#define CODE_ADDRESS_MASK UINT64_MAX
