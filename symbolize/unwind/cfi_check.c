#include "symbolize/unwind/cfi_check.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/memory.h"
#include "symbolize/unwind/fde_index.h"

enum {
    MAX_REGISTER = 255,
    MAX_REMEMBERED_STATES = 1024, /* At once. */
    IS_FDE = 1,
    IS_CIE = 0x100, /* Added to a CIE's encoding of addresses. */
    HAS_SIZED_DATA = 0x200,
};

/* A letter for each operand: a register, another number, a block, an address, or so many bytes. */
static const char *const operands_of[64] = {
    [DW_CFA_nop] = "",
    [DW_CFA_set_loc] = "a",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rn",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "nn",
    [DW_CFA_def_cfa_register] = "n",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "nn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_MIPS_advance_loc8] = "8",
    [DW_CFA_GNU_window_save] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* UINT64_MAX for a bad one. Like libdw, it reads at most ten bytes. */
static uint64_t take_number(struct cursor *cursor)
{
    uint64_t value;
    return cursor_read_varint(cursor, &value) ? value : UINT64_MAX;
}

static bool check_instructions(struct cursor cursor, size_t address_size)
{
    unsigned remembered = 0;
    while (cursor.next < cursor.end) {
        uint8_t opcode = *cursor.next++, kind = opcode & 0xc0;
        const char *operand = kind == DW_CFA_offset ? "n" : kind ? "" : operands_of[opcode];
        if (!operand)
            return true; /* libdw stops here too. */
        if (opcode == DW_CFA_remember_state && ++remembered > MAX_REMEMBERED_STATES)
            return false;
        if (opcode == DW_CFA_restore_state && remembered)
            remembered--;
        for (; *operand; operand++) {
            uint64_t number = *operand > 'a' ? take_number(&cursor) : 0;
            if (*operand == 'r' && number > MAX_REGISTER)
                return false;
            if (*operand != 'r' && *operand != 'n')
                cursor_take(&cursor, *operand == 'b'   ? number
                                     : *operand == 'a' ? address_size
                                                       : (uint64_t)(*operand - '0'));
        }
    }
    return true;
}

struct check {
    const unsigned char *ident;
    Elf_Data *frames;
    bool is_eh_frame;
    struct map seen; /* By offset: each entry that has passed. */
};

static void check_deinit(struct check *check)
{
    map_deinit(&check->seen);
}

static int read_entry(const struct check *check, Dwarf_Off offset, Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
    if (!check->frames || !check->frames->d_buf || offset >= check->frames->d_size)
        return 1;
    return dwarf_next_cfi(check->ident, check->frames, check->is_eh_frame, offset, next, entry);
}

static bool check_cie(struct check *check, Dwarf_Off offset)
{
    if (map_get(&check->seen, offset) & IS_CIE)
        return true;
    Dwarf_CFI_Entry entry;
    if (read_entry(check, offset, &(Dwarf_Off){0}, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
        return false;
    const Dwarf_CIE *cie = &entry.cie;
    uint8_t encoding = cie_address_encoding(cie);
    map_put(&check->seen, offset, IS_CIE | encoding | (cie->augmentation[0] == 'z' ? HAS_SIZED_DATA : 0));
    struct cursor cursor = {cie->initial_instructions, cie->initial_instructions_end};
    return (cie->augmentation[0] == 'z' || !cie->fde_augmentation_data_size) &&
           check_instructions(cursor, cfi_encoded_size(encoding));
}

/* libdw runs a CIE only for an FDE of it, and passes over what it cannot read. */
static bool check_entry(struct check *check, Dwarf_Off offset, Dwarf_Off *next)
{
    Dwarf_CFI_Entry entry;
    int result = read_entry(check, offset, next, &entry);
    if (result > 0)
        *next = offset;
    if (result != 0 || dwarf_cfi_cie_p(&entry))
        return true;
    if (!check_cie(check, entry.fde.CIE_pointer))
        return false;
    uint64_t cie = map_get(&check->seen, entry.fde.CIE_pointer);
    size_t address_size = cfi_encoded_size((uint8_t)cie);
    struct cursor cursor = {entry.fde.start, entry.fde.end};
    cursor_take(&cursor, 2 * address_size);
    if (cie & HAS_SIZED_DATA)
        cursor_take(&cursor, take_number(&cursor));
    map_put(&check->seen, offset, IS_FDE);
    return address_size && check_instructions(cursor, address_size);
}

static bool check_in_order(struct check *check)
{
    for (Dwarf_Off offset = 0, next = 0;; offset = next) {
        if (!check_entry(check, offset, &next))
            return false;
        if (next <= offset)
            return true;
    }
}

/* Its table, which must be absent or in the form that all linkers write, can lead to any offset. */
static bool check_header(struct check *check, const Elf_Data *header, uint64_t header_offset)
{
    const uint8_t *bytes = header->d_buf;
    const size_t table_start = 12, row_size = 8;
    if (header->d_size < table_start || bytes[2] == DW_EH_PE_omit || bytes[3] == DW_EH_PE_omit)
        return true;
    if (cfi_encoded_size(bytes[1]) != 4 || bytes[2] != DW_EH_PE_udata4 ||
        bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    uint32_t count;
    memcpy(&count, bytes + table_start - sizeof count, sizeof count);
    for (size_t at = table_start; count-- && at + row_size <= header->d_size; at += row_size) {
        int32_t distance;
        memcpy(&distance, bytes + at + row_size - sizeof distance, sizeof distance);
        Dwarf_Off offset = header_offset + (uint64_t)distance;
        if (!map_get(&check->seen, offset) && !check_entry(check, offset, &(Dwarf_Off){0}))
            return false;
    }
    return true;
}

bool cfi_check_eh_frame(Elf *elf, Elf_Data *frames, const Elf_Data *header, uint64_t header_offset)
{
    CLEANUP(check_deinit) struct check check = {(unsigned char *)elf_getident(elf, NULL), frames, .is_eh_frame = true};
    return check_in_order(&check) && (!header || !header->d_buf || check_header(&check, header, header_offset));
}

bool cfi_check_debug_frame(Dwarf *dwarf)
{
    Elf *elf = dwarf_getelf(dwarf);
    size_t names_index;
    if (!elf || elf_getshdrstrndx(elf, &names_index) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names_index, header.sh_name) : NULL;
        if (!name || !strstr(name, "debug_frame") || strncmp(name, ".rel", strlen(".rel")) == 0)
            continue;
        CLEANUP(check_deinit)
        struct check check = {(unsigned char *)elf_getident(elf, NULL), .frames = elf_getdata(section, NULL)};
        if (!check_in_order(&check))
            return false;
    }
    return true;
}
