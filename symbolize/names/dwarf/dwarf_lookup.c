#include "symbolize/names/dwarf/dwarf_lookup.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/dwarf/dwarf_index.h"

enum {
    MAX_REFERENCE_HOPS = 16,
    MAX_QUALIFIERS = 32,
    MAX_NAME_PART = 2048,
};

struct dwarf_lookup {
    struct dwarf_index *index;
    struct interner *strings;
    struct map names; /* By the position of a declaration. */
    struct map paths; /* By libdw's pointer to a relative path. */
};

struct dwarf_lookup *dwarf_lookup_open(Dwarf *dwarf, const struct elf_file *file, const struct debug_search *search,
                                       struct interner *strings)
{
    return MUST_COPY((struct dwarf_lookup){.index = dwarf_index_open(dwarf, file, search), .strings = strings});
}

void dwarf_lookup_close(struct dwarf_lookup *lookup)
{
    if (!lookup)
        return;
    dwarf_index_close(lookup->index);
    map_deinit(&lookup->names);
    map_deinit(&lookup->paths);
    free(lookup);
}

static const char *remember(struct dwarf_lookup *lookup, struct map *cache, const void *key, const char *text)
{
    const char *kept = interner_keep(lookup->strings, text);
    map_put_pointer(cache, (uintptr_t)key, (void *)kept);
    return kept;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint32_t number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &value) == 0 ? (uint32_t)value : 0;
}

/* Only a function's first declaration sits inside its namespace and class. */
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    Dwarf_Attribute link;
    Dwarf_Die target;
    for (int hops = 0; hops < MAX_REFERENCE_HOPS; hops++) {
        bool has_link = dwarf_attr(&entry, DW_AT_abstract_origin, &link) ||
                        dwarf_attr(&entry, DW_AT_specification, &link) || dwarf_attr(&entry, DW_AT_signature, &link);
        if (!has_link || !dwarf_formref_die(&link, &target))
            break;
        entry = target;
    }
    return entry;
}

static char *demangled_linkage_name(Dwarf_Die *entry)
{
    const char *symbol = text_attribute(entry, DW_AT_linkage_name);
    if (!symbol)
        symbol = text_attribute(entry, DW_AT_MIPS_linkage_name);
    if (!symbol || !symbol_is_mangled(symbol))
        return NULL;
    AUTO_FREE char *name = symbol_demangle(symbol);
    return symbol_is_mangled(name) ? NULL : TAKE_POINTER(name);
}

static bool is_function(Dwarf_Die *entry)
{
    return dwarf_tag(entry) == DW_TAG_subprogram || dwarf_tag(entry) == DW_TAG_inlined_subroutine;
}

static const char *own_name(Dwarf_Die *entry, bool has_call_operator)
{
    const char *name = text_attribute(entry, DW_AT_name);
    if (name && *name)
        return strncmp(name, "__GI_", strlen("__GI_")) == 0 ? name + strlen("__GI_") : name;
    if (is_function(entry))
        return NULL;
    if (dwarf_tag(entry) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return has_call_operator ? "{lambda}" : "{unnamed type}";
}

/* Functions with internal linkage have no mangled name in DWARF, so theirs is built from the scopes around them. */
static char *qualified_name(struct dwarf_lookup *lookup, Dwarf_Die *entry, bool has_call_operator, int depth)
{
    char *whole = is_function(entry) ? demangled_linkage_name(entry) : NULL;
    if (whole)
        return whole;
    Dwarf_Die declaration = declaration_of(*entry), parent;
    const char *name = own_name(is_function(entry) ? entry : &declaration, has_call_operator);
    if (!name)
        return NULL;
    AUTO_FREE char *scope = NULL;
    /* A function that is declared right inside another is not a member of it. */
    if (depth < MAX_QUALIFIERS && dwarf_index_parent(lookup->index, &declaration, &parent) &&
        !(is_function(entry) && is_function(&parent)))
        scope = qualified_name(lookup, &parent, strncmp(name, "operator()", strlen("operator()")) == 0, depth + 1);
    return must_format("%s%s%.*s", scope ? scope : "", scope ? "::" : "", MAX_NAME_PART, name);
}

static const char *function_name(struct dwarf_lookup *lookup, Dwarf_Die *function)
{
    const void *key = declaration_of(*function).addr;
    const char *known = map_get_pointer(&lookup->names, (uintptr_t)key);
    if (known)
        return known;
    AUTO_FREE char *name = qualified_name(lookup, function, false, 0);
    return name ? remember(lookup, &lookup->names, key, name) : NULL;
}

static const char *full_path(struct dwarf_lookup *lookup, Dwarf_Die *unit, const char *path)
{
    if (!path || strcmp(path, "???") == 0) /* libdw's name for file 0, which before DWARF 5 means none. */
        return NULL;
    if (path[0] == '/')
        return path;
    const char *known = map_get_pointer(&lookup->paths, (uintptr_t)path);
    if (known)
        return known;
    /* Reproducible builds make the directory relative too, and then libdw has already put it in. */
    const char *directory = text_attribute(unit, DW_AT_comp_dir);
    if (!directory || directory[0] != '/')
        return path;
    AUTO_FREE char *joined = must_format("%.*s/%.*s", PATH_MAX, directory, PATH_MAX, path);
    return remember(lookup, &lookup->paths, path, joined);
}

/* A file's number counts in the unit that holds the attribute, which after LTO or dwz is not the function's. */
static const char *file_attribute(struct dwarf_lookup *lookup, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return full_path(lookup, &unit, dwarf_filesrc(files, number, NULL, NULL));
}

/* GCC splits functions in two, and describes the second part as a call to itself that has no place in its body.
 * True recursion has one. */
static bool is_split_part(Dwarf_Die *caller, Dwarf_Die *call)
{
    if (declaration_of(*caller).addr != declaration_of(*call).addr)
        return false;
    uint32_t line = number_attribute(call, DW_AT_call_line), column = number_attribute(call, DW_AT_call_column);
    return !line || (line == number_attribute(call, DW_AT_decl_line) &&
                     (!column || column == number_attribute(call, DW_AT_decl_column)));
}

static void locate_instruction(struct dwarf_lookup *lookup, Dwarf_Die *unit, uint64_t elf_address,
                               struct source_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, elf_address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0 || line <= 0)
        return;
    frame->file = full_path(lookup, unit, dwarf_linesrc(row, NULL, NULL));
    frame->line = (uint32_t)line;
}

/* Code may come from another file than its function's, as by an #include or a #line in the body. */
static void check_function_line(struct dwarf_lookup *lookup, Dwarf_Die *function, struct source_frame *frame)
{
    const char *declared_in = file_attribute(lookup, function, DW_AT_decl_file);
    if (frame->file && declared_in && strcmp(frame->file, declared_in) != 0)
        frame->function_line = 0;
}

size_t dwarf_lookup_describe(struct dwarf_lookup *lookup, uint64_t elf_address, const char *function,
                             struct source_frame frames[NAMES_MAX_INLINE_DEPTH])
{
    Dwarf_Die entries[NAMES_MAX_INLINE_DEPTH];
    struct dwarf_place place;
    struct source_frame *frame = frames;
    *frame = (struct source_frame){.function = function};
    if (!dwarf_index_find(lookup->index, elf_address, entries, COUNT_OF(entries), &place))
        return 1;

    for (size_t i = 0; i < place.function_count; i++) {
        Dwarf_Die *entry = &entries[i];
        if (i > 0) {
            if (is_split_part(&entries[i - 1], entry))
                continue;
            frame->file = file_attribute(lookup, entry, DW_AT_call_file);
            frame->line = number_attribute(entry, DW_AT_call_line);
            check_function_line(lookup, &entries[i - 1], frame++);
        }
        *frame = (struct source_frame){
            .function = i == 0 && function ? function : function_name(lookup, entry),
            .function_line = number_attribute(entry, DW_AT_decl_line),
        };
    }
    if (place.has_reliable_line)
        locate_instruction(lookup, &place.unit, elf_address, frame);
    if (!frame->file && place.function_count)
        frame->file = file_attribute(lookup, &entries[place.function_count - 1], DW_AT_decl_file);
    if (place.function_count)
        check_function_line(lookup, &entries[place.function_count - 1], frame);
    return (size_t)(frame - frames) + 1;
}
