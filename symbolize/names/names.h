/* The functions and source lines of one binary, from its symbols, its DWARF, its separate debug file and Go's table. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/names/symbol_table.h"

/* Where to look for separate debug files, besides the usual places in the target's root and in ours. */
struct debug_search {
    const char *const *dirs;
    size_t dir_count;
    bool use_debuginfod;
};

/* A compiler may make several functions of one in the source, each of which calls the next. A stack shows them as one.
 */
enum code_layer {
    LAYER_NONE,
    LAYER_SLOT,    /* What a type's table points to. */
    LAYER_WRAPPER, /* It unpacks the arguments. */
    LAYER_ADAPTER, /* It has the code, unless there is a body too. */
    LAYER_BODY,
    LAYER_PLUMBING, /* It is of no function in the source, and only passes a call on. A stack leaves it out. */
};

struct source_frame {
    const char *function; /* Demangled, without parameters or clone suffix. NULL if nothing names it. */
    const char *file;     /* NULL if unknown. */
    uint32_t line;
    uint32_t function_line; /* 0 if unknown, or if the function is declared in another file than `file`. */
    enum code_layer layer;
};

enum {
    NAMES_MAX_INLINE_DEPTH = 64
};

struct names;

/* Reads nothing until it is asked. `file` and `search` must outlive the result. */
struct names *names_open(struct elf_file *file, const struct debug_search *search);
void names_close(struct names *names);

/* Describes the instruction at `elf_address`: first the function that contains it, then each function that is inlined
 * there, outermost first. Returns how many, at least 1. The strings live as long as `names`. */
size_t names_describe(struct names *names, uint64_t elf_address, struct source_frame frames[NAMES_MAX_INLINE_DEPTH]);

/* The same, but where a symbol names the function, no DWARF is loaded for lines and inlined calls. */
size_t names_describe_briefly(struct names *names, uint64_t elf_address,
                              struct source_frame frames[NAMES_MAX_INLINE_DEPTH]);

/* The symbol that covers the address, or NULL. */
const struct code_symbol *names_symbol_at(struct names *names, uint64_t elf_address);

/* The DWARF of the binary or of its debug file, or NULL. Its addresses are the binary's ELF addresses. */
Dwarf *names_dwarf(struct names *names);

/* Whether that DWARF has unwind tables, without loading it. */
bool names_has_debug_frame(struct names *names);

/* NULL unless the binary has Go code. See symbolize/go/table.h. */
const struct go_table *names_go_table(struct names *names);

/* The separate debug file, or NULL. */
const struct elf_file *names_debug_file(struct names *names);

/* Finds a function or variable that the binary itself defines, by its name in the binary's own symbol tables.
 * Cheap: it looks for no debug file and sorts nothing. */
bool names_find_symbol(struct names *names, const char *name, uint64_t *elf_address, uint64_t *size);

/* Whether its debug information is there, and damaged or compressed in a way that we cannot read. */
bool names_has_packed_section(const struct names *names);

/* One sentence on how to get the names that this binary lacks, such as the package to install. The caller frees it. */
char *names_advice(struct names *names);
