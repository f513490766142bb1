/* What unwinding has to know about the architecture: its registers, and how to step where there is no unwind data.
 *
 * Its constants.h defines:
 * - REGISTER_FP, REGISTER_SP, REGISTER_PC and REGISTER_COUNT, numbered as in libunwind, and CALLEE_SAVED_COUNT;
 * - INDEX_OF_FRAME_POINTER, in callee_saved_registers;
 * - the types register_mask and callee_saved_mask, with a bit for each of those registers;
 * - FRAME_RECORD_RETURN_OFFSET, from where the frame pointer points to the return address;
 * - CODE_ADDRESS_MASK, the bits of a saved return address that are not a signature;
 * - LINK_REGISTER_MASK, the bit of the register in which a call leaves its return address, or 0 if it pushes that.
 *
 * A frame record need not lie at the top of its frame. After a step by one, the stack pointer is then only a lower
 * bound, and is not marked as known. */
#pragma once

#include "symbolize/arch/constants.h"
#include "symbolize/elf_file.h"
#include "symbolize/stack_copy.h"

_Static_assert(REGISTER_COUNT < 8 * sizeof(register_mask), "register_mask is too narrow");
_Static_assert(CALLEE_SAVED_COUNT <= 8 * sizeof(callee_saved_mask), "callee_saved_mask is too narrow");

#define REGISTER_BIT(number) ((register_mask)1 << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)

struct registers {
    uint64_t values[REGISTER_COUNT];
    register_mask known; /* A REGISTER_BIT for each value that can be trusted. */
};

/* Reads a word of the stack that may be a return address. False if it was not copied. */
static inline bool stack_read_return_address(const struct stack_copy *stack, uint64_t slot, uint64_t *runtime_address)
{
    if (!stack_copy_read(stack, slot, runtime_address))
        return false;
    *runtime_address &= CODE_ADDRESS_MASK;
    return true;
}

extern const uint8_t callee_saved_registers[CALLEE_SAVED_COUNT];

/* Each of these steps to the caller, or returns false and changes nothing. `elf_address` is the PC, in `file`. */

/* From an instruction that is known to run with no frame of its own: a PLT stub, or a system call that its unwind entry
 * stops short of. */
bool arch_step_frameless(const struct elf_file *file, uint64_t elf_address, const struct stack_copy *stack,
                         struct registers *registers);

/* From the code that a signal handler returns to, into the code that the signal interrupted. */
bool arch_step_signal_return(const struct stack_copy *stack, struct registers *registers);

bool arch_step_frame_pointer(const struct stack_copy *stack, struct registers *registers);

/* Steps to the caller whose return address a search of the stack has found in `slot`. */
void arch_step_to_slot(const struct stack_copy *stack, uint64_t slot, uint64_t return_address,
                       struct registers *registers);

/* Whether a signal handler would return to that address. */
bool arch_is_signal_return(const struct elf_file *file, uint64_t elf_address);

/* Whether a thread has only just been returned to by clone(), and so has no caller. */
bool arch_is_new_thread(const struct elf_file *file, uint64_t elf_address, const struct registers *registers);

/* Whether the instruction before `elf_address` looks like a call. `callee` is its target, or 0 if it is indirect. */
bool arch_follows_call(const struct elf_file *file, uint64_t elf_address, uint64_t *callee);

/* How far above the stack pointer the prologue of the function at that address leaves the return address, as far as can
 * be seen. The prologue saves `saved_count` registers. */
uint64_t arch_return_slot_offset(const struct elf_file *file, uint64_t function_address, unsigned saved_count);

/* Looks in the copy's first segment for the frame of a signal that moved the thread to an alternate stack, and gives
 * the stack pointer that the thread had before. */
bool arch_find_interrupted_stack(const struct stack_copy *stack, uint64_t *stack_pointer);
