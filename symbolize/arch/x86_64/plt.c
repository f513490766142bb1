#include "symbolize/names/plt.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "symbolize/names/symbol_reader.h"

enum {
    SHORT_STUB_SIZE = 8,
    LONG_STUB_SIZE = 16,
};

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
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_GLOB_DAT:
        return index < imports->count ? symbol_reader_name(imports, index) : NULL;
    case R_X86_64_IRELATIVE:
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

/* The function of the stub that starts at `start`, if there is one and it reaches as far as `elf_address`. */
static const char *decode_stub(const struct plt *plt, uint64_t start, uint64_t elf_address)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa}, load_r11d[] = {0x41, 0xbb}, bnd_prefix = 0xf2,
                         jump_through_slot[] = {0xff, 0x25}, push = 0x68;
    uint8_t code[2 * LONG_STUB_SIZE] = {0};
    if (!elf_file_read(plt->file, start, code, LONG_STUB_SIZE) &&
        !elf_file_read(plt->file, start, code, SHORT_STUB_SIZE))
        return NULL;

    int32_t displacement;
    size_t at = memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    if (memcmp(code + at, load_r11d, sizeof load_r11d) == 0) /* mold passes the relocation's number there. */
        at += sizeof load_r11d + sizeof(uint32_t);
    at += code[at] == bnd_prefix;
    if (memcmp(code + at, jump_through_slot, sizeof jump_through_slot) != 0)
        return NULL;
    memcpy(&displacement, code + at + sizeof jump_through_slot, sizeof displacement);
    at += sizeof jump_through_slot + sizeof displacement;

    size_t size = at > SHORT_STUB_SIZE || code[at] == push ? LONG_STUB_SIZE : SHORT_STUB_SIZE;
    return elf_address - start < size ? map_get_pointer(&plt->slot_names, start + at + (uint64_t)displacement) : NULL;
}

const char *plt_lookup(struct plt *plt, uint64_t elf_address)
{
    for (size_t i = 0; i < COUNT_OF(plt->sections); i++) {
        uint64_t offset = elf_address - plt->sections[i].sh_addr;
        if (offset >= plt->sections[i].sh_size)
            continue;
        if (!plt->has_read_slots)
            read_slots(plt);
        /* Linkers do not all record the size of a stub, so try both. */
        const char *name = decode_stub(plt, elf_address - offset % LONG_STUB_SIZE, elf_address);
        return name ? name : decode_stub(plt, elf_address - offset % SHORT_STUB_SIZE, elf_address);
    }
    return NULL;
}
