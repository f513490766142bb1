#include "symbolize/arch/registers.h"

#include <string.h>
#include <sys/ucontext.h>

#include "base/memory.h"

#define CONTEXT_OFFSET(member) offsetof(ucontext_t, member)

const uint8_t callee_saved_registers[CALLEE_SAVED_COUNT] = {3, REGISTER_FP, 12, 13, 14, 15};

static bool code_is(const struct elf_file *file, uint64_t elf_address, const char *code, size_t size)
{
    char found[16];
    return elf_file_read(file, elf_address, found, size) && memcmp(found, code, size) == 0;
}

#define CODE_IS(file, elf_address, code) code_is(file, elf_address, code, sizeof(code) - 1)

/* glibc ends the unwind entry of clone() before "syscall; test %rax,%rax", because that returns on two stacks. */
static bool is_clone_return(const struct elf_file *file, uint64_t elf_address)
{
    return CODE_IS(file, elf_address - 2, "\x0f\x05\x48\x85\xc0");
}

bool arch_is_new_thread(const struct elf_file *file, uint64_t elf_address, const struct registers *registers)
{
    enum {
        RAX = 0
    };
    return (registers->known & REGISTER_BIT(RAX)) && registers->values[RAX] == 0 && is_clone_return(file, elf_address);
}

static bool is_in_section(const struct elf_file *file, const char *name, uint64_t elf_address, uint64_t *offset)
{
    GElf_Shdr header;
    if (!elf_file_section(file, name, &header))
        return false;
    *offset = elf_address - header.sh_addr;
    return *offset < header.sh_size;
}

/* How many words lie on top of the return address, or -1 if the instruction does not tell. */
static int words_pushed(const struct elf_file *file, uint64_t elf_address)
{
    enum {
        PLT_ENTRY_SIZE = 16
    };
    uint64_t offset;
    if (is_in_section(file, ".plt", elf_address, &offset)) {
        /* On a stub's first call, it pushes its index and jumps to the first entry, which pushes one more word. */
        if (offset < PLT_ENTRY_SIZE && CODE_IS(file, elf_address - offset, "\xff\x35"))
            return offset ? 2 : 1;
        return CODE_IS(file, elf_address, "\xe9");
    }
    if (is_in_section(file, ".plt.sec", elf_address, &offset) ||
        is_in_section(file, ".plt.got", elf_address, &offset) || is_in_section(file, ".iplt", elf_address, &offset))
        return 0;
    return is_clone_return(file, elf_address) ? 0 : -1;
}

bool arch_step_frameless(const struct elf_file *file, uint64_t elf_address, const struct stack_copy *stack,
                         struct registers *registers)
{
    int pushed = words_pushed(file, elf_address);
    uint64_t slot = registers->values[REGISTER_SP] + (uint64_t)pushed * sizeof slot;
    if (pushed < 0 || !stack_copy_read(stack, slot, &registers->values[REGISTER_PC]))
        return false;
    registers->values[REGISTER_SP] = slot + sizeof slot;
    return true;
}

bool arch_is_signal_return(const struct elf_file *file, uint64_t elf_address)
{
    return CODE_IS(file, elf_address, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"); /* rt_sigreturn() */
}

bool arch_step_signal_return(const struct stack_copy *stack, struct registers *registers)
{
    static const uint8_t context_index[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                          REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                          REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    uint64_t saved = registers->values[REGISTER_SP] + CONTEXT_OFFSET(uc_mcontext.gregs);
    struct registers interrupted = {.known = ALL_REGISTERS};
    for (size_t i = 0; i < COUNT_OF(context_index); i++)
        if (!stack_copy_read(stack, saved + context_index[i] * sizeof saved, &interrupted.values[i]))
            return false;
    *registers = interrupted;
    return true;
}

bool arch_step_frame_pointer(const struct stack_copy *stack, struct registers *registers)
{
    uint64_t frame = registers->values[REGISTER_FP], caller_frame, return_address;
    if (!(registers->known & REGISTER_BIT(REGISTER_FP)) || frame < registers->values[REGISTER_SP] ||
        frame % sizeof frame != 0 || !stack_copy_read(stack, frame, &caller_frame) ||
        !stack_copy_read(stack, frame + sizeof frame, &return_address))
        return false;
    registers->values[REGISTER_FP] = caller_frame;
    registers->values[REGISTER_SP] = frame + 2 * sizeof frame;
    registers->values[REGISTER_PC] = return_address;
    return true;
}

void arch_step_to_slot(const struct stack_copy *stack, uint64_t slot, uint64_t return_address,
                       struct registers *registers)
{
    (void)stack;
    registers->values[REGISTER_PC] = return_address;
    registers->values[REGISTER_SP] = slot + sizeof slot;
}

bool arch_follows_call(const struct elf_file *file, uint64_t elf_address, uint64_t *callee)
{
    static const uint8_t indirect_lengths[] = {2, 3, 4, 6, 7};
    uint8_t code[7], *end = code + sizeof code;
    if (!elf_file_read(file, elf_address - sizeof code, code, sizeof code))
        return false;
    int32_t distance;
    memcpy(&distance, end - sizeof distance, sizeof distance);
    *callee = elf_address + (uint64_t)(int64_t)distance;
    if (end[-5] == 0xe8 && elf_file_segment_at(file, *callee))
        return true;
    *callee = 0;
    for (size_t i = 0; i < sizeof indirect_lengths; i++) {
        const uint8_t *call = end - indirect_lengths[i];
        if (call[0] == 0xff && (call[1] & 0x38) == 0x10)
            return true;
    }
    return false;
}

/* What the prologue subtracts from the stack pointer. */
static uint64_t allocated_size(const struct elf_file *file, uint64_t function_address)
{
    uint8_t code[48];
    if (!elf_file_read(file, function_address, code, sizeof code))
        return 0;
    uint32_t size;
    for (size_t i = 0; i + 3 + sizeof size <= sizeof code && code[i] != 0xe8; i++) {
        memcpy(&size, code + i + 3, sizeof size);
        if (memcmp(code + i, "\x48\x83\xec", 3) == 0) /* sub $BYTE,%rsp */
            return code[i + 3];
        if (memcmp(code + i, "\x48\x81\xec", 3) == 0) /* sub $WORD,%rsp */
            return size;
    }
    return 0;
}

uint64_t arch_return_slot_offset(const struct elf_file *file, uint64_t function_address, unsigned saved_count)
{
    return allocated_size(file, function_address) + saved_count * sizeof(uint64_t);
}

bool arch_find_interrupted_stack(const struct stack_copy *stack, uint64_t *stack_pointer)
{
    enum {
        CONTEXT_ALIGNMENT = 16
    };
    if (!stack->segments.count)
        return false;
    const struct stack_segment *segment = stack->segments.items;
    size_t first = -segment->runtime_address % CONTEXT_ALIGNMENT, needed = CONTEXT_OFFSET(uc_sigmask);
    for (size_t offset = first; offset + needed <= segment->size; offset += CONTEXT_ALIGNMENT) {
        const uint8_t *bytes = stack->bytes.items + segment->offset + offset;
        if (bytes[CONTEXT_OFFSET(uc_mcontext.gregs[REG_CSGSFS])] != USER_CODE_SELECTOR)
            continue;
        ucontext_t context;
        memcpy(&context, bytes, needed);
        uint64_t base = (uintptr_t)context.uc_stack.ss_sp, size = context.uc_stack.ss_size;
        *stack_pointer = (uint64_t)context.uc_mcontext.gregs[REG_RSP];
        if (!context.uc_link && base && segment->runtime_address + offset - base < size &&
            *stack_pointer - base >= size)
            return true;
    }
    return false;
}
