#include "symbolize/arch/registers.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

#include "symbolize/arch/aarch64/instructions.h"

#define CONTEXT_OFFSET(member) offsetof(ucontext_t, member)

enum {
    FRAME_RECORD_SIZE = 16,
    FRAME_ALIGNMENT = 16,
    PLT_HEADER_SIZE = 32,
};

const uint8_t callee_saved_registers[CALLEE_SAVED_COUNT] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, REGISTER_FP};

uint64_t arch_code_address_mask = (1ULL << 48) - 1;

/* The CPU strips a signature from the link register, and one that has no signatures takes that for a no-op. */
__attribute__((constructor)) static void measure_code_address_mask(void)
{
    register uint64_t link __asm__("x30") = arch_code_address_mask;
    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    arch_code_address_mask = link;
}

static bool has_value(const struct registers *registers, unsigned number, uint64_t value)
{
    return (registers->known & REGISTER_BIT(number)) && registers->values[number] == value;
}

bool arch_is_new_thread(const struct elf_file *file, uint64_t elf_address, const struct registers *registers)
{
    bool has_cloned =
        has_value(registers, REGISTER_CALL_NUMBER, SYS_clone) || has_value(registers, REGISTER_CALL_NUMBER, SYS_clone3);
    /* The result is tested within two instructions. */
    return has_cloned && has_value(registers, 0, 0) &&
           (instruction_at(file, elf_address - INSTRUCTION_SIZE) == SYSTEM_CALL_INSTRUCTION ||
            instruction_at(file, elf_address - 2ULL * INSTRUCTION_SIZE) == SYSTEM_CALL_INSTRUCTION);
}

/* How far the stack pointer has been lowered, or -1 if the instruction is in no stub. */
static int stub_frame_size(const struct elf_file *file, uint64_t elf_address)
{
    const uint32_t save_link = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
    GElf_Shdr header;
    if (elf_file_section(file, ".iplt", &header) && elf_address - header.sh_addr < header.sh_size)
        return 0;
    if (!elf_file_section(file, ".plt", &header) || elf_address - header.sh_addr >= header.sh_size)
        return -1;
    /* On a stub's first call, it jumps to the section's header. */
    for (uint64_t at = header.sh_addr; elf_address - header.sh_addr < PLT_HEADER_SIZE && at < elf_address;
         at += INSTRUCTION_SIZE)
        if (instruction_at(file, at) == save_link)
            return FRAME_RECORD_SIZE;
    return 0;
}

bool arch_step_frameless(const struct elf_file *file, uint64_t elf_address, const struct stack_copy *stack,
                         struct registers *registers)
{
    (void)stack;
    int size = stub_frame_size(file, elf_address);
    if (size < 0 || !(registers->known & LINK_REGISTER_MASK))
        return false;
    registers->values[REGISTER_PC] = registers->values[REGISTER_LINK] & CODE_ADDRESS_MASK;
    registers->values[REGISTER_SP] += (uint64_t)size;
    registers->known &= ~LINK_REGISTER_MASK;
    return true;
}

bool arch_is_signal_return(const struct elf_file *file, uint64_t elf_address)
{
    const uint32_t load_number = 0xd2800000 | SYS_rt_sigreturn << 5 | REGISTER_CALL_NUMBER; /* mov x8, #N */
    uint32_t first = instruction_at(file, elf_address);
    if (first == SYSTEM_CALL_INSTRUCTION)
        return instruction_at(file, elf_address - INSTRUCTION_SIZE) == load_number;
    return first == load_number && instruction_at(file, elf_address + INSTRUCTION_SIZE) == SYSTEM_CALL_INSTRUCTION;
}

/* The context has the registers in the order of their numbers. */
bool arch_step_signal_return(const struct stack_copy *stack, struct registers *registers)
{
    uint64_t saved = registers->values[REGISTER_SP] + sizeof(siginfo_t) + CONTEXT_OFFSET(uc_mcontext.regs);
    struct registers interrupted = {.known = ALL_REGISTERS};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!stack_copy_read(stack, saved + i * sizeof saved, &interrupted.values[i]))
            return false;
    if (!(registers->known & REGISTER_BIT(REGISTER_SP)))
        return false;
    *registers = interrupted;
    return true;
}

/* GCC puts a frame's record at its bottom, and Clang at its top. */
void arch_step_to_slot(const struct stack_copy *stack, uint64_t slot, uint64_t return_address,
                       struct registers *registers)
{
    bool has_frame_pointer = stack_copy_read(stack, slot - FRAME_RECORD_RETURN_OFFSET, &registers->values[REGISTER_FP]);
    registers->values[REGISTER_PC] = return_address;
    registers->values[REGISTER_SP] = slot + sizeof slot;
    registers->known = REGISTER_BIT(REGISTER_PC) | (has_frame_pointer ? REGISTER_BIT(REGISTER_FP) : 0);
}

bool arch_step_frame_pointer(const struct stack_copy *stack, struct registers *registers)
{
    uint64_t frame = registers->values[REGISTER_FP], slot = frame + FRAME_RECORD_RETURN_OFFSET, return_address;
    if (!(registers->known & REGISTER_BIT(REGISTER_FP)) || frame < registers->values[REGISTER_SP] ||
        frame % sizeof frame != 0 || !stack_read_return_address(stack, slot, &return_address))
        return false;
    arch_step_to_slot(stack, slot, return_address, registers);
    return true;
}

bool arch_follows_call(const struct elf_file *file, uint64_t elf_address, uint64_t *callee)
{
    uint64_t address = elf_address - INSTRUCTION_SIZE;
    uint32_t instruction = instruction_at(file, address);
    *callee = is_direct_call(instruction) ? branch_target(address, instruction, 0, 26) : 0;
    return is_call(instruction);
}

/* Unwind data goes by the frame pointer mostly where the stack pointer moves, so the search starts at the bottom. */
uint64_t arch_return_slot_offset(const struct elf_file *file, uint64_t function_address, unsigned saved_count)
{
    (void)file, (void)function_address, (void)saved_count;
    return FRAME_RECORD_RETURN_OFFSET;
}

bool arch_find_interrupted_stack(const struct stack_copy *stack, uint64_t *stack_pointer)
{
    const uint32_t first_extension = 0x46508001; /* The magic number of the saved floating-point registers. */
    if (!stack->segments.count)
        return false;
    const struct stack_segment *segment = stack->segments.items;
    size_t first = -segment->runtime_address % FRAME_ALIGNMENT, needed = CONTEXT_OFFSET(uc_mcontext.__reserved);
    for (size_t offset = first; offset + needed + sizeof first_extension <= segment->size; offset += FRAME_ALIGNMENT) {
        const uint8_t *bytes = stack->bytes.items + segment->offset + offset;
        if (memcmp(bytes + needed, &first_extension, sizeof first_extension) != 0)
            continue;
        ucontext_t context;
        memcpy(&context, bytes, needed);
        uint64_t base = (uintptr_t)context.uc_stack.ss_sp, size = context.uc_stack.ss_size;
        *stack_pointer = context.uc_mcontext.sp;
        if (!context.uc_link && base && segment->runtime_address + offset - base < size &&
            *stack_pointer - base >= size)
            return true;
    }
    return false;
}
