/* Turns registers and a copy of the stack into the chain of calls. It reads nothing from the target. */
#pragma once

#include "symbolize/address_space.h"
#include "symbolize/arch/registers.h"

enum {
    UNWIND_MAX_FRAMES = 8192
};

struct native_frame {
    uint64_t runtime_address;      /* Inside the instruction that was running or calling. */
    uint64_t stack_pointer;        /* The frame's data lies from here up to its caller's stack pointer. */
    const struct mapping *mapping; /* NULL only for a leaf that is in no known code. */
    bool is_signal_return;
    bool lacks_rule;      /* Its caller had to be found by the frame pointer or a search, if at all. */
    bool may_lack_caller; /* The next frame may be its caller's caller, or one further off. */
    bool switches_stacks; /* Its callers may be on another stack. */
    bool was_injected;    /* Its caller was interrupted, and made no call. */
};

struct native_stack {
    ARRAY(struct native_frame) frames; /* Leaf first. */
    bool is_complete;                  /* The last frame has no caller. */
    bool is_guessed;                   /* A caller was found by searching the stack, or may be missing. */
};

struct unwinder {
    struct unw_addr_space *libunwind;
    bool uses_libunwind_only; /* Skips the rule cache, so that the two can be compared. */
    struct native_stack result;
};

void unwinder_init(struct unwinder *unwinder);
void unwinder_deinit(struct unwinder *unwinder);

/* The result has at least one frame, and lasts until the next call or a change to `space`. */
const struct native_stack *unwinder_unwind(struct unwinder *unwinder, const struct address_space *space,
                                           const struct registers *registers, const struct stack_copy *stack);
