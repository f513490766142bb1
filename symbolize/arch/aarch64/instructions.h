/* The few arm64 instructions that unwinding must know. Each is one aligned word. */
#pragma once

#include "symbolize/elf_file.h"

enum {
    INSTRUCTION_SIZE = 4
};

#define SYSTEM_CALL_INSTRUCTION 0xd4000001U /* svc #0 */

/* Gives 0, which is no instruction, where there is no code. */
static inline uint32_t instruction_at(const struct elf_file *file, uint64_t elf_address)
{
    uint32_t instruction;
    bool is_read =
        elf_address % INSTRUCTION_SIZE == 0 && elf_file_read(file, elf_address, &instruction, sizeof instruction);
    return is_read ? instruction : 0;
}

static inline uint32_t field_of(uint32_t instruction, unsigned lowest_bit, unsigned width)
{
    return instruction >> lowest_bit & ((1U << width) - 1);
}

static inline int64_t signed_field_of(uint32_t instruction, unsigned lowest_bit, unsigned width)
{
    int64_t sign = 1LL << (width - 1);
    return ((int64_t)field_of(instruction, lowest_bit, width) ^ sign) - sign;
}

/* Where a branch at that address leads, whose distance is in those bits. */
static inline uint64_t branch_target(uint64_t address, uint32_t instruction, unsigned lowest_bit, unsigned width)
{
    return address + (uint64_t)(signed_field_of(instruction, lowest_bit, width) * INSTRUCTION_SIZE);
}

static inline bool is_direct_call(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x94000000; /* bl */
}

static inline bool is_call(uint32_t instruction)
{
    return is_direct_call(instruction) || (instruction & 0xfefff000) == 0xd63f0000; /* blr, also authenticated */
}
