#include "symbolize/go/module_data.h"

#include <sys/param.h>

#include "base/memory.h"
#include "symbolize/names/symbol_reader.h"

enum {
    MAX_SEARCHED_SIZE = 64 << 20,
    MAX_HEADER_SIZE = 256, /* With its padding. The names follow it. */

    /* Positions in the record, in words. */
    WORD_OF_NAMES = 1,
    WORD_OF_TEXT = 22,
    WORD_OF_FUNCTION_DATA_1_18 = 38,
    WORD_OF_FUNCTION_DATA_1_20 = 40,
    WORDS_OF_INTEREST = 48,
};

/* A position-independent program may have its pointers only in its relocations. */
static void relocate(const struct elf_file *file, uint64_t elf_address, uint64_t *words, size_t count)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        size_t size = 0;
        bool is_loaded = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC;
        const Elf64_Rela *entries = is_loaded ? section_entries(section, ELF_T_RELA, &size) : NULL;
        for (size_t i = 0; entries && i < size / sizeof *entries; i++) {
            uint64_t index = (entries[i].r_offset - elf_address) / sizeof *words;
            if (index < count && !ELF64_R_SYM(entries[i].r_info))
                words[index] = (uint64_t)entries[i].r_addend;
        }
    }
}

/* From Go 1.26, the functions' data ends the table's own section, and the record has that end next to its start. */
static size_t find_function_data(const struct elf_file *file, const uint64_t *record, uint32_t magic)
{
    if (magic == GO_MAGIC_1_18)
        return WORD_OF_FUNCTION_DATA_1_18;
    GElf_Shdr header;
    bool has_section = elf_file_section(file, ".gopclntab", &header) != NULL;
    for (size_t i = WORD_OF_FUNCTION_DATA_1_20; has_section && i + 1 < WORDS_OF_INTEREST; i++)
        if (record[i] - header.sh_addr < header.sh_size && record[i + 1] == header.sh_addr + header.sh_size)
            return i;
    return WORD_OF_FUNCTION_DATA_1_20;
}

bool go_module_data_find(const struct elf_file *file, struct go_module_data *found)
{
    GElf_Shdr header;
    if (!elf_file_section(file, ".go.module", &header) && !elf_file_section(file, ".noptrdata", &header))
        return false;
    size_t count = MIN(header.sh_size, MAX_SEARCHED_SIZE) / sizeof(uint64_t);
    AUTO_FREE uint64_t *words = must_zalloc((count + WORDS_OF_INTEREST) * sizeof *words);
    if (!elf_file_read(file, header.sh_addr, words, count * sizeof *words))
        return false;
    relocate(file, header.sh_addr, words, count);
    for (const uint64_t *record = words; record < words + count; record++) {
        uint32_t magic;
        if (record[WORD_OF_NAMES] - record[0] - 1 >= MAX_HEADER_SIZE ||
            !elf_file_read(file, record[0], &magic, sizeof magic) || (magic != GO_MAGIC_1_18 && magic != GO_MAGIC_1_20))
            continue;
        *found =
            (struct go_module_data){record[0], record[WORD_OF_TEXT], record[find_function_data(file, record, magic)]};
        return true;
    }
    return false;
}
