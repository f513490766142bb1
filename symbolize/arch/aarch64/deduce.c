#include "symbolize/unwind/deduce.h"

#include <sys/param.h>

#include "base/memory.h"
#include "symbolize/arch/aarch64/effects.h"
#include "symbolize/arch/aarch64/instructions.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    MAX_ENTRY_DISTANCE = 4 << 10,
    MAX_ENTRY_POINT_SIZE = 64,
};

/* One way through the code. */
struct path {
    uint64_t address;
    struct effects effects;
};

typedef ARRAY(struct path) path_list;

/* Paths with fewer calls go first, as what follows a call that never returns is no part of the path. */
struct search {
    const struct elf_file *file;
    path_list paths, paths_after_calls;
    struct map visited;
};

static void search_deinit(struct search *search)
{
    free(search->paths.items);
    free(search->paths_after_calls.items);
    map_deinit(&search->visited);
}

/* Takes a path that has come to an instruction that no other has, and returns that; or 0. */
static uint32_t search_next(struct search *search, struct path *path)
{
    uint32_t instruction = 0;
    while (!instruction && search->visited.count < MAX_INSTRUCTIONS) {
        if (!search->paths.count)
            search->paths = TAKE_VALUE(search->paths_after_calls, search->paths);
        if (!search->paths.count)
            break;
        *path = search->paths.items[--search->paths.count];
        instruction = map_add(&search->visited, path->address) ? instruction_at(search->file, path->address) : 0;
    }
    return instruction;
}

static bool is_return(uint32_t instruction)
{
    return (instruction & 0xfffff000) == 0xd65f0000;
}

static bool is_direct_jump(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x14000000;
}

static bool is_indirect_jump(uint32_t instruction)
{
    return (instruction & 0xfefff000) == 0xd61f0000;
}

static bool ends_path(uint32_t instruction)
{
    return is_return(instruction) || is_direct_jump(instruction) || is_indirect_jump(instruction) ||
           (instruction & 0xffe0001f) == 0xd4200000; /* brk */
}

/* 0 unless the instruction is a direct jump, with or without a condition. */
static uint64_t jump_target(uint64_t address, uint32_t instruction)
{
    if (is_direct_jump(instruction))
        return branch_target(address, instruction, 0, 26);
    if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000) /* b.COND, cbz, cbnz */
        return branch_target(address, instruction, 5, 19);
    return (instruction & 0x7e000000) == 0x36000000 ? branch_target(address, instruction, 5, 14) : 0; /* tbz, tbnz */
}

/* Adds the ways on from the instruction. */
static void search_past(struct search *search, struct path path, uint32_t instruction)
{
    uint64_t target = jump_target(path.address, instruction);
    effects_add(&path.effects, instruction);
    if (target)
        ARRAY_PUSH(&search->paths, (struct path){target, path.effects});
    path.address += INSTRUCTION_SIZE;
    path_list *list = is_call(instruction) ? &search->paths_after_calls : &search->paths;
    if (!ends_path(instruction))
        ARRAY_PUSH(list, path);
}

/* `link` and `frame_pointer` are where the caller's values are. `cfa` counts from the same base. */
static struct rule make_rule(unsigned cfa_register, int64_t cfa_offset, struct stack_place cfa, struct stack_place link,
                             struct stack_place frame_pointer)
{
    return (struct rule){.kind = RULE_SIMPLE,
                         .cfa_register = (uint8_t)cfa_register,
                         .cfa_offset = (int32_t)cfa_offset,
                         .returns_by_register = link.base != cfa.base,
                         .return_register = REGISTER_LINK,
                         .return_address_offset = (int32_t)(link.offset - cfa.offset),
                         .saved = frame_pointer.base == cfa.base ? 1 << INDEX_OF_FRAME_POINTER : 0,
                         .saved_offsets[INDEX_OF_FRAME_POINTER] = (int32_t)(frame_pointer.offset - cfa.offset)};
}

static bool rule_from_prologue(const struct effects *effects, struct rule *rule)
{
    bool uses_fp = effects->sp.base != FROM_SP;
    struct stack_place base = uses_fp ? effects->fp : effects->sp;
    *rule = make_rule(uses_fp ? REGISTER_FP : REGISTER_SP, -base.offset, NO_EFFECTS.sp, effects->link.saved_at,
                      effects->frame_pointer.saved_at);
    return base.base == FROM_SP && base.offset <= 0 && !(rule->returns_by_register && effects->link.is_changed);
}

static bool rule_from_epilogue(const struct effects *effects, struct code_position position, struct rule *rule)
{
    struct stack_place cfa = effects->sp;
    *rule = make_rule(cfa.base == FROM_FP ? REGISTER_FP : REGISTER_SP, cfa.offset, cfa, effects->link.loaded_from,
                      effects->frame_pointer.loaded_from);
    return cfa.base != FROM_UNKNOWN && cfa.offset >= 0 &&
           (!rule->returns_by_register || (position.was_interrupted && !effects->link.is_changed));
}

static bool follow_from_entry(const struct elf_file *file, struct code_position position, uint64_t start, uint64_t end,
                              struct rule *rule)
{
    CLEANUP(search_deinit) struct search search = {.file = file};
    ARRAY_PUSH(&search.paths, (struct path){start, NO_EFFECTS});
    struct path path;
    for (uint32_t instruction; (instruction = search_next(&search, &path));) {
        if (path.address + (position.was_interrupted ? 0 : INSTRUCTION_SIZE) == position.pc)
            return rule_from_prologue(&path.effects, rule) && (position.was_interrupted || !rule->returns_by_register);
        if (path.address >= start && path.address < end)
            search_past(&search, path, instruction);
    }
    return false;
}

static bool lowers_stack_pointer(uint32_t instruction)
{
    struct effects effects = NO_EFFECTS;
    effects_add(&effects, instruction);
    return effects.sp.offset < 0;
}

static enum deduction follow_to_return(const struct elf_file *file, struct code_position position, struct rule *rule)
{
    CLEANUP(search_deinit) struct search search = {.file = file};
    ARRAY_PUSH(&search.paths, (struct path){position.pc, NO_EFFECTS});
    enum deduction result = DEDUCED_NOTHING;
    struct path path;
    for (uint32_t instruction; result != DEDUCED_SURELY && (instruction = search_next(&search, &path));) {
        /* An indirect jump is a tail call or a switch. */
        enum deduction certainty = is_return(instruction)          ? DEDUCED_SURELY
                                   : is_indirect_jump(instruction) ? DEDUCED_PERHAPS
                                                                   : DEDUCED_NOTHING;
        struct rule found;
        if (certainty > result && rule_from_epilogue(&path.effects, position, &found)) {
            result = certainty;
            *rule = found;
        }
        bool has_called = path.effects.link.is_changed || !position.was_interrupted;
        if (!has_called || !lowers_stack_pointer(instruction)) /* That would be the next function's prologue. */
            search_past(&search, path, instruction);
    }
    return result;
}

/* For a function that has no symbol and never returns: the nearest code that lowers the stack pointer before it saves
 * the link register, and leads to the position. */
static bool follow_from_likely_entry(const struct elf_file *file, struct code_position position, struct rule *rule)
{
    for (uint64_t distance = INSTRUCTION_SIZE; distance <= MIN((uint64_t)MAX_ENTRY_DISTANCE, position.pc);
         distance += INSTRUCTION_SIZE) {
        uint64_t start = position.pc - distance;
        if (lowers_stack_pointer(instruction_at(file, start)))
            return follow_from_entry(file, position, start, position.pc + MAX_ENTRY_DISTANCE, rule) &&
                   !rule->returns_by_register;
    }
    return false;
}

enum deduction deduce_rule(const struct elf_file *file, struct code_position position,
                           const struct code_symbol *function, struct rule *rule)
{
    if (function && function->is_whole_function &&
        follow_from_entry(file, position, function->start, function->end, rule))
        return DEDUCED_SURELY;
    enum deduction result = follow_to_return(file, position, rule);
    struct rule found;
    if (result == DEDUCED_SURELY || function || !follow_from_likely_entry(file, position, &found))
        return result;
    *rule = found;
    return DEDUCED_SURELY;
}

/* The code from the entry point up to its first call or jump. */
static bool begins_process(const struct elf_file *file, struct code_position position)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || !header.e_entry || position.pc - header.e_entry > MAX_ENTRY_POINT_SIZE)
        return false;
    uint64_t last = position.pc - (position.was_interrupted ? 0 : INSTRUCTION_SIZE);
    for (uint64_t at = header.e_entry; at < last; at += INSTRUCTION_SIZE) {
        uint32_t instruction = instruction_at(file, at);
        if (is_call(instruction) || ends_path(instruction))
            return false;
    }
    return last >= header.e_entry;
}

/* After musl's clone(), a new thread takes a function and its argument from its stack, and calls it. */
static bool begins_thread(const struct elf_file *file, struct code_position position)
{
    const uint32_t take_function = 0xa8c103e1; /* ldp x1, x0, [sp], #16 */
    return !position.was_interrupted && instruction_at(file, position.pc - 2ULL * INSTRUCTION_SIZE) == take_function;
}

bool deduce_is_entry_point(const struct elf_file *file, struct code_position position)
{
    return begins_process(file, position) || begins_thread(file, position);
}
