#include "sampler/arch/lock_writes.h"

#include <string.h>

#include "symbolize/remote_memory.h"

enum {
    PERF_IP = 8,
    PERF_FLAGS = 9,
    CARRY_FLAG = 0x1,
    ZERO_FLAG = 0x40,
    MAX_LENGTH = 12,
    TWO_BYTE = 0x100, /* Marks an opcode that follows 0x0f. */
};

struct instruction {
    unsigned opcode;
    unsigned rex;
    unsigned reg; /* A register, or more of the opcode. */
    uint64_t address;
};

/* By its number in an instruction. */
static uint64_t register_value(const uint64_t *registers, unsigned number)
{
    static const uint8_t perf_index[16] = {0, 2, 3, 1, 7, 6, 4, 5, 10, 11, 12, 13, 14, 15, 16, 17};
    return registers[perf_index[number]];
}

/* Reads the memory operand at `code`, and returns what follows it. `code` has room to be read past its end. */
static const uint8_t *decode_operand(const uint8_t *code, const uint64_t *registers, struct instruction *instruction)
{
    unsigned mode = *code >> 6, base = *code & 7, rex = instruction->rex;
    instruction->reg = (*code++ >> 3 & 7) | (rex & 4) << 1;
    bool has_index = base == 4;
    instruction->address = 0;
    if (has_index) {
        unsigned index = (*code >> 3 & 7) | (rex & 2) << 2;
        instruction->address = index == 4 ? 0 : register_value(registers, index) << (*code >> 6);
        base = *code++ & 7;
    }
    bool has_no_base = mode == 0 && base == 5;
    if (!has_no_base)
        instruction->address += register_value(registers, base | (rex & 1) << 3);
    else if (!has_index)
        instruction->address += registers[PERF_IP];
    int32_t displacement = mode == 1 ? (*code ^ 0x80) - 0x80 : 0;
    if (mode == 2 || has_no_base)
        memcpy(&displacement, code, sizeof displacement);
    instruction->address += (uint64_t)(int64_t)displacement;
    return mode == 3 ? NULL : code + (mode == 1) + (mode == 2 || has_no_base ? sizeof displacement : 0);
}

/* Whether exactly these bytes, less any prefixes before them, are an instruction that locks are taken with. */
static bool decode(const uint8_t *code, const uint8_t *end, const uint64_t *registers, struct instruction *instruction)
{
    instruction->rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
    instruction->opcode = *code == 0x0f ? TWO_BYTE | *++code : *code;
    switch (instruction->opcode) {
    case TWO_BYTE | 0xb0: /* cmpxchg */
    case TWO_BYTE | 0xb1:
    case 0x86: /* xchg */
    case 0x87:
    case 0xfe: /* dec */
    case 0xff:
        return decode_operand(code + 1, registers, instruction) == end;
    case 0x83:            /* sub $n */
    case TWO_BYTE | 0xba: /* bts $n */
        return decode_operand(code + 1, registers, instruction) == end - 1;
    default:
        return false;
    }
}

static enum write_effect effect_of(const struct instruction *instruction, const uint64_t *registers,
                                   const struct lock *lock)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * lock->word_size), flags = registers[PERF_FLAGS];
    unsigned extension = instruction->reg & 7;
    switch (instruction->opcode) {
    case TWO_BYTE | 0xb0:
    case TWO_BYTE | 0xb1:
        if (!(flags & ZERO_FLAG))
            return WRITE_FAILS;
        return (register_value(registers, 0) & mask) == lock->free_value ? WRITE_ACQUIRES : WRITE_OTHER;
    case 0x86:
    case 0x87: {
        bool is_high_byte = instruction->opcode == 0x86 && !instruction->rex && instruction->reg >= 4;
        uint64_t old = is_high_byte ? register_value(registers, instruction->reg - 4) >> 8
                                    : register_value(registers, instruction->reg);
        return (old & mask) == lock->free_value ? WRITE_ACQUIRES : WRITE_OTHER;
    }
    case TWO_BYTE | 0xba:
        if (extension != 5)
            return WRITE_OTHER;
        return flags & CARRY_FLAG ? WRITE_FAILS : WRITE_ACQUIRES;
    default:
        if (extension != (instruction->opcode == 0x83 ? 5 : 1) || lock->free_value != 1)
            return WRITE_OTHER;
        return flags & ZERO_FLAG ? WRITE_ACQUIRES : WRITE_FAILS;
    }
}

enum write_effect arch_write_effect(pid_t tid, const uint64_t *registers, const struct lock *lock)
{
    uint8_t code[2 * MAX_LENGTH] = {0}, *end = code + MAX_LENGTH;
    if (!remote_read(tid, registers[PERF_IP] - MAX_LENGTH, code, MAX_LENGTH))
        return WRITE_OTHER;
    /* Decoding backwards is ambiguous, but only the true reading has the lock as its operand. */
    for (const uint8_t *start = code; start < end - 1; start++) {
        struct instruction instruction;
        if (decode(start, end, registers, &instruction) && instruction.address == lock->runtime_address)
            return effect_of(&instruction, registers, lock);
    }
    return WRITE_OTHER;
}
