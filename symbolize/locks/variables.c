#include "symbolize/locks/variables.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/locks/path.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/names.h"
#include "symbolize/names/symbol_reader.h"

enum {
    MAX_SYMBOLS = 1 << 20,
    MAX_ALIASES = 64,
    MAX_NAME_LENGTH = 1024,
};

const GElf_Phdr *module_data_segment(const struct module *module, uint64_t elf_address)
{
    return ARRAY_FIND(segment, &module->file->segments,
                      segment->p_type == PT_LOAD && elf_address - segment->p_vaddr < segment->p_memsz);
}

const char *variable_index_keep_name(struct variable_index *index, const char *name)
{
    AUTO_FREE char *bounded = must_strndup(name, MAX_NAME_LENGTH);
    name_drop_anonymous_scopes(bounded);
    AUTO_FREE char *printable = text_printable(bounded);
    return interner_keep(&index->strings, printable);
}

/* The first variable at that address in a sorted list, or NULL. Its aliases follow it. */
static struct variable *variable_list_at(const variable_list *list, uint64_t elf_address)
{
    if (!list->count)
        return NULL;
    struct variable *before = elf_address ? ARRAY_FLOOR(list, elf_address - 1) : NULL;
    struct variable *first = before ? before + 1 : list->items;
    return first < list->items + list->count && first->elf_address == elf_address ? first : NULL;
}

static bool is_rust_symbol(const char *symbol)
{
    const size_t hash_length = strlen("17h0123456789abcdefE"), length = symbol_stem_length(symbol);
    return symbol_is_mangled(symbol) &&
           (symbol[1] == 'R' || (length > hash_length && strncmp(symbol + length - hash_length, "17h", 3) == 0));
}

static const char *name_of_symbol(struct variable_index *index, const char *symbol)
{
    AUTO_FREE char *name = symbol_demangle(symbol);
    /* clang calls a C function's static variable "function.variable". */
    const char *dot = symbol_is_mangled(symbol) ? NULL : strchr(name, '.');
    AUTO_FREE char *scoped = dot ? must_format("%.*s::%s", (int)(dot - name), name, dot + 1) : NULL;
    return variable_index_keep_name(index, scoped ? scoped : name);
}

static void add_symbols(struct variable_index *index, const struct elf_file *file, uint32_t table, variable_list *list)
{
    struct symbol_reader reader = symbol_reader_open(file, table);
    const char *source_file = NULL;
    for (size_t i = 0; i < reader.count && list->count < MAX_SYMBOLS; i++) {
        const Elf64_Sym *symbol = &reader.symbols[i];
        const char *name = symbol_reader_name(&reader, i);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FILE)
            source_file = name ? variable_index_keep_name(index, name) : NULL;
        if (!name || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_shndx == SHN_ABS || !symbol->st_size)
            continue;
        /* Virtual tables, type information and guards are many, and none is a variable. */
        if (strncmp(name, "_ZT", 3) == 0 || strncmp(name, "_ZGV", 4) == 0)
            continue;
        struct variable variable = {
            .elf_address = symbol->st_value,
            .size = symbol->st_size,
            .name = name_of_symbol(index, name),
            .source_file = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ? source_file : NULL,
            .exported_as = table == SHT_DYNSYM ? name : NULL,
            .is_rust_symbol = is_rust_symbol(name),
        };
        ARRAY_PUSH(list, variable);
    }
}

static int compare_variables(const void *left, const void *right)
{
    const struct variable *a = left, *b = right;
    if (a->elf_address != b->elf_address)
        return COMPARE(a->elf_address, b->elf_address);
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(!a->exported_as, !b->exported_as);
}

static void sort_and_drop_repeats(variable_list *list)
{
    ARRAY_SORT(list, compare_variables);
    size_t kept = 0;
    ARRAY_EACH(variable, list) {
        const struct variable *last = kept ? &list->items[kept - 1] : NULL;
        if (!last || last->elf_address != variable->elf_address || last->name != variable->name)
            list->items[kept++] = *variable;
    }
    list->count = kept;
}

const variable_list *variable_index_symbols(struct variable_index *index)
{
    if (!index->has_symbols) {
        add_symbols(index, index->module->file, SHT_DYNSYM, &index->symbols);
        add_symbols(index, index->module->file, SHT_SYMTAB, &index->symbols);
        sort_and_drop_repeats(&index->symbols);
        index->has_symbols = true;
    }
    return &index->symbols;
}

/* Gives what DWARF says of a variable to the symbols at its address. False if none of them is the variable itself. */
static bool describe_symbols(variable_list *symbols, const struct variable *described)
{
    struct variable *first = variable_list_at(symbols, described->elf_address);
    bool has_own_symbol = false;
    for (struct variable *symbol = first; symbol && symbol < symbols->items + symbols->count &&
                                          symbol - first < MAX_ALIASES && symbol->elf_address == first->elf_address;
         symbol++) {
        bool is_own = strcmp(name_leaf(symbol->name), name_leaf(described->name)) == 0;
        if (is_own || symbol->size == described->size)
            symbol->type = described->type;
        if (is_own && name_leaf(symbol->name) == symbol->name)
            symbol->name = described->name;
        if (is_own)
            symbol->source_file = described->source_file;
        has_own_symbol |= is_own;
    }
    return has_own_symbol;
}

const variable_list *variable_index_all(struct variable_index *index)
{
    if (index->has_all)
        return &index->all;
    index->has_all = true;
    const variable_list *symbols = variable_index_symbols(index);
    ARRAY_APPEND(&index->all, symbols);
    const struct elf_file *debug_file = names_debug_file(index->module->names);
    if (debug_file) {
        add_symbols(index, debug_file, SHT_SYMTAB, &index->all);
        sort_and_drop_repeats(&index->all);
    }

    AUTO_FREE variable_list described = {0};
    dwarf_variables_read(index, &described);
    ARRAY_KEEP(variable, &described, !describe_symbols(&index->all, variable));
    ARRAY_APPEND(&index->all, &described);
    sort_and_drop_repeats(&index->all);
    return &index->all;
}

void variable_index_deinit(struct variable_index *index)
{
    free(index->symbols.items);
    free(index->all.items);
    type_catalog_deinit(&index->catalog);
    interner_deinit(&index->strings);
}
