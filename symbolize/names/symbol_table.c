#include "symbolize/names/symbol_table.h"

#include <string.h>

#include "base/memory.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/range_index.h"
#include "symbolize/names/symbol_reader.h"

struct symbol {
    uint64_t start, end;
    const char *name;
    uint8_t type, binding;
    bool is_label; /* It has no size, and `end` is only as far as it could reach. */
    bool is_obsolete;
};

struct symbol_table {
    ARRAY(struct symbol) symbols;
    struct range_index index;
};

static bool keeps_static_functions(const struct symbol_reader *reader)
{
    for (size_t i = 0; i < reader->count; i++) {
        uint8_t info = reader->symbols[i].st_info;
        bool is_static_code =
            info == ELF64_ST_INFO(STB_LOCAL, STT_FUNC) || info == ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE);
        if (is_static_code && symbol_reader_name(reader, i))
            return true;
    }
    return false;
}

/* 0 unless the symbol is in a section of code. */
static uint64_t code_section_end(const struct elf_file *file, const Elf64_Sym *symbol)
{
    GElf_Shdr header;
    Elf_Scn *section = symbol->st_shndx < SHN_LORESERVE ? elf_getscn(file->elf, symbol->st_shndx) : NULL;
    if (!section || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
        return 0;
    return symbol->st_value - header.sh_addr < header.sh_size ? header.sh_addr + header.sh_size : 0;
}

static void add_symbols(struct symbol_table *table, const struct elf_file *file, uint32_t table_type)
{
    struct symbol_reader reader = symbol_reader_open(file, table_type);
    /* Where symbols have been left out, what follows a label may be some other function. */
    bool labels_extend = table_type == SHT_SYMTAB && keeps_static_functions(&reader);
    for (size_t i = 0; i < reader.count; i++) {
        const Elf64_Sym *entry = &reader.symbols[i];
        struct symbol symbol = {
            .start = entry->st_value,
            .end = entry->st_value + entry->st_size,
            .name = symbol_reader_name(&reader, i),
            .type = ELF64_ST_TYPE(entry->st_info),
            .binding = ELF64_ST_BIND(entry->st_info),
            .is_label = entry->st_size == 0,
        };
        bool is_code = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC ||
                       (symbol.type == STT_NOTYPE && code_section_end(file, entry));
        if (!is_code || !symbol.name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
            continue;
        if (symbol.is_label)
            symbol.end = labels_extend ? code_section_end(file, entry) : symbol.start + 1;
        symbol.is_obsolete = symbol_reader_is_obsolete(&reader, i);
        if (symbol.end > symbol.start)
            ARRAY_PUSH(&table->symbols, symbol);
    }
}

/* Whether `a` is more likely than its alias `b` to be the name that callers write. */
static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
    const int preferences[] = {
        COMPARE(b->is_label, a->is_label),
        COMPARE(a->type == STT_GNU_IFUNC, b->type == STT_GNU_IFUNC),
        COMPARE(a->type != STT_NOTYPE, b->type != STT_NOTYPE),
        COMPARE(a->binding != STB_LOCAL, b->binding != STB_LOCAL),
        COMPARE(strspn(b->name, "_"), strspn(a->name, "_")),
        COMPARE(b->is_obsolete, a->is_obsolete),
        COMPARE(a->binding == STB_GLOBAL, b->binding == STB_GLOBAL),
        COMPARE(symbol_stem_length(b->name), symbol_stem_length(a->name)),
        strcmp(b->name, a->name),
        COMPARE(a->end, b->end),
    };
    for (size_t i = 0; i < COUNT_OF(preferences); i++) {
        if (preferences[i])
            return preferences[i] > 0;
    }
    return false;
}

static void index_symbols(struct symbol_table *table)
{
    ARRAY_SORT(&table->symbols, array_compare_keys);
    const struct symbol *symbols = table->symbols.items;
    uint64_t covered_until = 0;
    for (size_t next = 0; next < table->symbols.count;) {
        const struct symbol *best = &symbols[next++];
        for (; next < table->symbols.count && symbols[next].start == best->start; next++)
            best = is_better_alias(&symbols[next], best) ? &symbols[next] : best;

        uint64_t end = best->end;
        if (best->is_label && best->start < covered_until)
            continue; /* A place inside a function, such as the head of a loop. */
        if (best->is_label && next < table->symbols.count && symbols[next].start < end)
            end = symbols[next].start;
        covered_until = end > covered_until ? end : covered_until;
        range_index_add(&table->index, best->start, end, (uint32_t)(best - symbols));
    }
    range_index_sort(&table->index);
}

struct symbol_table *symbol_table_open(const struct elf_file *file, const struct elf_file *debug_file)
{
    struct symbol_table *table = must_zalloc(sizeof *table);
    if (debug_file)
        add_symbols(table, debug_file, SHT_SYMTAB);
    if (!table->symbols.count)
        add_symbols(table, file, SHT_SYMTAB);
    add_symbols(table, file, SHT_DYNSYM);
    index_symbols(table);
    return table;
}

void symbol_table_close(struct symbol_table *table)
{
    if (!table)
        return;
    free(table->symbols.items);
    range_index_deinit(&table->index);
    free(table);
}

const char *symbol_table_lookup(const struct symbol_table *table, uint64_t elf_address)
{
    const struct range *range = range_index_find(&table->index, elf_address);
    return range ? table->symbols.items[range->value].name : NULL;
}
