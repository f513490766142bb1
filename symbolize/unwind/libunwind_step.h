/* One step by libunwind, over a copied stack and a binary's .eh_frame. It never touches the target. */
#pragma once

#include "symbolize/arch/registers.h"
#include "symbolize/unwind/fde_index.h"

struct unw_addr_space;

enum step_result {
    STEP_FAILED,
    STEP_DONE,
    STEP_OUTERMOST
};

struct libunwind_step {
    const struct fde_index *entries;
    uint64_t load_bias;
    uint64_t runtime_address; /* Of the instruction whose rules apply: for a return address, one less. */
    const struct stack_copy *stack;
    struct registers *registers; /* Become the caller's. */
};

struct unw_addr_space *libunwind_open(void);
void libunwind_close(struct unw_addr_space *libunwind);
enum step_result libunwind_step(struct unw_addr_space *libunwind, const struct libunwind_step *step);
