#include "symbolize/names/names.h"

#include <string.h>

#include "base/interner.h"
#include "base/map.h"
#include "base/memory.h"
#include "symbolize/go/table.h"
#include "symbolize/names/debian_package.h"
#include "symbolize/names/debug_file.h"
#include "symbolize/names/debuginfod.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/dwarf/dwarf_lookup.h"
#include "symbolize/names/plt.h"
#include "symbolize/names/symbol_reader.h"
#include "symbolize/runtimes/python/cython.h"

struct names {
    struct elf_file *file;
    const struct debug_search *search;
    struct interner strings;
    struct map demangled; /* By the pointer to a symbol's name. */

    bool has_searched, has_loaded;
    struct debug_info debug;

    bool has_own_tables;
    struct symbol_reader dynsym, symtab;

    struct symbol_table *symbols;
    struct plt *plt;
    struct dwarf_lookup *lookup;
    struct cython_index cython;

    bool has_sought_go;
    struct go_table *go;
};

struct names *names_open(struct elf_file *file, const struct debug_search *search)
{
    struct names *names = must_alloc(sizeof *names);
    *names = (struct names){.file = file, .search = search};
    return names;
}

void names_close(struct names *names)
{
    if (!names)
        return;
    go_table_close(names->go);
    cython_index_deinit(&names->cython);
    dwarf_lookup_close(names->lookup);
    plt_close(names->plt);
    symbol_table_close(names->symbols);
    debug_info_deinit(&names->debug);
    map_deinit(&names->demangled);
    interner_deinit(&names->strings);
    free(names);
}

const struct elf_file *names_debug_file(struct names *names)
{
    if (!TAKE_VALUE(names->has_searched, true))
        names->debug = debug_info_find(names->file, names->search);
    return names->debug.separate;
}

Dwarf *names_dwarf(struct names *names)
{
    names_debug_file(names);
    if (!TAKE_VALUE(names->has_loaded, true))
        debug_info_load(&names->debug, names->file, names->search);
    return names->debug.dwarf;
}

bool names_has_debug_frame(struct names *names)
{
    const struct elf_file *files[] = {names->file, names_debug_file(names)};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(files) && files[i]; i++)
        if (elf_file_section(files[i], ".debug_frame", &header) || elf_file_section(files[i], ".zdebug_frame", &header))
            return true;
    return false;
}

const struct go_table *names_go_table(struct names *names)
{
    if (!TAKE_VALUE(names->has_sought_go, true) && names->file->is_go)
        names->go = go_table_open(names->file, &names->strings);
    return names->go;
}

static void build_indexes(struct names *names)
{
    const struct elf_file *separate = names_debug_file(names);
    names->symbols = symbol_table_open(names->file, separate ?: names->debug.mini);
    names->cython = (struct cython_index){.files = {names->file, names->debug.separate}};
    names->plt = plt_open(names->file, names->symbols);
}

/* NULL without DWARF. */
static struct dwarf_lookup *lookup_of(struct names *names)
{
    if (!names->lookup && names_dwarf(names))
        names->lookup = dwarf_lookup_open(names->debug.dwarf, names->file, names->search, &names->strings);
    return names->lookup;
}

static const char *readable_name(struct names *names, const char *symbol)
{
    const char *name = map_get_pointer(&names->demangled, (uintptr_t)symbol);
    if (!name) {
        AUTO_FREE char *demangled = symbol_demangle(symbol);
        name = interner_keep(&names->strings, demangled);
        map_put_pointer(&names->demangled, (uintptr_t)symbol, (void *)name);
    }
    return name;
}

static void restore_cython_name(struct names *names, struct source_frame *frame)
{
    if (!frame->function || !cython_may_have_made(frame->function))
        return;
    AUTO_FREE char *name = cython_demangle(&names->cython, frame->function, &frame->layer);
    if (name)
        frame->function = interner_keep(&names->strings, name);
}

static size_t describe(struct names *names, uint64_t elf_address, bool is_symbol_enough, struct source_frame *frames)
{
    size_t count = names_go_table(names) ? go_table_describe(names->go, elf_address, frames) : 0;
    if (count)
        return count;
    if (!names->symbols)
        build_indexes(names);

    const char *callee = plt_lookup(names->plt, elf_address);
    if (callee) {
        AUTO_FREE char *stub = must_format("%s@plt", readable_name(names, callee));
        frames[0] = (struct source_frame){.function = interner_keep(&names->strings, stub)};
        return 1;
    }

    const struct code_symbol *symbol = symbol_table_find(names->symbols, elf_address);
    frames[0] = (struct source_frame){.function = symbol ? readable_name(names, symbol->name) : NULL};
    struct dwarf_lookup *lookup = symbol && is_symbol_enough ? NULL : lookup_of(names);
    count = lookup ? dwarf_lookup_describe(lookup, elf_address, frames[0].function, frames) : 1;
    if (symbol && !frames[0].file)
        frames[0] = (struct source_frame){.function = frames[0].function, .file = symbol->file};
    for (size_t i = 0; i < count; i++)
        restore_cython_name(names, &frames[i]);
    return count;
}

size_t names_describe(struct names *names, uint64_t elf_address, struct source_frame frames[NAMES_MAX_INLINE_DEPTH])
{
    return describe(names, elf_address, false, frames);
}

size_t names_describe_briefly(struct names *names, uint64_t elf_address,
                              struct source_frame frames[NAMES_MAX_INLINE_DEPTH])
{
    return describe(names, elf_address, true, frames);
}

const struct code_symbol *names_symbol_at(struct names *names, uint64_t elf_address)
{
    if (!names->symbols)
        build_indexes(names);
    return symbol_table_find(names->symbols, elf_address);
}

bool names_has_packed_section(const struct names *names)
{
    return names->debug.has_packed_section;
}

bool names_find_symbol(struct names *names, const char *name, uint64_t *elf_address, uint64_t *size)
{
    if (!names->has_own_tables) {
        names->dynsym = symbol_reader_open(names->file, SHT_DYNSYM);
        names->symtab = symbol_reader_open(names->file, SHT_SYMTAB);
        names->has_own_tables = true;
    }
    return symbol_reader_find(&names->dynsym, name, elf_address, size) ||
           symbol_reader_find(&names->symtab, name, elf_address, size);
}

/* The end of the advice: what debuginfod could still do for this binary. */
static char *debuginfod_advice(const struct names *names)
{
    if (!*names->file->build_id)
        return must_strdup("");
    if (!names->search->use_debuginfod)
        return must_strdup(", or use --debuginfod");
    const char *step = debuginfod_missing_step();
    if (step)
        return must_format("; for --debuginfod to work, %s", step);
    return must_strdup(debuginfod_was_cancelled() ? "; downloads from debuginfod were interrupted"
                                                  : "; no debuginfod server supplied it");
}

char *names_advice(struct names *names)
{
    if (strcmp(names->file->path, VDSO_NAME) == 0)
        return must_strdup("The kernel names only the vDSO's entry points; its debug package has the rest.");

    if (names->file->is_go)
        return must_strdup(names_go_table(names)
                               ? "That is its C code: build it without -ldflags=-s, and do not strip it."
                               : "Build it with Go 1.18 or later, or without -ldflags=-s.");

    AUTO_FREE char *ending = debuginfod_advice(names);
    if (!names_dwarf(names) && names->debug.lacks_shared_file)
        return must_format("Its debug information needs a shared dwz file: give that file's folder with "
                           "--debug-dir DIR%s.",
                           ending);
    if (names->debug.separate && names->debug.dwarf)
        return must_strdup("Its debug file was found, but does not name this code.");
    AUTO_FREE char *package = debian_debug_package(names->file);
    if (package)
        return must_format("Install %s%s%s.", package,
                           strstr(package, "-dbgsym") ? " from your distribution's debug archive" : "", ending);
    GElf_Shdr header;
    const Elf_Data *makers = elf_rawdata(elf_file_table(names->file, ".comment", &header), NULL);
    bool is_rust = makers && makers->d_buf && memmem(makers->d_buf, makers->d_size, "rustc", strlen("rustc"));
    return must_format(
        "%s, or give the folder of its debug file with --debug-dir DIR%s.",
        is_rust ? "Build it with strip = false in its Cargo profile" : "Build it with -g and do not strip it", ending);
}
