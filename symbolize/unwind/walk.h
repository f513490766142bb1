/* The state of one unwinding, and the steps that search the stack where no rule leads to the caller. */
#pragma once

#include "symbolize/unwind/libunwind_step.h"
#include "symbolize/unwind/unwinder.h"

struct walk {
    struct unwinder *unwinder;
    const struct address_space *space;
    const struct stack_copy *stack;
    struct registers registers;
    struct goroutine goroutine; /* Its stack pointers are those to go on from, at the next switch of stacks. */
    uint64_t passed_function;   /* The runtime address of one that the last step is known to have passed over, or 0. */
    bool was_interrupted;       /* The PC is the next instruction to run, not a return address. */
    bool used_frame_pointer;    /* In the step before this one. */
};

/* Whether a function could return there: it follows a call, or is a signal's return or generated code. Any pointer to a
 * function looks like a planted root, so only a step that is otherwise sure may accept one. */
bool walk_is_return_address(const struct walk *walk, uint64_t runtime_address, bool accepts_planted_root);

/* /proc has no frame pointer for a sleeping thread. Makes it known if a search of the stack finds it. */
void walk_search_for_frame_pointer(struct walk *walk, const struct native_frame *frame, const struct rule *rule);

/* A frame record can be anywhere in its frame, so a step by one may leave only a lower bound of the stack pointer. For
 * a caller that has no record, this takes the lowest for which the rule gives a return address. */
bool walk_search_for_stack_pointer(struct walk *walk, const struct rule *rule);

/* /proc has no link register either. Steps from a leaf to the caller that the nearest frame record names. */
enum step_result walk_step_past_caller(struct walk *walk, struct native_frame *frame);

/* For generated code, and for code of which nothing could be deduced. */
enum step_result walk_step_without_rule(struct walk *walk, struct native_frame *frame);
