#include "symbolize/arch/go.h"

#include "base/memory.h"

enum {
    WORD_SIZE = 8,
    MAX_SEARCHED_SIZE = 256 << 10,
};

struct rule arch_go_rule(uint32_t frame_size)
{
    return (struct rule){.kind = RULE_SIMPLE,
                         .cfa_register = REGISTER_SP,
                         .cfa_offset = (int32_t)(frame_size + WORD_SIZE),
                         .return_address_offset = -WORD_SIZE,
                         .saved = frame_size ? 1 << INDEX_OF_FRAME_POINTER : 0,
                         .saved_offsets[INDEX_OF_FRAME_POINTER] = -2 * WORD_SIZE};
}

static uint64_t operand_at(const uint8_t *code)
{
    int32_t operand;
    memcpy(&operand, code, sizeof operand);
    return (uint64_t)(int64_t)operand;
}

/* After each call to a function in assembly, compiled code loads the slot into %r14 again. */
struct go_slot arch_go_find_slot(const struct elf_file *file, uint64_t text_start)
{
    const size_t longest = 11;
    AUTO_FREE uint8_t *code = must_alloc(MAX_SEARCHED_SIZE);
    size_t size = elf_file_read_some(file, text_start, code, MAX_SEARCHED_SIZE);
    for (size_t i = 0; i + longest <= size; i++) {
        if (memcmp(code + i, "\x64\x4c\x8b\x34\x25", 5) == 0) /* mov %fs:OFFSET,%r14 */
            return (struct go_slot){.offset = operand_at(code + i + 5)};
        if (memcmp(code + i + 7, "\x64\x4d\x8b\x36", 4) != 0) /* mov %fs:(%r14),%r14 */
            continue;
        if (memcmp(code + i, "\x49\xc7\xc6", 3) == 0) /* mov $OFFSET,%r14 */
            return (struct go_slot){.offset = operand_at(code + i + 3)};
        if (memcmp(code + i, "\x4c\x8b\x35", 3) == 0) /* mov DISTANCE(%rip),%r14 */
            return (struct go_slot){.offset_address = text_start + i + 7 + operand_at(code + i + 3)};
    }
    return (struct go_slot){0};
}
