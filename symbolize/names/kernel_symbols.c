#include "symbolize/names/kernel_symbols.h"

#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "base/interner.h"
#include "base/memory.h"
#include "symbolize/names/demangle.h"

/* kallsyms gives no sizes. An address this far past a symbol is in code that was loaded after we read it. */
enum {
    MAX_FUNCTION_SIZE = 128 << 10
};

struct kernel_symbol {
    uint64_t address;
    const char *name; /* NULL for data and end markers, which only end the function before them. */
};

struct kernel_symbols {
    ARRAY(struct kernel_symbol) sorted;
    struct interner names;
};

/* A line is "ADDRESS TYPE NAME", and then "[MODULE]" for some. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    char *end;
    struct kernel_symbol symbol = {.address = strtoull(line, &end, 16)};
    if (!symbol.address || end[0] != ' ' || !end[1] || end[2] != ' ')
        return;
    char *name = end + 3;
    name[strcspn(name, " \t\r")] = '\0';
    if (*name && strchr("tTwW", end[1]) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0) {
        AUTO_FREE char *readable = symbol_demangle(name);
        symbol.name = interner_keep(&symbols->names, readable);
    }
    ARRAY_PUSH(&symbols->sorted, symbol);
}

/* A lookup takes the last of several aliases, so the plainest goes last. */
static int compare_symbols(const void *left, const void *right)
{
    const struct kernel_symbol *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (!a->name || !b->name)
        return COMPARE(a->name != NULL, b->name != NULL);
    int by_underscores = COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    return by_underscores ? by_underscores : strcmp(a->name, b->name);
}

struct error *kernel_symbols_load(const char *path, struct kernel_symbols **symbols)
{
    AUTO_FREE char *text = file_read(NULL, "%s", path);
    if (!text)
        return error_hint(error_from_errno(errno, "cannot read the kernel's symbols from %s", path),
                          "Kernel frames need /proc, and a kernel built with CONFIG_KALLSYMS.");

    struct kernel_symbols *loaded = must_zalloc(sizeof *loaded);
    for (char *rest = text; rest;)
        add_line(loaded, strsep(&rest, "\n"));
    if (!interner_count(&loaded->names)) {
        kernel_symbols_free(loaded);
        return error_hint(error_new("cannot name kernel functions: %s hides their addresses", path),
                          "Run as root or with CAP_SYSLOG, and set the sysctl kernel.kptr_restrict to 0 or 1.");
    }
    ARRAY_SORT(&loaded->sorted, compare_symbols);
    *symbols = loaded;
    return NULL;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    free(symbols->sorted.items);
    interner_deinit(&symbols->names);
    free(symbols);
}

const char *kernel_symbols_lookup(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct kernel_symbol *symbol = ARRAY_FLOOR(&symbols->sorted, address);
    return symbol && address - symbol->address < MAX_FUNCTION_SIZE ? symbol->name : NULL;
}
