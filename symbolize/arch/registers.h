/* What unwinding has to know about x86-64: its registers, and how to step where there is no unwind data. */
#pragma once

#include "symbolize/elf_file.h"
#include "symbolize/stack_copy.h"

/* Numbered as in DWARF and libunwind. */
enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT,
    CALLEE_SAVED_COUNT = 6,
};

#define USER_CODE_SELECTOR 0x33 /* What CS holds while 64-bit user code runs. */

#define REGISTER_BIT(number) (1U << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known; /* A REGISTER_BIT for each value that can be trusted. */
};

extern const uint8_t callee_saved_registers[CALLEE_SAVED_COUNT];

/* Each of these steps to the caller, or returns false and changes nothing. `elf_address` is the PC, in `file`. */

/* From an instruction that is known to run with the return address at or just under the top of the stack: a PLT stub,
 * or a system call that its unwind entry stops short of. */
bool arch_step_frameless(const struct elf_file *file, uint64_t elf_address, const struct stack_copy *stack,
                         struct registers *registers);

/* From the code that a signal handler returns to, into the code that the signal interrupted. */
bool arch_step_signal_return(const struct stack_copy *stack, struct registers *registers);

bool arch_step_frame_pointer(const struct stack_copy *stack, struct registers *registers);

/* Whether a signal handler would return to that address. */
bool arch_is_signal_return(const struct elf_file *file, uint64_t elf_address);

/* Whether a thread with no unwind data at its PC has only just been returned to by clone(), and so has no caller. */
bool arch_is_new_thread(const struct elf_file *file, uint64_t elf_address, const struct registers *registers);

/* Whether the instruction before `elf_address` looks like a call. `callee` is its target, or 0 if it is indirect. */
bool arch_follows_call(const struct elf_file *file, uint64_t elf_address, uint64_t *callee);

/* What the prologue of the function at that address subtracts from the stack pointer, as far as can be seen. */
uint64_t arch_allocated_size(const struct elf_file *file, uint64_t function_address);

/* Looks in the copy's first segment for the frame of a signal that moved the thread to an alternate stack, and gives
 * the stack pointer that the thread had before. */
bool arch_find_interrupted_stack(const struct stack_copy *stack, uint64_t *stack_pointer);
