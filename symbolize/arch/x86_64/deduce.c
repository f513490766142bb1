#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "symbolize/arch/x86_64/effects.h"
#include "symbolize/unwind/deduce.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    WINDOW_SIZE = 512,
    WORD_SIZE = 8,
    FRAME_ALIGNMENT = 16,
    MAX_ENTRY_DISTANCE = 16 << 10,
    MAX_ENTRY_TRIES = 12,
    MAX_PROLOGUE_SIZE = 96,
};

struct code_reader {
    const struct elf_file *file;
    uint64_t start;
    size_t size;
    uint8_t window[WINDOW_SIZE];
};

/* One way through the code. */
struct path {
    uint64_t address;
    struct effects effects;
    int64_t highest_call; /* The stack pointer's offset at a call on the way, or INT64_MIN. */
};

typedef ARRAY(struct path) path_list;

/* Paths with fewer calls go first, as what follows a call that never returns is no part of the path. */
struct search {
    struct code_reader reader;
    const struct code_symbol *function; /* Or NULL. */
    path_list paths, paths_after_calls;
    struct map visited;
};

static bool decode(struct code_reader *reader, uint64_t address, struct instruction *instruction)
{
    if (address < reader->start || address - reader->start + ZYDIS_MAX_INSTRUCTION_LENGTH > reader->size) {
        reader->start = address;
        reader->size = elf_file_read_some(reader->file, address, reader->window, sizeof reader->window);
    }
    size_t offset = address - reader->start;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, reader->window + offset, reader->size - offset,
                                               &instruction->decoded, instruction->operands));
}

static void search_deinit(struct search *search)
{
    free(search->paths.items);
    free(search->paths_after_calls.items);
    map_deinit(&search->visited);
}

/* Takes a path that has come to an instruction that no other has. */
static bool search_next(struct search *search, struct path *path, struct instruction *instruction)
{
    while (search->visited.count < MAX_INSTRUCTIONS) {
        if (!search->paths.count)
            search->paths = TAKE_VALUE(search->paths_after_calls, search->paths);
        if (!search->paths.count)
            return false;
        *path = search->paths.items[--search->paths.count];
        if (map_add(&search->visited, path->address) && decode(&search->reader, path->address, instruction))
            return true;
    }
    return false;
}

static bool is_in(const struct code_symbol *function, uint64_t address)
{
    return function && address >= function->start && address < function->end;
}

/* Adds the ways on from the instruction. */
static void search_past(struct search *search, struct path path, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisInstructionCategory category = decoded->meta.category;
    bool was_in_function = is_in(search->function, path.address);
    effects_add(&path.effects, instruction);
    path.address += decoded->length;
    if ((category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR) &&
        decoded->raw.imm[0].is_relative) {
        struct path jump = path;
        jump.address += (uint64_t)decoded->raw.imm[0].value.s;
        ARRAY_PUSH(&search->paths, jump);
    }
    if (category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET ||
        decoded->mnemonic == ZYDIS_MNEMONIC_HLT || decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
        decoded->mnemonic == ZYDIS_MNEMONIC_INT3 || (was_in_function && !is_in(search->function, path.address)))
        return;
    if (category == ZYDIS_CATEGORY_CALL && path.effects.sp.base == FROM_SP)
        path.highest_call = MAX(path.highest_call, path.effects.sp.offset);
    path_list *list = category == ZYDIS_CATEGORY_CALL ? &search->paths_after_calls : &search->paths;
    ARRAY_PUSH(list, path);
}

static void set_saved(struct rule *rule, unsigned index, int64_t offset)
{
    rule->saved |= 1U << index;
    rule->saved_offsets[index] = (int32_t)offset;
}

/* At the entry, the stack pointer was at the return address. */
static bool rule_from_prologue(const struct effects *effects, struct rule *rule)
{
    bool uses_fp = effects_have_frame_record(effects) || effects->sp.base != FROM_SP;
    struct stack_place base = uses_fp ? effects->fp : effects->sp;
    *rule = (struct rule){.kind = RULE_SIMPLE,
                          .cfa_register = uses_fp ? REGISTER_FP : REGISTER_SP,
                          .cfa_offset = (int32_t)(WORD_SIZE - base.offset),
                          .return_address_offset = -WORD_SIZE};
    for (unsigned i = 0; i < CALLEE_SAVED_COUNT; i++)
        if (effects->registers[i].is_changed && effects->registers[i].saved_at.base == FROM_SP)
            set_saved(rule, i, effects->registers[i].saved_at.offset - WORD_SIZE);
    return base.base == FROM_SP && base.offset <= 0;
}

/* At the return, it will be there again. */
static bool rule_from_epilogue(const struct effects *effects, struct rule *rule)
{
    struct stack_place slot = effects->sp;
    *rule = (struct rule){.kind = RULE_SIMPLE,
                          .cfa_register = slot.base == FROM_FP ? REGISTER_FP : REGISTER_SP,
                          .cfa_offset = (int32_t)(slot.offset + WORD_SIZE),
                          .return_address_offset = -WORD_SIZE};
    for (unsigned i = 0; i < CALLEE_SAVED_COUNT; i++)
        if (effects->registers[i].loaded_from.base == slot.base)
            set_saved(rule, i, effects->registers[i].loaded_from.offset - rule->cfa_offset);
    return slot.base != FROM_UNKNOWN && slot.offset >= 0 && !stack_place_is(slot, effects->last_push);
}

static enum deduction follow_from_entry(const struct elf_file *file, struct code_position position,
                                        const struct code_symbol *function, struct rule *rule)
{
    CLEANUP(search_deinit) struct search search = {.reader.file = file, .function = function};
    ARRAY_PUSH(&search.paths, (struct path){function->start, NO_EFFECTS, INT64_MIN});
    struct instruction instruction;
    for (struct path path; search_next(&search, &path, &instruction);) {
        if (path.address + (position.was_interrupted ? 0 : instruction.decoded.length) == position.pc)
            return rule_from_prologue(&path.effects, rule) ? DEDUCED_SURELY : DEDUCED_NOTHING;
        if (is_in(function, path.address))
            search_past(&search, path, &instruction);
    }
    return DEDUCED_NOTHING;
}

/* Whether the instruction leaves the function with the return address on top of the stack. */
static enum deduction exits_at(const struct search *search, const struct path *path,
                               const struct instruction *instruction)
{
    const ZydisDecodedOperand *target = instruction->operands;
    bool is_jump = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_JMP && target->type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (!is_jump && instruction->decoded.mnemonic != ZYDIS_MNEMONIC_RET)
        return DEDUCED_NOTHING;
    /* A jump through the global offset table is a tail call. Any other indirect one may be a switch. */
    if (is_jump && !(target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RIP))
        return DEDUCED_PERHAPS;
    /* A function that calls has nearly always moved the stack pointer first, if only to align it. One that is run into
     * by mistake returns with the stack pointer of the call before it. */
    struct stack_place slot = path->effects.sp;
    bool is_sure = is_in(search->function, path->address) || slot.base == FROM_FP || slot.offset > path->highest_call;
    return is_sure ? DEDUCED_SURELY : DEDUCED_PERHAPS;
}

static enum deduction follow_to_return(const struct elf_file *file, struct code_position position,
                                       const struct code_symbol *function, struct rule *rule)
{
    if (function && !is_in(function, position.pc))
        return DEDUCED_NOTHING;
    CLEANUP(search_deinit) struct search search = {.reader.file = file, .function = function};
    ARRAY_PUSH(&search.paths, (struct path){position.pc, NO_EFFECTS, position.was_interrupted ? INT64_MIN : 0});
    enum deduction result = DEDUCED_NOTHING;
    struct instruction instruction;
    for (struct path path; result != DEDUCED_SURELY && search_next(&search, &path, &instruction);) {
        struct rule found;
        enum deduction certainty = exits_at(&search, &path, &instruction);
        if (certainty > result && rule_from_epilogue(&path.effects, &found)) {
            result = certainty;
            *rule = found;
        }
        search_past(&search, path, &instruction);
    }
    return result;
}

/* Whether the code grows the stack, and comes after padding or what can end a function. Five bytes must precede it. */
static bool looks_like_entry(const uint8_t *code)
{
    const uint8_t *first = code + (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0); /* endbr64 */
    bool grows_stack = (first[first[0] == 0x41] & 0xf8) == 0x50 /* push */ ||
                       (first[0] == 0x48 && (first[1] & 0xfd) == 0x81 && first[2] == 0xec) /* sub $N,%rsp */;
    bool follows_end = code[-1] == 0xc3 /* ret */ || (code[-5] & 0xfe) == 0xe8 /* call, jmp */ ||
                       code[-2] == 0xeb /* short jmp */ || (code[-2] == 0xff && (code[-1] & 0xf8) == 0xe0) /* jmp *% */;
    bool follows_padding = code[-1] == 0x90 || code[-1] == 0xcc || code[-1] == 0;
    return grows_stack && (follows_end || follows_padding);
}

/* For a function that has no symbol and never returns, as a main() that ends in exit(). From its entry, the position is
 * reached with the stack aligned. So it may be from the middle of its prologue, but not from a push in its body, nor by
 * running on from the function before it. */
static bool follow_from_likely_entry(const struct elf_file *file, struct code_position position, struct rule *rule)
{
    const size_t margin = 8;
    const GElf_Phdr *segment = elf_file_segment_at(file, position.pc);
    size_t size = segment ? MIN((uint64_t)MAX_ENTRY_DISTANCE, position.pc - segment->p_vaddr) : 0;
    AUTO_FREE uint8_t *code = must_zalloc(size + 2 * margin);
    if (!elf_file_read(file, position.pc - size, code + margin, size))
        return false;
    bool is_found = false;
    for (size_t distance = 1, limit = size, tries = 0; distance <= limit && tries < MAX_ENTRY_TRIES; distance++) {
        if (!looks_like_entry(code + margin + size - distance))
            continue;
        tries++;
        struct code_symbol function = {.start = position.pc - distance, .end = position.pc + MAX_ENTRY_DISTANCE};
        struct rule found;
        if (follow_from_entry(file, position, &function, &found) && found.cfa_offset % FRAME_ALIGNMENT == 0) {
            *rule = found;
            is_found = true;
            limit = MIN(size, distance + MAX_PROLOGUE_SIZE);
        }
    }
    return is_found;
}

enum deduction deduce_rule(const struct elf_file *file, struct code_position position,
                           const struct code_symbol *function, struct rule *rule)
{
    const struct code_symbol *whole = function && function->is_whole_function ? function : NULL;
    if (whole && follow_from_entry(file, position, whole, rule))
        return DEDUCED_SURELY;
    enum deduction result = follow_to_return(file, position, whole, rule);
    if (result != DEDUCED_SURELY && !function && follow_from_likely_entry(file, position, rule))
        return DEDUCED_SURELY;
    return result;
}

/* The code from the entry point up to its first call. */
static bool begins_process(const struct elf_file *file, struct code_position position)
{
    const uint64_t max_size = 64;
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || !header.e_entry || position.pc - header.e_entry > max_size)
        return false;
    struct code_reader reader = {.file = file};
    struct instruction instruction;
    for (uint64_t next = header.e_entry; next - header.e_entry < max_size && decode(&reader, next, &instruction);) {
        next += instruction.decoded.length;
        if (instruction.decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
            return instruction.decoded.mnemonic == ZYDIS_MNEMONIC_CALL &&
                   position.pc - !position.was_interrupted < next;
    }
    return false;
}

/* After clone(), a new thread clears its frame pointer, as the ABI asks of the outermost frame, and makes a call. */
static bool begins_thread(const struct elf_file *file, struct code_position position)
{
    uint8_t code[24], *end = code + sizeof code;
    if (position.was_interrupted || !elf_file_read(file, position.pc - sizeof code, code, sizeof code))
        return false;
    const uint8_t *test = memmem(code, sizeof code, "\x0f\x05\x85\xc0", 4); /* syscall; test %eax,%eax */
    return test && memmem(test, (size_t)(end - test), "\x31\xed", 2);       /* xor %ebp,%ebp */
}

bool deduce_is_entry_point(const struct elf_file *file, struct code_position position)
{
    return begins_process(file, position) || begins_thread(file, position);
}
