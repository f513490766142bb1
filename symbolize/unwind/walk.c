#include "symbolize/unwind/walk.h"

#include "base/text.h"

enum {
    WORD_SIZE = 8,
    STACK_ALIGNMENT = 16,
    ENTRY_POINT_FRAME_SIZE = 64,
    MAX_FIRST_FRAME_SIZE = 128, /* Of the function that an entry point calls. */
    MAX_UNSET_FRAME_SIZE = 32,
    MAX_SEARCH_SIZE = 64 << 10,
    MAX_JIT_FRAME_SIZE = 4 << 10, /* In CPython. */
};

static bool is_generated(const struct mapping *mapping)
{
    return mapping && !mapping->module;
}

/* CALL_NONE also if the word is not an address in a binary. */
static enum call_kind call_before(const struct mapping *mapping, uint64_t word)
{
    return mapping && mapping->module ? step_plan_call_before(mapping->module, word - mapping->load_bias) : CALL_NONE;
}

static enum step_method method_at(const struct mapping *mapping, uint64_t return_address)
{
    return step_plan_find(mapping->module, (struct code_position){return_address - mapping->load_bias, false}).method;
}

bool walk_is_return_address(const struct walk *walk, uint64_t runtime_address, bool accepts_planted_root)
{
    const struct mapping *mapping = address_space_find(walk->space, runtime_address);
    if (!mapping || !mapping->module || call_before(mapping, runtime_address))
        return mapping != NULL;
    enum step_method method = method_at(mapping, runtime_address);
    return (method == AT_PLANTED_ROOT && accepts_planted_root) || method == BY_SIGNAL_CONTEXT ||
           rule_cache_find(&mapping->module->rules, runtime_address - mapping->load_bias - 1)->kind == RULE_SIGNAL;
}

/* In a function that keeps a frame pointer, that points to a frame record, which holds the return address. The search
 * for it starts where the prologue would put it. Only alloca() moves it further, past stale return addresses. */
void walk_search_for_frame_pointer(struct walk *walk, const struct native_frame *frame, const struct rule *rule)
{
    const struct mapping *own = frame->mapping;
    const struct fde_range *function =
        fde_index_find(module_fde_index(own->module), frame->runtime_address - own->load_bias);
    if (!function || rule->cfa_is_indirect)
        return;
    uint64_t expected = frame->stack_pointer + arch_return_slot_offset(own->module->file, function->start,
                                                                       (unsigned)__builtin_popcount(rule->saved));
    for (uint64_t slot = expected, word; slot - expected < MAX_SEARCH_SIZE; slot += sizeof slot) {
        if (!stack_read_return_address(walk->stack, slot, &word))
            return;
        const struct mapping *caller = address_space_find(walk->space, word);
        uint64_t callee;
        if (!caller || !caller->module || !arch_follows_call(caller->module->file, word - caller->load_bias, &callee))
            continue;
        if (slot != expected && callee && caller->module == own->module && callee != function->start)
            continue;
        walk->registers.values[REGISTER_FP] = slot - FRAME_RECORD_RETURN_OFFSET;
        walk->registers.known |= REGISTER_BIT(REGISTER_FP);
        walk->unwinder->result.is_guessed = true;
        return;
    }
}

bool walk_search_for_stack_pointer(struct walk *walk, const struct rule *rule)
{
    for (uint64_t offset = 0; offset < MAX_JIT_FRAME_SIZE; offset += STACK_ALIGNMENT) {
        struct registers caller = walk->registers;
        caller.values[REGISTER_SP] += offset;
        caller.known |= REGISTER_BIT(REGISTER_SP);
        if (rule_apply(rule, walk->stack, &caller) && walk_is_return_address(walk, caller.values[REGISTER_PC], false)) {
            walk->registers = caller;
            walk->unwinder->result.is_guessed = true;
            return true;
        }
    }
    return false;
}

/* A word on the stack that follows a call in a binary. It may be left over from a call that has returned. */
struct candidate {
    uint64_t slot, word;
    const struct mapping *mapping;
    bool is_first; /* There is none nearer to the stack pointer. */
};

/* Finds the first that `is_wanted`, within `size` bytes of the stack pointer. */
static bool find_candidate(const struct walk *walk, uint64_t size,
                           bool (*is_wanted)(const struct walk *, const struct candidate *), struct candidate *found)
{
    uint64_t start = walk->registers.values[REGISTER_SP];
    found->is_first = true;
    for (found->slot = start; found->slot - start < size; found->slot += WORD_SIZE) {
        if (!stack_read_return_address(walk->stack, found->slot, &found->word))
            return false;
        found->mapping = address_space_find(walk->space, found->word);
        if (!call_before(found->mapping, found->word))
            continue;
        if (is_wanted(walk, found))
            return true;
        found->is_first = false;
    }
    return false;
}

static enum step_result step_to(struct walk *walk, const struct candidate *candidate)
{
    arch_step_to_slot(walk->stack, candidate->slot, candidate->word, &walk->registers);
    return STEP_DONE;
}

static bool is_in_frame_record(const struct walk *walk, const struct candidate *candidate)
{
    uint64_t next;
    return stack_copy_read(walk->stack, candidate->slot - FRAME_RECORD_RETURN_OFFSET, &next) &&
           (!next || next - candidate->slot < MAX_SEARCH_SIZE);
}

enum step_result walk_step_past_caller(struct walk *walk, struct native_frame *frame)
{
    struct candidate found;
    if (!find_candidate(walk, MAX_SEARCH_SIZE, is_in_frame_record, &found))
        return STEP_FAILED;
    frame->may_lack_caller = true;
    /* The record is that of the function which the call before that address leads to. */
    struct module *module = found.mapping->module;
    uint64_t callee;
    arch_follows_call(module->file, found.word - found.mapping->load_bias, &callee);
    const struct fde_range *function = callee ? fde_index_find(module_fde_index(module), callee) : NULL;
    uint64_t start = callee + found.mapping->load_bias;
    if (function && function->start == callee && frame->runtime_address - start >= function->end - callee)
        walk->passed_function = start;
    return step_to(walk, &found);
}

static bool is_in_root(const struct walk *walk, const struct candidate *candidate)
{
    (void)walk;
    return method_at(candidate->mapping, candidate->word) == AT_ROOT;
}

/* Whether the address is in the interpreter's loop, or in the code by which that enters what its JIT has compiled. */
static bool is_in_evaluator(const struct walk *walk, const struct mapping *mapping, uint64_t runtime_address)
{
    const struct interpreter_code *interpreter = &walk->space->interpreter;
    if (!mapping || mapping->module != interpreter->module)
        return false;
    const struct code_symbol *function = names_symbol_at(mapping->module->names, runtime_address - mapping->load_bias);
    return function && text_starts_with_any(function->name, jit_traits(interpreter->jit)->evaluators);
}

/* A trampoline, as of CPython's -X perf, calls the interpreter's loop with one word on top of its own return address.
 * From CPython 3.13, that word begins a frame record. */
static bool step_out_of_interpreter_trampoline(struct walk *walk)
{
    const struct native_stack *callees = &walk->unwinder->result;
    const struct native_frame *callee =
        walk->was_interrupted ? NULL : &callees->frames.items[callees->frames.count - 1];
    struct registers *registers = &walk->registers;
    struct candidate caller = {.slot = registers->values[REGISTER_SP] + FRAME_RECORD_RETURN_OFFSET};
    if (!callee || !is_in_evaluator(walk, callee->mapping, callee->runtime_address) ||
        !stack_read_return_address(walk->stack, caller.slot, &caller.word) ||
        !call_before(address_space_find(walk->space, caller.word), caller.word))
        return false;
    if (registers->values[REGISTER_FP] != registers->values[REGISTER_SP] ||
        !arch_step_frame_pointer(walk->stack, registers))
        step_to(walk, &caller);
    return true;
}

/* An interpreter's JIT code need not keep a frame pointer, but only the interpreter's loop calls it. */
static bool is_evaluator_entering_jit(const struct walk *walk, const struct candidate *candidate)
{
    return call_before(candidate->mapping, candidate->word) == CALL_INDIRECT &&
           is_in_evaluator(walk, candidate->mapping, candidate->word - 1);
}

static bool is_frame_record(const struct walk *walk, uint64_t address)
{
    uint64_t word;
    return address >= walk->registers.values[REGISTER_SP] &&
           stack_read_return_address(walk->stack, address + FRAME_RECORD_RETURN_OFFSET, &word) &&
           call_before(address_space_find(walk->space, word), word);
}

static bool step_out_of_interpreter_jit(struct walk *walk)
{
    struct candidate caller;
    if (!find_candidate(walk, MAX_JIT_FRAME_SIZE, is_evaluator_entering_jit, &caller))
        return false;
    struct registers *registers = &walk->registers;
    uint64_t slot = registers->values[REGISTER_SP], *frame_pointer = &registers->values[REGISTER_FP];
    walk->unwinder->result.is_guessed |= !caller.is_first && *frame_pointer != caller.slot - FRAME_RECORD_RETURN_OFFSET;
    step_to(walk, &caller);
    /* The caller's frame pointer, if it has one, is still in the register, or else was saved by the JIT code. */
    for (; !is_frame_record(walk, *frame_pointer) && slot < caller.slot; slot += WORD_SIZE)
        stack_copy_read(walk->stack, slot, frame_pointer);
    registers->known = (registers->known & REGISTER_BIT(REGISTER_SP)) | REGISTER_BIT(REGISTER_PC) |
                       (is_frame_record(walk, *frame_pointer) ? REGISTER_BIT(REGISTER_FP) : 0);
    return true;
}

/* A runtime that we know saves the frame pointer in each frame that makes a call, even if it does not set it. */
static bool always_saves_frame_pointer(const struct walk *walk, const struct native_frame *frame)
{
    const struct module *module = frame->mapping ? frame->mapping->module : NULL;
    return module ? module->jit != JIT_UNKNOWN : walk->space->jit != JIT_UNKNOWN;
}

/* Code that sets no frame pointer leaves its caller's in the register, and a step by that would pass over the caller.
 * If so, the return address into that caller lies between the stack pointer and the frame record. */
static bool may_pass_over_caller(const struct walk *walk, const struct native_frame *frame)
{
    /* Large frames keep the frame records of earlier calls, in slots that they have not written. Where every frame
     * gets a frame pointer, only a leaf can lack one yet, and its frame is small until it has one. */
    bool is_trusted = walk->space->keeps_frame_pointers && is_generated(frame->mapping);
    if (is_trusted && !walk->was_interrupted)
        return false;
    uint64_t frame_record = walk->registers.values[REGISTER_FP];
    bool is_any_slot_suspect = !always_saves_frame_pointer(walk, frame), is_suspect = walk->was_interrupted;
    for (uint64_t slot = frame->stack_pointer, word; slot < frame_record; slot += WORD_SIZE) {
        if (!stack_copy_read(walk->stack, slot, &word))
            return true;
        uint64_t address = word & CODE_ADDRESS_MASK;
        const struct mapping *mapping =
            is_any_slot_suspect || is_suspect ? address_space_find(walk->space, address) : NULL;
        if (is_generated(mapping) || call_before(mapping, address))
            return true;
        is_suspect = word == frame_record && (!is_trusted || slot - frame->stack_pointer < MAX_UNSET_FRAME_SIZE);
    }
    return false;
}

/* Code that has no frame record of its own has its return address in the link register, if there is one. But that may
 * also be left from a call that it has made. */
static bool has_other_link(const struct walk *walk, uint64_t return_address)
{
    uint64_t link = walk->registers.known & LINK_REGISTER_MASK;
    return link && (walk->registers.values[__builtin_ctzll(link)] & CODE_ADDRESS_MASK) != return_address;
}

/* Entry points clear the frame pointer, but optimised code may hold a zero there too, so more evidence is needed. */
static bool is_end_of_frame_chain(const struct walk *walk)
{
    const struct registers *registers = &walk->registers;
    return (registers->known & REGISTER_BIT(REGISTER_FP)) && registers->values[REGISTER_FP] == 0 &&
           (walk->used_frame_pointer || walk->stack->top - registers->values[REGISTER_SP] <= ENTRY_POINT_FRAME_SIZE);
}

enum step_result walk_step_without_rule(struct walk *walk, struct native_frame *frame)
{
    bool is_in_interpreter_jit = walk->space->interpreter.module && is_generated(frame->mapping);
    if (is_in_interpreter_jit && step_out_of_interpreter_trampoline(walk))
        return STEP_DONE;

    /* What an entry point calls never returns, so without a symbol nothing can be deduced of it. */
    struct candidate root;
    if (!is_generated(frame->mapping) && find_candidate(walk, MAX_FIRST_FRAME_SIZE, is_in_root, &root)) {
        frame->may_lack_caller = !root.is_first;
        return step_to(walk, &root);
    }
    if (is_end_of_frame_chain(walk))
        return STEP_OUTERMOST;

    struct registers caller = walk->registers;
    bool has_caller = arch_step_frame_pointer(walk->stack, &caller) &&
                      walk_is_return_address(walk, caller.values[REGISTER_PC], false);
    bool is_sure =
        has_caller && !may_pass_over_caller(walk, frame) && !has_other_link(walk, caller.values[REGISTER_PC]);
    if (!is_sure && is_in_interpreter_jit && step_out_of_interpreter_jit(walk))
        return STEP_DONE;
    if (!has_caller)
        return STEP_FAILED;
    frame->may_lack_caller = !is_sure;
    walk->registers = caller;
    return STEP_DONE;
}
