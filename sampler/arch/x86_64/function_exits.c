#include "sampler/arch/function_exits.h"

#include <Zydis/Zydis.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    MAX_PIECES = 16,
    MAX_PIECE_SIZE = 1 << 20,
    CALL_OPCODE = 0xe8,
    CALL_SIZE = 5,
    MARK_START = 1,
    MARK_INSIDE = 2,
};

/* A function, or a cold part of one. */
struct piece {
    uint64_t start, end;
    uint8_t *bytes, *marks;
    bool is_own; /* Otherwise it is reached by a tail call. */
};

struct walk {
    struct module *module;
    struct exits *exits;
    struct piece pieces[MAX_PIECES];
    size_t piece_count;
    ARRAY(uint64_t) pending;
};

static bool decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, instruction));
}

static bool decode_in_piece(const struct piece *piece, uint64_t address, ZydisDecodedInstruction *instruction)
{
    return address < piece->end && decode(piece->bytes + (address - piece->start), piece->end - address, instruction);
}

static bool decode_in_file(const struct elf_file *file, uint64_t address, ZydisDecodedInstruction *instruction)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size = sizeof bytes;
    while (size && !elf_file_read(file, address, bytes, size))
        size--;
    return decode(bytes, size, instruction);
}

static bool is_trap(const ZydisDecodedInstruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT;
}

/* The kernel refuses these prefixes, and some kernels take an AVX instruction for the jump that has its opcode. */
static bool can_probe(const ZydisDecodedInstruction *instruction)
{
    for (size_t i = 0; i < instruction->raw.prefix_count; i++)
        if (strchr("\x26\x2e\x36\x3e\xf0", instruction->raw.prefixes[i].value))
            return false;
    return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && !is_trap(instruction);
}

bool arch_can_probe(const struct module *module, uint64_t elf_address)
{
    ZydisDecodedInstruction instruction;
    return decode_in_file(module->file, elf_address, &instruction) && can_probe(&instruction);
}

static bool is_jump(const ZydisDecodedInstruction *instruction)
{
    return instruction->meta.category == ZYDIS_CATEGORY_COND_BR ||
           instruction->meta.category == ZYDIS_CATEGORY_UNCOND_BR;
}

/* 0 unless it is a direct one. */
static uint64_t jump_target(const ZydisDecodedInstruction *instruction, uint64_t address)
{
    return is_jump(instruction) && instruction->raw.imm[0].is_relative
               ? address + instruction->length + (uint64_t)instruction->raw.imm[0].value.s
               : 0;
}

static bool is_plt_stub(const struct elf_file *file, uint64_t address)
{
    ZydisDecodedInstruction first;
    if (!decode_in_file(file, address, &first) ||
        (first.mnemonic == ZYDIS_MNEMONIC_ENDBR64 && !decode_in_file(file, address + first.length, &first)))
        return false;
    return first.mnemonic == ZYDIS_MNEMONIC_JMP && !first.raw.imm[0].is_relative &&
           (first.attributes & ZYDIS_ATTRIB_IS_RELATIVE);
}

/* Whether the unwind data says that more than the return address is on the stack, which rules out a tail call. */
static bool has_frame(struct module *module, uint64_t address)
{
    const struct rule *rule = rule_cache_find(&module->rules, address);
    return rule->kind == RULE_SIMPLE && (rule->cfa_register != REGISTER_SP || rule->cfa_offset != sizeof address);
}

static bool read_piece(const struct elf_file *file, uint64_t start, uint64_t end, struct piece *piece)
{
    const GElf_Phdr *segment = elf_file_segment_at(file, start);
    if (end <= start || end - start > MAX_PIECE_SIZE || !segment || !(segment->p_flags & PF_X))
        return false;
    AUTO_FREE uint8_t *bytes = must_zalloc(2 * (end - start));
    if (!elf_file_read(file, start, bytes, end - start))
        return false;
    *piece = (struct piece){.start = start, .end = end, .marks = bytes + (end - start)};
    piece->bytes = TAKE_POINTER(bytes);
    return true;
}

static struct piece *find_piece(struct walk *walk, uint64_t address)
{
    for (size_t i = 0; i < walk->piece_count; i++)
        if (address >= walk->pieces[i].start && address < walk->pieces[i].end)
            return &walk->pieces[i];
    return NULL;
}

/* The piece that a jump in `origin` leads to, or NULL if we cannot follow. */
static struct piece *reach_piece(struct walk *walk, const struct piece *origin, uint64_t target)
{
    struct piece *piece = find_piece(walk, target);
    if (piece || walk->piece_count == MAX_PIECES || is_plt_stub(walk->module->file, target))
        return piece;
    const struct fde_range *range = fde_index_find(module_fde_index(walk->module), target);
    piece = &walk->pieces[walk->piece_count];
    if (!range || !read_piece(walk->module->file, range->start, range->end, piece))
        return NULL;
    walk->piece_count++;
    piece->is_own = origin->is_own && has_frame(walk->module, target);
    walk->exits->has_tail_calls |= !piece->is_own;
    return piece;
}

static void add_site(struct walk *walk, const struct piece *piece, const ZydisDecodedInstruction *instruction,
                     struct site site)
{
    struct exits *exits = walk->exits;
    exits->is_blind |= site.roles == ROLE_BLIND_JUMP || !can_probe(instruction);
    if (site.elf_address == exits->own.items[0].elf_address)
        exits->own.items[0].roles |= site.roles;
    else if (can_probe(instruction))
        ARRAY_PUSH(piece->is_own ? &exits->own : &exits->callees, site);
}

static void visit_jump(struct walk *walk, const struct piece *piece, const ZydisDecodedInstruction *instruction,
                       uint64_t address)
{
    uint64_t target = jump_target(instruction, address);
    walk->exits->loops_to_entry |= target == walk->pieces[0].start && piece->is_own;
    if (target && reach_piece(walk, piece, target))
        ARRAY_PUSH(&walk->pending, target);
    else if (!has_frame(walk->module, address))
        add_site(walk, piece, instruction, (struct site){address, ROLE_BLIND_JUMP});
    else if (target)
        walk->exits->is_blind = true;
}

/* Goes wherever the processor could go from the pending addresses, so it never takes data for code. */
static void descend(struct walk *walk)
{
    while (walk->pending.count) {
        uint64_t address = walk->pending.items[--walk->pending.count];
        struct piece *piece = find_piece(walk, address);
        for (ZydisDecodedInstruction instruction; piece && decode_in_piece(piece, address, &instruction);
             address += instruction.length) {
            uint8_t *marks = piece->marks + (address - piece->start);
            if (marks[0] & MARK_START)
                break;
            for (size_t i = 0; i < instruction.length; i++)
                marks[i] |= i ? MARK_INSIDE : MARK_START;
            bool is_return = instruction.mnemonic == ZYDIS_MNEMONIC_RET;
            if (is_return)
                add_site(walk, piece, &instruction, (struct site){address, ROLE_RETURN});
            else if (is_jump(&instruction))
                visit_jump(walk, piece, &instruction, address);
            if (is_return || instruction.mnemonic == ZYDIS_MNEMONIC_JMP || is_trap(&instruction))
                break;
        }
    }
}

/* No direct jump leads to a switch's cases or to a catch block, and what is not reached may as well be data. But where
 * the unwind data says that an epilogue is complete, the assembler has put the start of an instruction. */
static void find_hidden_epilogues(struct walk *walk, struct piece *piece)
{
    ZydisDecodedInstruction instruction;
    for (uint64_t address = piece->start; address < piece->end;) {
        if (piece->marks[address - piece->start] || !decode_in_piece(piece, address, &instruction)) {
            address++;
            continue;
        }
        uint64_t target = jump_target(&instruction, address);
        if (target && !find_piece(walk, target) && has_frame(walk->module, target))
            reach_piece(walk, piece, target);
        address += instruction.length;
        ZydisMnemonic mnemonic = instruction.mnemonic;
        bool may_end_frame = mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_LEAVE ||
                             mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
                             mnemonic == ZYDIS_MNEMONIC_LEA;
        if (may_end_frame && address < piece->end && has_frame(walk->module, address - 1) &&
            rule_cache_find(&walk->module->rules, address)->kind == RULE_SIMPLE && !has_frame(walk->module, address)) {
            ARRAY_PUSH(&walk->pending, address);
            descend(walk);
        }
    }
}

/* Code that jumps into the middle of an instruction has bytes with two meanings. */
static void drop_ambiguous_sites(struct walk *walk, site_list *sites)
{
    size_t kept = 0;
    ARRAY_EACH(site, sites) {
        const struct piece *piece = find_piece(walk, site->elf_address);
        if ((site->roles & ROLE_ENTRY) || !(piece->marks[site->elf_address - piece->start] & MARK_INSIDE))
            sites->items[kept++] = *site;
    }
    walk->exits->is_blind |= kept < sites->count;
    sites->count = kept;
}

const char *arch_find_exits(struct module *module, uint64_t elf_address, uint64_t size, struct exits *exits)
{
    *exits = (struct exits){0};
    struct walk walk = {.module = module, .exits = exits, .piece_count = 1};
    const struct fde_range *range = fde_index_find(module_fde_index(module), elf_address);
    if (!size && range && range->start == elf_address)
        size = range->end - range->start;
    if (!arch_can_probe(module, elf_address))
        return "the kernel cannot probe its first instruction";
    if (!read_piece(module->file, elf_address, elf_address + size, &walk.pieces[0]))
        return "its size is unknown or over 1 MB";
    walk.pieces[0].is_own = true;
    ARRAY_PUSH(&exits->own, (struct site){elf_address, ROLE_ENTRY});
    ARRAY_PUSH(&walk.pending, elf_address);
    descend(&walk);
    for (size_t i = 0; i < walk.piece_count; i++)
        find_hidden_epilogues(&walk, &walk.pieces[i]);
    drop_ambiguous_sites(&walk, &exits->own);
    drop_ambiguous_sites(&walk, &exits->callees);
    /* Without unwind data, an epilogue may be hidden for good. */
    exits->is_blind |= !range;
    exits->has_tail_calls |= exits->is_blind;
    for (size_t i = 0; i < walk.piece_count; i++)
        free(walk.pieces[i].bytes);
    free(walk.pending.items);
    return NULL;
}

bool arch_is_return_site(struct module *module, uint64_t elf_address)
{
    const struct fde_range *range = fde_index_find(module_fde_index(module), elf_address);
    struct piece piece;
    if (!range || !read_piece(module->file, range->start, range->end, &piece))
        return false;
    AUTO_FREE uint8_t *bytes = piece.bytes;
    ZydisDecodedInstruction instruction = {0};
    uint64_t address = piece.start;
    while (address < elf_address && decode_in_piece(&piece, address, &instruction))
        address += instruction.length;
    return address == elf_address && instruction.mnemonic == ZYDIS_MNEMONIC_CALL &&
           decode_in_piece(&piece, address, &instruction) && can_probe(&instruction);
}

static void search_for_calls(struct module *module, const struct piece *chunk, const struct map *callees, size_t limit)
{
    const uint8_t *end = chunk->bytes + (chunk->end - chunk->start);
    for (const uint8_t *at = chunk->bytes; (at = memchr(at, CALL_OPCODE, (size_t)(end - at))) && end - at >= CALL_SIZE;
         at++) {
        int32_t displacement;
        memcpy(&displacement, at + 1, sizeof displacement);
        uint64_t after = chunk->start + (uint64_t)(at - chunk->bytes) + CALL_SIZE;
        site_list *sites = map_get_pointer(callees, after + (uint64_t)(int64_t)displacement);
        if (sites && sites->count < limit && arch_is_return_site(module, after))
            ARRAY_PUSH(sites, (struct site){.elf_address = after});
    }
}

void arch_find_return_sites(struct module *module, const struct map *callees, size_t limit)
{
    ARRAY_EACH(segment, &module->file->segments) {
        uint64_t end = segment->p_vaddr + segment->p_filesz;
        struct piece chunk;
        /* The chunks overlap, so that no call is cut in two. */
        for (uint64_t start = segment->p_vaddr;
             segment->p_type == PT_LOAD && read_piece(module->file, start, MIN(end, start + MAX_PIECE_SIZE), &chunk);
             start += MAX_PIECE_SIZE - (CALL_SIZE - 1)) {
            search_for_calls(module, &chunk, callees, limit);
            free(chunk.bytes);
        }
    }
}
