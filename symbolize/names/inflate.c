#include "symbolize/names/inflate.h"

#include <libdeflate.h>

#include "base/memory.h"

static void inflate_section(struct elf_file *file, Elf_Scn *section, struct libdeflate_decompressor *decompressor)
{
    const size_t max_ratio = 1032; /* Of the format. */
    GElf_Shdr header;
    GElf_Chdr compression;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_COMPRESSED) ||
        !gelf_getchdr(section, &compression) || compression.ch_type != ELFCOMPRESS_ZLIB)
        return;
    /* Which of the two libdw asks for depends on its version. */
    Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
    if (!raw || !data || raw->d_size < sizeof compression || compression.ch_size / max_ratio > raw->d_size)
        return;
    AUTO_FREE char *bytes = must_alloc(compression.ch_size);
    memory_prefer_huge_pages(bytes, compression.ch_size);
    if (libdeflate_zlib_decompress(decompressor, (char *)raw->d_buf + sizeof compression,
                                   raw->d_size - sizeof compression, bytes, compression.ch_size, NULL) != 0)
        return;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = compression.ch_size;
    if (!gelf_update_shdr(section, &header))
        return;
    raw->d_buf = data->d_buf = bytes;
    raw->d_size = data->d_size = compression.ch_size;
    raw->d_type = data->d_type = ELF_T_BYTE;
    ARRAY_PUSH(&file->inflated, TAKE_POINTER(bytes));
}

void inflate_debug_sections(struct elf_file *file)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    for (Elf_Scn *section = NULL; decompressor && (section = elf_nextscn(file->elf, section));)
        inflate_section(file, section, decompressor);
    libdeflate_free_decompressor(decompressor);
}
