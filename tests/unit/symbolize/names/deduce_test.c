/* Rules that are deduced from instructions, against the compiler's own, in the C library that the tests run with. */
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <fcntl.h>

#include "base/memory.h"
#include "symbolize/module.h"

struct instruction {
    uint64_t length; /* 0 if there is none. */
    bool is_call, is_padding;
};

#ifdef __aarch64__
#include "symbolize/arch/aarch64/instructions.h"

#define ENTRY_CFA_OFFSET 0

static struct instruction decode(const struct elf_file *file, uint64_t pc)
{
    uint32_t instruction = instruction_at(file, pc);
    return (struct instruction){instruction ? INSTRUCTION_SIZE : 0, is_call(instruction), instruction == 0xd503201f};
}
#else
#include <Zydis/Zydis.h>

#define ENTRY_CFA_OFFSET 8

static struct instruction decode(const struct elf_file *file, uint64_t pc)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction found;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    if (!elf_file_read(file, pc, bytes, sizeof bytes) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, sizeof bytes, &found)))
        return (struct instruction){0};
    return (struct instruction){found.length, found.mnemonic == ZYDIS_MNEMONIC_CALL,
                                found.mnemonic == ZYDIS_MNEMONIC_NOP};
}
#endif

struct score {
    size_t tried, right, wrong;
};

static bool saves_frame_pointer_alike(const struct rule *a, const struct rule *b)
{
    const unsigned index = INDEX_OF_FRAME_POINTER, bit = 1U << index;
    return !(a->saved & b->saved & bit) || a->saved_offsets[index] == b->saved_offsets[index];
}

/* Just after it is saved, and again once it is loaded, a return address is both in its register and on the stack. */
static bool returns_alike(const struct rule *a, const struct rule *b)
{
    return a->returns_by_register || b->returns_by_register || a->return_address_offset == b->return_address_offset;
}

static void compare_at(struct module *module, struct code_position position, const struct code_symbol *function,
                       struct score *score)
{
    struct rule deduced;
    const struct rule *known = rule_cache_find(&module->rules, position.pc - !position.was_interrupted);
    if (known->kind != RULE_SIMPLE || known->cfa_register != REGISTER_SP)
        return;
    score->tried++;
    if (deduce_rule(module->file, position, function, &deduced) != DEDUCED_SURELY ||
        deduced.cfa_register != REGISTER_SP)
        return;
    bool is_right = deduced.cfa_offset == known->cfa_offset && returns_alike(&deduced, known) &&
                    saves_frame_pointer_alike(&deduced, known);
    score->right += is_right;
    score->wrong += !is_right;
}

/* At each return address and each instruction but padding. */
static void compare_in(struct module *module, const struct code_symbol *function, bool has_symbol, struct score *score)
{
    struct instruction instruction;
    for (uint64_t pc = function->start; pc < function->end && (instruction = decode(module->file, pc)).length;
         pc += instruction.length) {
        struct code_position position = {instruction.is_call ? pc + instruction.length : pc, !instruction.is_call};
        if (!instruction.is_padding)
            compare_at(module, position, has_symbol ? function : NULL, score);
    }
}

static struct score compare_in_libc(bool has_symbols)
{
    const uint64_t max_size = 1000, stride = 7;
    Dl_info libc;
    cr_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    CLEANUP(module_set_deinit) struct module_set modules = {0};
    struct module *module = module_set_add(&modules, open(libc.dli_fname, O_RDONLY | O_CLOEXEC), -1, libc.dli_fname);
    const struct fde_index *index = module_fde_index(module);
    struct score score = {0};
    for (size_t i = 0; i < index->ranges.count; i += stride) {
        const struct fde_range *range = &index->ranges.items[i];
        /* A cold part begins with its function's frame in place. */
        bool is_whole = rule_cache_find(&module->rules, range->start)->cfa_offset == ENTRY_CFA_OFFSET;
        if (range->end - range->start < max_size && is_whole)
            compare_in(module, &(struct code_symbol){range->start, range->end, .is_whole_function = true}, has_symbols,
                       &score);
    }
    cr_assert_gt(score.tried, 5000);
    return score;
}

/* Some disagreement is the library's fault: a few of its functions in assembly do not describe what they push. */
Test(deduced_rules, agree_with_the_compiler_given_symbols)
{
    struct score score = compare_in_libc(true);
    cr_assert(score.right > score.tried * 0.98 && score.wrong < score.tried * 0.01,
              "of %zu, %zu are right and %zu wrong", score.tried, score.right, score.wrong);
}

Test(deduced_rules, agree_with_the_compiler_without_symbols)
{
    struct score score = compare_in_libc(false);
    cr_assert(score.right > score.tried * 0.95 && score.wrong < score.tried * 0.01,
              "of %zu, %zu are right and %zu wrong", score.tried, score.right, score.wrong);
}
