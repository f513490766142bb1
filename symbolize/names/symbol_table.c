#include "symbolize/names/symbol_table.h"

#include <string.h>

#include "base/files.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/memory.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/range_index.h"
#include "symbolize/names/symbol_reader.h"

struct symbol {
    struct code_symbol code;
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

/* Link-time optimisation and rustc give names of their own making, which change from one build to the next. */
static const char *source_file(const char *name)
{
    static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m",   ".mm",  ".cu",
                                          ".s", ".S",  ".asm", ".f",   ".f90", ".F", ".F90", ".adb", ".d"};
    const char *ending = name ? strrchr(name, '.') : NULL;
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return path_basename(name);
    return NULL;
}

static bool is_clone_with_file(const struct code_symbol *symbol)
{
    return symbol->file && symbol->name[symbol_stem_length(symbol->name)];
}

/* The clones of a global function, such as its cold part, are static. They go without a file, as it does. */
static void match_clones_to_globals(struct symbol_table *table)
{
    CLEANUP(interner_deinit) struct interner stems = {0};
    CLEANUP(map_deinit) struct map is_global = {0};
    uint32_t id;
    ARRAY_EACH(symbol, &table->symbols) {
        if (is_clone_with_file(&symbol->code))
            interner_add(&stems, symbol->code.name, symbol_stem_length(symbol->code.name));
    }
    ARRAY_EACH(symbol, &table->symbols) {
        if (interner_count(&stems) && !symbol->code.file &&
            interner_find(&stems, symbol->code.name, symbol_stem_length(symbol->code.name), &id))
            map_put(&is_global, id, true);
    }
    ARRAY_EACH(symbol, &table->symbols) {
        if (is_clone_with_file(&symbol->code) &&
            map_get(&is_global, interner_add(&stems, symbol->code.name, symbol_stem_length(symbol->code.name))))
            symbol->code.file = NULL;
    }
}

static void add_symbols(struct symbol_table *table, const struct elf_file *file, uint32_t table_type)
{
    struct symbol_reader reader = symbol_reader_open(file, table_type);
    /* Where symbols have been left out, what follows a label may be some other function. */
    bool labels_extend = table_type == SHT_SYMTAB && keeps_static_functions(&reader);
    const char *source = NULL; /* Each file's static symbols follow its name. */
    for (size_t i = 0; i < reader.count; i++) {
        const Elf64_Sym *entry = &reader.symbols[i];
        struct symbol symbol = {
            .code.start = entry->st_value,
            .code.end = entry->st_value + entry->st_size,
            .code.name = symbol_reader_name(&reader, i),
            .type = ELF64_ST_TYPE(entry->st_info),
            .binding = ELF64_ST_BIND(entry->st_info),
            .is_label = entry->st_size == 0,
        };
        if (symbol.type == STT_FILE)
            source = source_file(symbol.code.name);
        /* A hidden symbol was global until it was linked, and may be listed under any file. */
        if (symbol.binding == STB_LOCAL && ELF64_ST_VISIBILITY(entry->st_other) == STV_DEFAULT)
            symbol.code.file = source;
        bool is_code = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC ||
                       (symbol.type == STT_NOTYPE && code_section_end(file, entry));
        if (!is_code || !symbol.code.name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
            continue;
        if (symbol.is_label)
            symbol.code.end = labels_extend ? code_section_end(file, entry) : symbol.code.start + 1;
        symbol.code.is_whole_function =
            symbol.type != STT_NOTYPE && !strstr(symbol.code.name + symbol_stem_length(symbol.code.name), ".cold");
        symbol.is_obsolete = symbol_reader_is_obsolete(&reader, i);
        if (symbol.code.end > symbol.code.start)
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
        COMPARE(strspn(b->code.name, "_"), strspn(a->code.name, "_")),
        COMPARE(b->is_obsolete, a->is_obsolete),
        COMPARE(a->binding == STB_GLOBAL, b->binding == STB_GLOBAL),
        COMPARE(symbol_stem_length(b->code.name), symbol_stem_length(a->code.name)),
        strcmp(b->code.name, a->code.name),
        COMPARE(a->code.end, b->code.end),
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
    struct symbol *symbols = table->symbols.items;
    uint64_t covered_until = 0;
    for (size_t next = 0; next < table->symbols.count;) {
        struct symbol *best = &symbols[next++];
        for (; next < table->symbols.count && symbols[next].code.start == best->code.start; next++)
            best = is_better_alias(&symbols[next], best) ? &symbols[next] : best;

        uint64_t end = best->code.end;
        if (best->is_label && best->code.start < covered_until)
            continue; /* A place inside a function, such as the head of a loop. */
        if (best->is_label && next < table->symbols.count && symbols[next].code.start < end)
            end = symbols[next].code.start;
        best->code.end = end;
        covered_until = end > covered_until ? end : covered_until;
        range_index_add(&table->index, best->code.start, end, (uint32_t)(best - symbols));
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
    match_clones_to_globals(table);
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

const struct code_symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_address)
{
    const struct range *range = range_index_find(&table->index, elf_address);
    return range ? &table->symbols.items[range->value].code : NULL;
}
