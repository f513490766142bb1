/* What a run of x86-64 instructions does to the stack pointer, the frame pointer and the callee-saved registers. */
#pragma once

#include <Zydis/Zydis.h>

#include "symbolize/arch/registers.h"
#include "symbolize/unwind/stack_place.h"

struct register_effects {
    bool is_changed;
    struct stack_place saved_at;    /* Where its first value was put. */
    struct stack_place loaded_from; /* Where its present value came from. */
    /* Where a loaded value was put again, as by a function that is tail-called, and where it had come from. */
    struct stack_place saved_again_at, first_loaded_from;
};

struct effects {
    struct stack_place sp, fp;
    struct stack_place last_push;
    struct register_effects registers[CALLEE_SAVED_COUNT]; /* In the order of callee_saved_registers. */
};

struct instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

#define NO_EFFECTS ((struct effects){.sp = {FROM_SP, 0}, .fp = {FROM_FP, 0}})

/* A call is taken to keep to the ABI, and so changes nothing. */
void effects_add(struct effects *effects, const struct instruction *instruction);

/* Whether the frame pointer points at its own saved value. */
bool effects_have_frame_record(const struct effects *effects);
