#include "symbolize/names/functions.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/symbol_reader.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Whether the name is `glob` itself, as "operator[]" may be, or matches it. */
static bool function_name_matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

/* A word that any symbol that matches has in it, mangled or not; or "". It saves demangling all the others. */
static char *required_word(const char *glob)
{
    static const char added_by_demangling[] =
        "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits operator new delete "
        "co_await anonymous namespace non-virtual covariant return thunk to TLS init wrapper function for transaction "
        "clone lambda closure shim vtable unnamed type impl as dyn mut const volatile unsigned signed short long int "
        "bool char float double void wchar_t char8_t char16_t char32_t __int128 __float128 decltype nullptr auto true "
        "false usize isize u16 u32 u64 u128 i16 i32 i64 i128 f32 f64 str";
    char *longest = must_strdup("");
    for (const char *next = glob; *next && !strchr("[\\<{(", *next);) {
        size_t length = strspn(next, WORD_CHARACTERS);
        AUTO_FREE char *word = must_strndup(next, length);
        if (length > 2 && length > strlen(longest) && !strstr(added_by_demangling, word)) {
            free(longest);
            longest = TAKE_POINTER(word);
        }
        next += length ? length : 1;
    }
    return longest;
}

static void add_matches(const struct elf_file *file, uint32_t table_type, const char *glob, found_function_list *list)
{
    AUTO_FREE char *word = required_word(glob);
    struct symbol_reader reader = symbol_reader_open(file, table_type);
    for (size_t i = 0; i < reader.count; i++) {
        const Elf64_Sym *entry = &reader.symbols[i];
        unsigned type = ELF64_ST_TYPE(entry->st_info);
        const char *symbol = symbol_reader_name(&reader, i);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
            !symbol || !strstr(symbol, word))
            continue;
        const char *suffixes = symbol + symbol_stem_length(symbol);
        AUTO_FREE char *name = symbol_demangle(symbol);
        if (!strstr(suffixes, ".cold") && function_name_matches(glob, name))
            ARRAY_PUSH(list, (struct found_function){entry->st_value, entry->st_size, TAKE_POINTER(name),
                                                     strstr(suffixes, ".part") != NULL, type == STT_GNU_IFUNC});
    }
}

/* Of aliases, the shortest comes first. */
static int compare_functions(const void *first, const void *second)
{
    const struct found_function *a = first, *b = second;
    return COMPARE(a->elf_address, b->elf_address) ?: COMPARE(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

found_function_list functions_find(struct module *module, const char *glob)
{
    found_function_list list = {0};
    add_matches(module->file, SHT_DYNSYM, glob, &list);
    add_matches(module->file, SHT_SYMTAB, glob, &list);
    const struct elf_file *debug_file = names_debug_file(module->names);
    if (debug_file)
        add_matches(debug_file, SHT_SYMTAB, glob, &list);
    ARRAY_SORT(&list, compare_functions);
    size_t kept = 0;
    ARRAY_EACH(function, &list) {
        if (kept && list.items[kept - 1].elf_address == function->elf_address)
            free(function->name);
        else
            list.items[kept++] = *function;
    }
    list.count = kept;
    return list;
}

void found_function_list_deinit(found_function_list *list)
{
    ARRAY_FREE(function, list, free(function->name));
}

static int stop_if_inlined(Dwarf_Die *function, void *glob)
{
    const char *name = dwarf_diename(function);
    return name && dwarf_hasattr(function, DW_AT_inline) && function_name_matches(glob, name) ? DWARF_CB_ABORT
                                                                                              : DWARF_CB_OK;
}

bool functions_find_inlined(struct module *module, const char *glob)
{
    /* An entry's own name has no scope, and a bare wildcard would match them all. */
    const char *colon = strrchr(glob, ':'), *last = colon ? colon + 1 : glob;
    Dwarf *dwarf = strpbrk(last, WORD_CHARACTERS) ? names_dwarf(module->names) : NULL;
    Dwarf_Die unit;
    for (Dwarf_CU *next = NULL; dwarf && dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;)
        if (dwarf_getfuncs(&unit, stop_if_inlined, (void *)last, 0) > 0)
            return true;
    return false;
}
