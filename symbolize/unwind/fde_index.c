#include "symbolize/unwind/fde_index.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "symbolize/names/inflate.h"

enum {
    FORMAT_MASK = 0x0f,
    RELATIVE_MASK = 0x70
};

size_t cfi_encoded_size(uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t decode(uint8_t encoding, const uint8_t *bytes, uint64_t own_address)
{
    uint64_t value = 0;
    memcpy(&value, bytes, cfi_encoded_size(encoding));
    if ((encoding & FORMAT_MASK) == DW_EH_PE_sdata4)
        value = (uint64_t)(int64_t)(int32_t)value;
    return (encoding & RELATIVE_MASK) == DW_EH_PE_pcrel ? own_address + value : value;
}

uint8_t cie_address_encoding(const Dwarf_CIE *cie)
{
    if (cie->augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    size_t offset = 0;
    for (const char *letter = cie->augmentation + 1; *letter && offset < cie->augmentation_data_size; letter++) {
        if (*letter == 'R')
            return cie->augmentation_data[offset];
        if (*letter == 'P')
            offset += 1 + cfi_encoded_size(cie->augmentation_data[offset]);
        else if (*letter == 'L')
            offset++;
    }
    return DW_EH_PE_absptr;
}

static void add_entries(struct fde_index *index, const struct elf_file *file, Elf_Data *data, uint64_t data_address)
{
    const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, NULL);
    struct map encodings = {0}; /* A CIE's offset to its encoding plus one. */
    Dwarf_CFI_Entry entry;
    bool is_eh_frame = data == index->eh_frame;
    for (Dwarf_Off offset = 0, next; dwarf_next_cfi(ident, data, is_eh_frame, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            map_put(&encodings, offset, cie_address_encoding(&entry.cie) + 1U);
            continue;
        }
        uint8_t encoding = (uint8_t)(map_get(&encodings, entry.fde.CIE_pointer) - 1);
        size_t size = cfi_encoded_size(encoding);
        if (!size || entry.fde.end - entry.fde.start < (ptrdiff_t)(2 * size))
            continue;
        uint64_t own_address = data_address + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        uint64_t start = decode(encoding, entry.fde.start, own_address);
        uint64_t length = decode(encoding & FORMAT_MASK, entry.fde.start + size, 0);
        if (start && length)
            ARRAY_PUSH(&index->ranges,
                       (struct fde_range){start, start + length, is_eh_frame ? data_address + offset : 0});
    }
    map_deinit(&encodings);
}

/* Without section headers, all that is known is where .eh_frame starts. It ends itself with an empty entry. */
static Elf_Data *eh_frame_from_segments(const struct elf_file *file, uint64_t *elf_address)
{
    const GElf_Phdr *table = elf_file_segment(file, PT_GNU_EH_FRAME);
    uint8_t header[12];
    if (!table || !elf_file_read(file, table->p_vaddr, header, sizeof header))
        return NULL;
    *elf_address = decode(header[1], header + 4, table->p_vaddr + 4);
    const GElf_Phdr *segment = elf_file_segment_at(file, *elf_address);
    if (!segment || segment->p_filesz > ELF_MAX_TABLE_SIZE)
        return NULL;
    uint64_t offset = *elf_address - segment->p_vaddr;
    return elf_getdata_rawchunk(file->elf, (int64_t)(segment->p_offset + offset), segment->p_filesz - offset,
                                ELF_T_BYTE);
}

void fde_index_init(struct fde_index *index, struct elf_file *file)
{
    *index = (struct fde_index){0};
    GElf_Shdr header;
    Elf_Scn *section = elf_file_table(file, ".eh_frame", &header);
    index->eh_frame_address = section ? header.sh_addr : 0;
    Elf_Data *data = section ? elf_rawdata(section, NULL) : eh_frame_from_segments(file, &index->eh_frame_address);
    if (data && data->d_buf) {
        index->eh_frame = data;
        add_entries(index, file, data, index->eh_frame_address);
    }

    section = elf_file_table(file, ".debug_frame", &header);
    if (section && inflate_section(file, section) && (data = elf_getdata(section, NULL)) && data->d_buf)
        add_entries(index, file, data, 0);
    ARRAY_SORT(&index->ranges, array_compare_keys);
}

void fde_index_deinit(struct fde_index *index)
{
    free(index->ranges.items);
}

const struct fde_range *fde_index_find(const struct fde_index *index, uint64_t elf_address)
{
    const struct fde_range *range = ARRAY_FLOOR(&index->ranges, elf_address);
    return range && elf_address < range->end ? range : NULL;
}
