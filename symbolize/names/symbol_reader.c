#include "symbolize/names/symbol_reader.h"

#include <string.h>

enum {
    MAX_HASH_CHAIN = 1 << 16,
    VERSION_HIDDEN = 0x8000,
};

static const void *aligned_entries(const Elf_Data *data)
{
    size_t alignment = data->d_type == ELF_T_BYTE   ? 1
                       : data->d_type == ELF_T_HALF ? 2
                       : data->d_type == ELF_T_WORD ? 4
                                                    : 8;
    return (uintptr_t)data->d_buf % alignment == 0 ? data->d_buf : NULL;
}

const void *section_entries(Elf_Scn *section, Elf_Type type, size_t *size)
{
    GElf_Shdr header;
    *size = 0;
    if (!section || !gelf_getshdr(section, &header) || header.sh_size > ELF_MAX_TABLE_SIZE)
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || data->d_type != type || !aligned_entries(data))
        return NULL;
    *size = data->d_size;
    return data->d_buf;
}

static Elf_Scn *section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(file->elf, section)) && !(gelf_getshdr(section, header) && header->sh_type == type))
        ;
    return section;
}

static struct symbol_reader open_section(const struct elf_file *file, uint32_t type)
{
    struct symbol_reader reader = {0};
    GElf_Shdr header;
    size_t size;
    Elf_Scn *section = section_of_type(file, type, &header);
    if (!section)
        return reader;
    reader.symbols = section_entries(section, ELF_T_SYM, &size);
    reader.count = size / sizeof(Elf64_Sym);
    reader.strings = section_entries(elf_getscn(file->elf, header.sh_link), ELF_T_BYTE, &reader.strings_size);
    if (type == SHT_DYNSYM) {
        const void *versions = section_entries(section_of_type(file, SHT_GNU_versym, &header), ELF_T_HALF, &size);
        reader.versions = size / sizeof(Elf64_Versym) >= reader.count ? versions : NULL;
    }
    return reader;
}

static const void *loaded_entries(const struct elf_file *file, uint64_t elf_address, uint64_t size, Elf_Type type)
{
    const GElf_Phdr *segment = elf_address ? elf_file_segment_at(file, elf_address) : NULL;
    if (!segment || !size || size > ELF_MAX_TABLE_SIZE || size > segment->p_filesz - (elf_address - segment->p_vaddr))
        return NULL;
    uint64_t offset = segment->p_offset + (elf_address - segment->p_vaddr);
    Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)offset, size, type);
    return data ? aligned_entries(data) : NULL;
}

struct dynamic_tables {
    uint64_t symbols, strings, versions, hash, gnu_hash;
    uint64_t strings_size;
};

/* Only the hash table knows how many symbols there are: the last chain of a GNU one ends at the last symbol. */
static size_t count_symbols(const struct elf_file *file, const struct dynamic_tables *tables)
{
    uint32_t word;
    if (tables->hash && elf_file_read(file, tables->hash + sizeof word, &word, sizeof word))
        return word;

    struct {
        uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
    } header;
    if (!tables->gnu_hash || !elf_file_read(file, tables->gnu_hash, &header, sizeof header))
        return 0;
    uint64_t buckets_at = tables->gnu_hash + sizeof header + header.bloom_count * sizeof(uint64_t);
    uint64_t buckets_size = header.bucket_count * sizeof word;
    const uint32_t *buckets = loaded_entries(file, buckets_at, buckets_size, ELF_T_WORD);
    size_t last_chain = 0;
    for (size_t i = 0; buckets && i < header.bucket_count; i++)
        last_chain = buckets[i] > last_chain ? buckets[i] : last_chain;
    for (size_t i = last_chain; i >= header.first_symbol && i < last_chain + MAX_HASH_CHAIN; i++) {
        if (!elf_file_read(file, buckets_at + buckets_size + (i - header.first_symbol) * sizeof word, &word,
                           sizeof word))
            break;
        if (word & 1)
            return i + 1;
    }
    return 0;
}

static uint64_t less_bias(uint64_t pointer, uint64_t bias)
{
    return pointer >= bias ? pointer - bias : pointer;
}

/* A symbol table starts with an entry of zeros, and a string table starts and ends with a NUL. */
static bool tables_are_at_bias(const struct elf_file *file, const struct dynamic_tables *tables, uint64_t bias)
{
    Elf64_Sym first[2];
    char start[2], end;
    uint64_t strings = tables->strings - bias;
    return elf_file_read(file, tables->symbols - bias, first, sizeof first) &&
           memcmp(&first[0], &(Elf64_Sym){0}, sizeof first[0]) == 0 && (first[1].st_name || first[1].st_info) &&
           elf_file_read(file, strings, start, sizeof start) && !start[0] && start[1] &&
           elf_file_read(file, strings + tables->strings_size - 1, &end, 1) && !end;
}

/* In a copy of a process's memory, glibc's loader has added the load bias to these pointers. The file does not say
 * what it was, but it is a whole number of pages, so each page that the symbols could be on is tried. */
static bool undo_relocation(const struct elf_file *file, struct dynamic_tables *tables)
{
    const uint64_t page_size = 4096; /* The smallest. Any other is a multiple of it. */
    if (elf_file_segment_at(file, tables->symbols))
        return true;
    size_t tries_left = ELF_MAX_TABLE_SIZE / page_size;
    ARRAY_EACH(segment, &file->segments) {
        uint64_t offset = (tables->symbols - segment->p_vaddr) % page_size;
        for (; segment->p_type == PT_LOAD && offset < segment->p_filesz && tries_left; offset += page_size) {
            uint64_t bias = tables->symbols - (segment->p_vaddr + offset);
            tries_left--;
            if (!tables_are_at_bias(file, tables, bias))
                continue;
            tables->symbols -= bias;
            tables->strings -= bias;
            tables->versions = less_bias(tables->versions, bias);
            tables->hash = less_bias(tables->hash, bias);
            tables->gnu_hash = less_bias(tables->gnu_hash, bias);
            return true;
        }
    }
    return false;
}

static struct symbol_reader open_dynamic_segment(const struct elf_file *file)
{
    struct dynamic_tables tables = {
        .symbols = elf_file_dynamic_value(file, DT_SYMTAB, 0),
        .strings = elf_file_dynamic_value(file, DT_STRTAB, 0),
        .versions = elf_file_dynamic_value(file, DT_VERSYM, 0),
        .hash = elf_file_dynamic_value(file, DT_HASH, 0),
        .gnu_hash = elf_file_dynamic_value(file, DT_GNU_HASH, 0),
        .strings_size = elf_file_dynamic_value(file, DT_STRSZ, 0),
    };
    if (!tables.symbols || !tables.strings || !undo_relocation(file, &tables))
        return (struct symbol_reader){0};
    size_t count = count_symbols(file, &tables);
    return (struct symbol_reader){
        .symbols = loaded_entries(file, tables.symbols, count * sizeof(Elf64_Sym), ELF_T_SYM),
        .count = count,
        .strings = loaded_entries(file, tables.strings, tables.strings_size, ELF_T_BYTE),
        .strings_size = tables.strings_size,
        .versions = loaded_entries(file, tables.versions, count * sizeof(Elf64_Versym), ELF_T_HALF),
    };
}

struct symbol_reader symbol_reader_open(const struct elf_file *file, uint32_t type)
{
    struct symbol_reader reader = open_section(file, type);
    if (!reader.count && type == SHT_DYNSYM)
        reader = open_dynamic_segment(file);
    bool is_sound = reader.symbols && reader.strings && reader.strings_size && !reader.strings[reader.strings_size - 1];
    return is_sound ? reader : (struct symbol_reader){0};
}

const char *symbol_reader_name(const struct symbol_reader *reader, size_t index)
{
    size_t offset = reader->symbols[index].st_name;
    return offset < reader->strings_size && reader->strings[offset] ? reader->strings + offset : NULL;
}

bool symbol_reader_is_obsolete(const struct symbol_reader *reader, size_t index)
{
    if (reader->versions)
        return reader->versions[index] & VERSION_HIDDEN;
    const char *name = symbol_reader_name(reader, index);
    const char *version = name ? strchr(name, '@') : NULL;
    return version && version[1] != '@';
}

bool symbol_reader_find(const struct symbol_reader *reader, const char *name, uint64_t *elf_address, uint64_t *size)
{
    size_t length = strlen(name);
    bool found = false;
    for (size_t i = 0; i < reader->count; i++) {
        const Elf64_Sym *symbol = &reader->symbols[i];
        int type = ELF64_ST_TYPE(symbol->st_info);
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || type == STT_TLS || type == STT_SECTION)
            continue;
        const char *candidate = symbol_reader_name(reader, i);
        if (!candidate || strncmp(candidate, name, length) != 0 || (candidate[length] && candidate[length] != '@'))
            continue;
        *elf_address = symbol->st_value;
        *size = symbol->st_size;
        found = true;
        if (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL && !symbol_reader_is_obsolete(reader, i))
            break;
    }
    return found;
}
