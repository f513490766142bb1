#include "symbolize/names/plt.h"

#include "base/map.h"
#include "base/memory.h"
#include "symbolize/arch/plt.h"
#include "symbolize/names/symbol_reader.h"

static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct plt {
    const struct elf_file *file;
    const struct symbol_table *symbols;
    GElf_Shdr sections[COUNT_OF(section_names)];
    bool has_read_slots;
    struct map slot_names; /* From the address of a GOT slot to the symbol that the loader puts there. */
};

struct plt *plt_open(const struct elf_file *file, const struct symbol_table *symbols)
{
    struct plt *plt = MUST_COPY((struct plt){.file = file, .symbols = symbols});
    for (size_t i = 0; i < COUNT_OF(section_names); i++) {
        if (!elf_file_section(file, section_names[i], &plt->sections[i]))
            plt->sections[i].sh_size = 0;
    }
    return plt;
}

void plt_close(struct plt *plt)
{
    if (!plt)
        return;
    map_deinit(&plt->slot_names);
    free(plt);
}

static const char *relocation_name(const struct plt *plt, const struct symbol_reader *imports, const Elf64_Rela *entry)
{
    size_t index = ELF64_R_SYM(entry->r_info);
    switch (ELF64_R_TYPE(entry->r_info)) {
    case RELOCATION_JUMP_SLOT:
    case RELOCATION_GLOBAL_DATA:
        return index < imports->count ? symbol_reader_name(imports, index) : NULL;
    case RELOCATION_INDIRECT:
        return symbol_table_name_at(plt->symbols, (uint64_t)entry->r_addend);
    default:
        return NULL;
    }
}

static void read_slots(struct plt *plt)
{
    static const char *const tables[] = {".rela.dyn", ".rela.plt", ".rela.iplt"};
    struct symbol_reader imports = symbol_reader_open(plt->file, SHT_DYNSYM);
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        GElf_Shdr header;
        size_t size;
        const Elf64_Rela *entries =
            section_entries(elf_file_section(plt->file, tables[table], &header), ELF_T_RELA, &size);
        for (size_t i = 0; i < size / sizeof *entries; i++) {
            const char *name = relocation_name(plt, &imports, &entries[i]);
            if (name)
                map_put_pointer(&plt->slot_names, entries[i].r_offset, (void *)name);
        }
    }
    plt->has_read_slots = true;
}

const char *plt_lookup(struct plt *plt, uint64_t elf_address)
{
    for (size_t i = 0; i < COUNT_OF(plt->sections); i++) {
        if (elf_address - plt->sections[i].sh_addr >= plt->sections[i].sh_size)
            continue;
        if (!plt->has_read_slots)
            read_slots(plt);
        uint64_t slot = arch_plt_slot(plt->file, plt->sections[i].sh_addr, elf_address);
        return slot ? map_get_pointer(&plt->slot_names, slot) : NULL;
    }
    return NULL;
}
