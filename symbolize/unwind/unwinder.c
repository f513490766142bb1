#include "symbolize/unwind/unwinder.h"

#include <stdlib.h>

#include "symbolize/unwind/libunwind_step.h"

struct walk {
    struct unwinder *unwinder;
    const struct address_space *space;
    const struct stack_copy *stack;
    struct registers registers;
    bool was_interrupted;    /* The PC is the next instruction to run, not a return address. */
    bool used_frame_pointer; /* In the step before this one. */
};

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

/* Entry points clear the frame pointer, but optimised code may hold a zero there too, so more evidence is needed. */
static bool is_end_of_frame_chain(const struct walk *walk, bool used_frame_pointer)
{
    enum {
        ENTRY_POINT_FRAME_SIZE = 64
    };
    const struct registers *registers = &walk->registers;
    return (registers->known & REGISTER_BIT(REGISTER_FP)) && registers->values[REGISTER_FP] == 0 &&
           (used_frame_pointer || walk->stack->top - registers->values[REGISTER_SP] <= ENTRY_POINT_FRAME_SIZE);
}

static enum step_result step_without_rules(struct walk *walk, struct native_frame *frame, bool used_frame_pointer)
{
    struct registers *registers = &walk->registers;
    if (frame->mapping && frame->mapping->module) {
        const struct elf_file *file = frame->mapping->module->file;
        uint64_t pc = registers->values[REGISTER_PC] - frame->mapping->load_bias;
        if (walk->was_interrupted && x86_64_is_new_thread(file, pc, registers))
            return STEP_OUTERMOST;
        if (walk->was_interrupted && x86_64_step_frameless(file, pc, walk->stack, registers))
            return STEP_DONE;
        frame->is_signal_return = x86_64_step_signal_return(file, pc, walk->stack, registers);
        if (frame->is_signal_return)
            return STEP_DONE;
    }
    if (is_end_of_frame_chain(walk, used_frame_pointer))
        return STEP_OUTERMOST;
    walk->used_frame_pointer = true;
    return x86_64_step_frame_pointer(walk->stack, registers) ? STEP_DONE : STEP_FAILED;
}

/* /proc has no frame pointer for a sleeping thread. In a function that keeps one, it points just under the return
 * address, which is looked for from where the prologue would put it. Only alloca() moves it further, past old ones. */
static void search_for_frame_pointer(struct walk *walk, const struct native_frame *frame, const struct rule *rule)
{
    enum {
        MAX_SEARCH_SIZE = 64 << 10
    };
    const struct mapping *own = frame->mapping;
    const struct fde_range *function =
        fde_index_find(module_fde_index(own->module), frame->runtime_address - own->load_bias);
    if (!function || rule->cfa_is_indirect)
        return;
    uint64_t expected = frame->stack_pointer + x86_64_allocated_size(own->module->file, function->start) +
                        (uint64_t)__builtin_popcount(rule->saved) * sizeof expected;
    for (uint64_t slot = expected, word; slot - expected < MAX_SEARCH_SIZE; slot += sizeof slot) {
        if (!stack_copy_read(walk->stack, slot, &word))
            return;
        const struct mapping *caller = address_space_find(walk->space, word);
        uint64_t callee;
        if (!caller || !caller->module || !x86_64_follows_call(caller->module->file, word - caller->load_bias, &callee))
            continue;
        if (slot != expected && callee && caller->module == own->module && callee != function->start)
            continue;
        walk->registers.values[REGISTER_FP] = slot - sizeof slot;
        walk->registers.known |= REGISTER_BIT(REGISTER_FP);
        walk->unwinder->result.is_guessed = true;
        return;
    }
}

static enum step_result step(struct walk *walk, struct native_frame *frame)
{
    bool used_frame_pointer = walk->used_frame_pointer;
    walk->used_frame_pointer = false;
    const struct mapping *mapping = frame->mapping;
    if (!mapping || !mapping->module)
        return step_without_rules(walk, frame, used_frame_pointer);

    const struct rule *rule = rule_cache_find(&mapping->module->rules, frame->runtime_address - mapping->load_bias);
    if (rule->kind == RULE_NONE)
        return step_without_rules(walk, frame, used_frame_pointer);
    frame->is_signal_return = rule->kind == RULE_SIGNAL;
    if (rule->kind == RULE_HARD || rule->kind == RULE_SIGNAL || walk->unwinder->uses_libunwind_only)
        return step_by_libunwind(walk, frame);
    if (rule->kind == RULE_OUTERMOST)
        return STEP_OUTERMOST;
    if (rule->cfa_register == REGISTER_FP && !(walk->registers.known & REGISTER_BIT(REGISTER_FP)))
        search_for_frame_pointer(walk, frame, rule);
    return rule_apply(rule, walk->stack, &walk->registers) ? STEP_DONE : STEP_FAILED;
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
    struct walk walk = {
        .unwinder = unwinder, .space = space, .stack = stack, .registers = *registers, .was_interrupted = true};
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

        struct native_frame frame = {address, walk.registers.values[REGISTER_SP], mapping, false};
        enum step_result outcome = step(&walk, &frame);
        ARRAY_PUSH(&result->frames, frame);
        result->is_complete = outcome == STEP_OUTERMOST;
        /* Only a signal can move a thread to a lower address. Anything else is corruption, and might never end. */
        uint64_t lowest = frame.stack_pointer + !walk.was_interrupted;
        if (outcome != STEP_DONE || (!frame.is_signal_return && walk.registers.values[REGISTER_SP] < lowest))
            break;
        walk.was_interrupted = frame.is_signal_return;
    }
    return result;
}
