#include "symbolize/unwind/rule.h"

#include <dwarf.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "symbolize/unwind/cfi_check.h"

struct location {
    enum {
        LOCATION_UNDEFINED,
        LOCATION_UNCHANGED,
        LOCATION_FROM_CFA,
        LOCATION_FROM_FP,
        LOCATION_OTHER
    } kind;
    int32_t offset;
};

static struct location locate(Dwarf_Frame *frame, int number)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
        return (struct location){.kind = LOCATION_OTHER};
    if (count == 0)
        return (struct location){.kind = ops ? LOCATION_UNDEFINED : LOCATION_UNCHANGED};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
        return (struct location){LOCATION_FROM_CFA, (int32_t)ops[1].number};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_breg0 + REGISTER_FP)
        return (struct location){LOCATION_FROM_FP, (int32_t)ops[1].number};
    return (struct location){.kind = LOCATION_OTHER};
}

static bool translate_cfa(Dwarf_Frame *frame, struct rule *rule)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0)
        return false;
    if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < REGISTER_COUNT) {
        rule->cfa_register = (uint8_t)ops[0].number;
        rule->cfa_offset = (int32_t)ops[0].number2;
        return true;
    }
    if (count == 2 && ops[0].atom == DW_OP_breg0 + REGISTER_FP && ops[1].atom == DW_OP_deref) {
        rule->cfa_register = REGISTER_FP;
        rule->cfa_offset = (int32_t)ops[0].number;
        rule->cfa_is_indirect = true;
        return true;
    }
    return false;
}

static enum rule_kind translate(Dwarf_Frame *frame, struct rule *rule)
{
    bool is_signal = false;
    int column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct location return_address = locate(frame, column);
    if (is_signal)
        return RULE_SIGNAL;
    if (return_address.kind == LOCATION_UNDEFINED)
        return RULE_OUTERMOST;
    rule->returns_by_register = return_address.kind == LOCATION_UNCHANGED && column >= 0 && column < REGISTER_PC;
    if ((return_address.kind != LOCATION_FROM_CFA && !rule->returns_by_register) || !translate_cfa(frame, rule))
        return RULE_HARD;
    rule->return_register = (uint8_t)column;
    rule->return_address_offset = return_address.offset;

    for (unsigned i = 0; i < CALLEE_SAVED_COUNT; i++) {
        struct location saved = locate(frame, callee_saved_registers[i]);
        if (saved.kind == LOCATION_OTHER)
            return RULE_HARD;
        if (saved.kind == LOCATION_FROM_CFA || saved.kind == LOCATION_FROM_FP)
            rule->saved |= 1U << i;
        if (saved.kind == LOCATION_FROM_FP)
            rule->saved_by_fp |= 1U << i;
        rule->saved_offsets[i] = saved.offset;
    }
    return RULE_SIMPLE;
}

/* Without the section, libdw reads the whole file into memory. libelf would then never free what it has read before,
 * so that takes a handle of its own. */
static Dwarf_CFI *open_eh_frame_by_segment(struct rule_cache *cache)
{
    const GElf_Phdr *segment = elf_file_segment(cache->file, PT_GNU_EH_FRAME);
    struct stat status;
    if (!segment || fstat(cache->file->fd, &status) != 0 || status.st_size > ELF_MAX_TABLE_SIZE)
        return NULL;
    cache->whole_file = elf_begin(cache->file->fd, ELF_C_READ, NULL);
    size_t size;
    char *bytes = elf_rawfile(cache->whole_file, &size);
    int32_t distance; /* From this field, the header's second word, to the frames. */
    if (!bytes || segment->p_offset > size || segment->p_filesz > size - segment->p_offset ||
        segment->p_filesz < 2 * sizeof distance || bytes[segment->p_offset + 1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return NULL;
    memcpy(&distance, bytes + segment->p_offset + sizeof distance, sizeof distance);
    uint64_t start = segment->p_offset + sizeof distance + (uint64_t)distance;
    if (start >= size)
        return NULL;
    Elf_Data header = {.d_buf = bytes + segment->p_offset, .d_size = segment->p_filesz};
    Elf_Data frames = {.d_buf = bytes + start, .d_size = size - start};
    bool is_sound = cfi_check_eh_frame(cache->whole_file, &frames, &header, segment->p_offset - start);
    return is_sound ? dwarf_getcfi_elf(cache->whole_file) : NULL;
}

static Dwarf_CFI *open_eh_frame(struct rule_cache *cache)
{
    GElf_Shdr frames, header = {0};
    Elf_Data *data = elf_rawdata(elf_file_table(cache->file, ".eh_frame", &frames), NULL);
    if (!data)
        return open_eh_frame_by_segment(cache);
    Elf_Scn *section = elf_file_section(cache->file, ".eh_frame_hdr", &header);
    if (section && header.sh_size > ELF_MAX_TABLE_SIZE) /* libdw would read it. */
        return NULL;
    const Elf_Data *table = elf_rawdata(section, NULL);
    bool is_sound = cfi_check_eh_frame(cache->file->elf, data, table, header.sh_addr - frames.sh_addr);
    return is_sound ? dwarf_getcfi_elf(cache->file->elf) : NULL;
}

static Dwarf_Frame *find_frame(struct rule_cache *cache, uint64_t elf_address)
{
    if (!cache->rules.count)
        cache->eh_frame = open_eh_frame(cache);
    Dwarf_Frame *frame;
    if (cache->eh_frame && dwarf_cfi_addrframe(cache->eh_frame, elf_address, &frame) == 0)
        return frame;
    if (!TAKE_VALUE(cache->has_sought_debug_frame, true) && names_has_debug_frame(cache->names) &&
        cfi_check_debug_frame(names_dwarf(cache->names)))
        cache->debug_frame = dwarf_getcfi(names_dwarf(cache->names));
    return cache->debug_frame && dwarf_cfi_addrframe(cache->debug_frame, elf_address, &frame) == 0 ? frame : NULL;
}

void rule_cache_init(struct rule_cache *cache, const struct elf_file *file, struct names *names)
{
    *cache = (struct rule_cache){.file = file, .names = names};
}

void rule_cache_deinit(struct rule_cache *cache)
{
    dwarf_cfi_end(cache->eh_frame);
    elf_end(cache->whole_file);
    map_deinit(&cache->indexes);
    free(cache->rules.items);
}

static struct rule make_rule(struct rule_cache *cache, uint64_t elf_address)
{
    struct rule rule = {.kind = RULE_NONE};
    AUTO_FREE Dwarf_Frame *frame = find_frame(cache, elf_address);
    if (frame)
        rule.kind = (uint8_t)translate(frame, &rule);
    return rule;
}

const struct rule *rule_cache_find(struct rule_cache *cache, uint64_t elf_address)
{
    return MAP_ITEM(&cache->indexes, elf_address, &cache->rules, make_rule(cache, elf_address));
}

static uint64_t add_offset(uint64_t base, int32_t offset)
{
    return base + (uint64_t)(int64_t)offset;
}

/* After a step by a frame record, the stack pointer may be too low. But the frame pointer is at this frame's record. */
static uint64_t cfa_by_frame_record(const struct rule *rule, const struct registers *registers)
{
    bool has_record = (rule->saved & 1U << INDEX_OF_FRAME_POINTER) && (registers->known & REGISTER_BIT(REGISTER_FP));
    return has_record ? add_offset(registers->values[REGISTER_FP], -rule->saved_offsets[INDEX_OF_FRAME_POINTER]) : 0;
}

static bool find_cfa(const struct rule *rule, const struct stack_copy *stack, const struct registers *registers,
                     uint64_t *cfa)
{
    *cfa = add_offset(registers->values[rule->cfa_register], rule->cfa_offset);
    if (registers->known & REGISTER_BIT(rule->cfa_register))
        return !rule->cfa_is_indirect || stack_copy_read(stack, *cfa, cfa);
    uint64_t lowest = TAKE_VALUE(*cfa, cfa_by_frame_record(rule, registers));
    return rule->cfa_register == REGISTER_SP && *cfa >= lowest;
}

static bool find_return_address(const struct rule *rule, const struct stack_copy *stack, uint64_t cfa,
                                struct registers *registers)
{
    uint64_t *pc = &registers->values[REGISTER_PC];
    if (!rule->returns_by_register)
        return stack_read_return_address(stack, add_offset(cfa, rule->return_address_offset), pc);
    if (!(registers->known & REGISTER_BIT(rule->return_register)))
        return false;
    *pc = registers->values[rule->return_register] & CODE_ADDRESS_MASK;
    return true;
}

bool rule_apply(const struct rule *rule, const struct stack_copy *stack, struct registers *registers)
{
    uint64_t *values = registers->values;
    uint64_t cfa, frame_pointer = values[REGISTER_FP];
    if (!find_cfa(rule, stack, registers, &cfa) || !find_return_address(rule, stack, cfa, registers))
        return false;

    for (unsigned left = rule->saved; left; left &= left - 1) {
        unsigned i = (unsigned)__builtin_ctz(left), number = callee_saved_registers[i];
        uint64_t base = rule->saved_by_fp & 1U << i ? frame_pointer : cfa;
        if (stack_copy_read(stack, add_offset(base, rule->saved_offsets[i]), &values[number]))
            registers->known |= REGISTER_BIT(number);
        else
            registers->known &= ~REGISTER_BIT(number);
    }
    values[REGISTER_SP] = cfa;
    registers->known = (registers->known | REGISTER_BIT(REGISTER_SP)) & ~LINK_REGISTER_MASK;
    return true;
}
