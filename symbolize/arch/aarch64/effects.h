/* What a run of arm64 instructions does to the stack pointer, the frame pointer and the link register. */
#pragma once

#include "symbolize/arch/registers.h"
#include "symbolize/unwind/stack_place.h"

struct register_effects {
    bool is_changed;
    struct stack_place saved_at;    /* Where its first value is, while it has not been loaded back. */
    struct stack_place loaded_from; /* Where its present value came from. */
};

struct effects {
    struct stack_place sp, fp;
    struct register_effects frame_pointer, link;
    unsigned constant_register; /* The last that got a small constant, by which a large frame is then made. */
    int64_t constant;
};

#define NO_EFFECTS ((struct effects){.sp = {FROM_SP, 0}, .fp = {FROM_FP, 0}, .constant_register = REGISTER_SP})

/* A call is taken to keep to the ABI, and so changes only the link register. */
void effects_add(struct effects *effects, uint32_t instruction);
