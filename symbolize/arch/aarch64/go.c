#include "symbolize/arch/go.h"

/* A frame has its return address at its bottom, and its caller's frame pointer under that. */
struct rule arch_go_rule(uint32_t frame_size)
{
    return (struct rule){.kind = RULE_SIMPLE,
                         .cfa_register = REGISTER_SP,
                         .cfa_offset = (int32_t)frame_size,
                         .returns_by_register = !frame_size,
                         .return_register = REGISTER_LINK,
                         .return_address_offset = -(int32_t)frame_size,
                         .saved = frame_size ? 1 << INDEX_OF_FRAME_POINTER : 0,
                         .saved_offsets[INDEX_OF_FRAME_POINTER] = -(int32_t)(frame_size + sizeof(uint64_t))};
}

/* Go has no such slot here, as it keeps what it runs in a register. */
struct go_slot arch_go_find_slot(const struct elf_file *file, uint64_t text_start)
{
    (void)file, (void)text_start;
    return (struct go_slot){0};
}
