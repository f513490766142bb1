#include "symbolize/unwind/unwinder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "symbolize/unwind/go_step.h"

static enum step_result step_by_libunwind(struct walk *walk, const struct native_frame *frame)
{
    struct libunwind_step step = {
        .entries = module_fde_index(frame->mapping->module),
        .load_bias = frame->mapping->load_bias,
        .runtime_address = frame->runtime_address,
        .stack = walk->stack,
        .registers = &walk->registers,
    };
    return libunwind_step(walk->unwinder->libunwind, &step);
}

static enum step_result step_by_unwind_data(struct walk *walk, struct native_frame *frame, const struct rule *rule)
{
    frame->is_signal_return = rule->kind == RULE_SIGNAL;
    if (rule->kind == RULE_HARD || rule->kind == RULE_SIGNAL || walk->unwinder->uses_libunwind_only)
        return step_by_libunwind(walk, frame);
    if (rule->kind == RULE_OUTERMOST)
        return STEP_OUTERMOST;
    if (rule->returns_by_register && walk->was_interrupted) {
        const struct mapping *mapping = frame->mapping;
        if (arch_is_new_thread(mapping->module->file, frame->runtime_address - mapping->load_bias, &walk->registers))
            return STEP_OUTERMOST;
        if (!(walk->registers.known & REGISTER_BIT(rule->return_register)))
            return walk_step_past_caller(walk, frame);
    }
    if (rule->cfa_register == REGISTER_FP && !(walk->registers.known & REGISTER_BIT(REGISTER_FP)))
        walk_search_for_frame_pointer(walk, frame, rule);
    bool has_stack_pointer = walk->registers.known & REGISTER_BIT(REGISTER_SP);
    if (!rule_apply(rule, walk->stack, &walk->registers) &&
        (has_stack_pointer || !walk_search_for_stack_pointer(walk, rule)))
        return STEP_FAILED;
    /* Many coroutine libraries begin a stack with a return address of 0. */
    return walk->registers.values[REGISTER_PC] ? STEP_DONE : STEP_OUTERMOST;
}

/* False, with nothing changed, if there is no such rule or its result is not believable. */
static bool step_by_deduced_rule(struct walk *walk, const struct step_plan *plan)
{
    struct registers caller = walk->registers;
    if (plan->method == BY_NO_RULE || !rule_apply(&plan->rule, walk->stack, &caller))
        return false;
    /* An entry point that jumps, and makes no call, clears the link register. */
    bool is_root = LINK_REGISTER_MASK && plan->method == BY_DEDUCED_RULE && !caller.values[REGISTER_PC];
    if (!is_root && !walk_is_return_address(walk, caller.values[REGISTER_PC], plan->method == BY_DEDUCED_RULE))
        return false;
    walk->unwinder->result.is_guessed |= plan->method == BY_DOUBTFUL_RULE;
    walk->registers = caller;
    return true;
}

static enum step_result step_without_unwind_data(struct walk *walk, struct native_frame *frame,
                                                 const struct step_plan *plan, uint64_t pc)
{
    const struct elf_file *file = frame->mapping->module->file;
    struct registers *registers = &walk->registers;
    if (walk->was_interrupted && arch_is_new_thread(file, pc, registers))
        return STEP_OUTERMOST;
    if ((walk->was_interrupted && arch_step_frameless(file, pc, walk->stack, registers)) ||
        step_by_deduced_rule(walk, plan))
        return registers->values[REGISTER_PC] ? STEP_DONE : STEP_OUTERMOST;
    frame->lacks_rule = true;
    return walk_step_without_rule(walk, frame);
}

static enum step_result step(struct walk *walk, struct native_frame *frame)
{
    const struct mapping *mapping = frame->mapping;
    if (!mapping || !mapping->module) {
        frame->lacks_rule = true;
        return walk_step_without_rule(walk, frame);
    }
    uint64_t pc = walk->registers.values[REGISTER_PC] - mapping->load_bias;
    struct step_plan plan = step_plan_find(mapping->module, (struct code_position){pc, walk->was_interrupted});
    switch (plan.method) {
    case BY_UNWIND_DATA:
        return step_by_unwind_data(walk, frame, &plan.rule);
    case BY_SIGNAL_CONTEXT:
        frame->is_signal_return = true;
        return arch_step_signal_return(walk->stack, &walk->registers) ? STEP_DONE : STEP_FAILED;
    case AT_ROOT:
        return STEP_OUTERMOST;
    case AT_PLANTED_ROOT:
        frame->runtime_address++;
        return STEP_OUTERMOST;
    case BY_GO_TABLE:
        return go_step(walk, frame, &plan);
    default:
        return step_without_unwind_data(walk, frame, &plan, pc);
    }
}

void unwinder_init(struct unwinder *unwinder)
{
    *unwinder = (struct unwinder){.libunwind = libunwind_open()};
}

void unwinder_deinit(struct unwinder *unwinder)
{
    libunwind_close(unwinder->libunwind);
    free(unwinder->result.frames.items);
}

const struct native_stack *unwinder_unwind(struct unwinder *unwinder, const struct address_space *space,
                                           const struct registers *registers, const struct stack_copy *stack)
{
    struct walk walk = {unwinder, space, stack, *registers, stack->goroutine, .was_interrupted = true};
    struct native_stack *result = &unwinder->result;
    result->frames.count = 0;
    result->is_complete = result->is_guessed = false;

    for (const struct mapping *mapping = NULL; result->frames.count < UNWIND_MAX_FRAMES;) {
        /* A return address may be the first byte of another function, or of another line. */
        uint64_t address = walk.registers.values[REGISTER_PC] - !walk.was_interrupted;
        if (!mapping || address < mapping->start || address >= mapping->end)
            mapping = address_space_find(space, address);
        if (!mapping && result->frames.count)
            break;

        struct native_frame frame = {
            .runtime_address = address, .stack_pointer = walk.registers.values[REGISTER_SP], .mapping = mapping};
        enum step_result outcome = step(&walk, &frame);
        ARRAY_PUSH(&result->frames, frame);
        if (walk.passed_function) {
            uint64_t start = TAKE_VALUE(walk.passed_function, 0);
            ARRAY_PUSH(&result->frames,
                       (struct native_frame){start, frame.stack_pointer, .mapping = address_space_find(space, start)});
        }
        result->is_guessed |= frame.may_lack_caller;
        result->is_complete = outcome == STEP_OUTERMOST;
        /* A step to a lower address on the same stack is corruption, and might never end. */
        uint64_t lowest = frame.stack_pointer + !walk.was_interrupted;
        bool may_fall = frame.is_signal_return || frame.switches_stacks;
        if (outcome != STEP_DONE || (!may_fall && walk.registers.values[REGISTER_SP] < lowest))
            break;
        walk.was_interrupted = frame.is_signal_return || frame.was_injected;
        walk.used_frame_pointer = frame.lacks_rule;
    }
    return result;
}
