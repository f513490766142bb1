#include "symbolize/names/dwarf/dwarf_index.h"

#include <dwarf.h>

#include "base/map.h"
#include "base/memory.h"
#include "symbolize/names/dwarf/split_dwarf.h"
#include "symbolize/names/range_index.h"

enum {
    MAX_NESTING = 256,
    MAX_RANGES_PER_UNIT = 1 << 23, /* Entries can share one long list of ranges. */
    NO_SCOPE = UINT32_MAX,
};

struct scope {
    uint64_t position; /* Where its entry is in libdw's memory, which is all that a Dwarf_Die needs. */
    uint32_t parent;
    bool is_inlined_call;
    bool has_code;
};

struct unit {
    Dwarf *dwarf;
    ARRAY(struct scope) scopes; /* In the order of the file. */
    struct range_index code;
    size_t range_budget;
    uint64_t discarded_end;
};

struct dwarf_index {
    const struct elf_file *file;
    const struct debug_search *search;
    struct map split_roots; /* By the position of a unit among `roots`: the root of its functions. */
    ARRAY(Dwarf_Die) roots;
    struct range_index root_ranges;
    struct map units; /* By Dwarf_CU pointer. */
};

/* Linkers leave the DWARF of the functions that they discard, and move it to address 0, 1 or -1. */
static bool is_live_code(const struct elf_file *file, uint64_t elf_address)
{
    return elf_address >= sizeof(Elf64_Ehdr) && ARRAY_ANY(segment, &file->segments,
                                                          segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
                                                              elf_address - segment->p_vaddr < segment->p_memsz);
}

/* Adds the live ranges of `entry` to those of `unit`, and returns whether there were any. */
static bool add_ranges(const struct elf_file *file, struct unit *unit, Dwarf_Die *entry, uint32_t value)
{
    bool has_code = false;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; unit->range_budget && (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        unit->range_budget--;
        if (is_live_code(file, start)) {
            range_index_add(&unit->code, start, end, value);
            has_code = true;
        } else if (start == 0 && end > unit->discarded_end) {
            unit->discarded_end = end;
        }
    }
    return has_code;
}

struct dwarf_index *dwarf_index_open(Dwarf *dwarf, const struct elf_file *file, const struct debug_search *search)
{
    struct dwarf_index *index = must_zalloc(sizeof *index);
    index->file = file;
    index->search = search;
    /* .debug_aranges would be quicker to read, but clang omits it, and a mixed binary has only a part of it. */
    struct unit whole = {.range_budget = MAX_RANGES_PER_UNIT};
    Dwarf_Die root;
    uint8_t type;
    /* Asking for the split unit too would make libdw open a path that the file chose: see split_dwarf.h. */
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, NULL) == 0;) {
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(file, &whole, &root, (uint32_t)index->roots.count))
            ARRAY_PUSH(&index->roots, root);
    }
    index->root_ranges = whole.code;
    range_index_sort(&index->root_ranges);
    return index;
}

void dwarf_index_close(struct dwarf_index *index)
{
    if (!index)
        return;
    MAP_EACH(entry, &index->units) {
        struct unit *unit = entry->pointer;
        free(unit->scopes.items);
        range_index_deinit(&unit->code);
        free(unit);
    }
    map_deinit(&index->units);
    MAP_FREE(&index->split_roots, free);
    range_index_deinit(&index->root_ranges);
    free(index->roots.items);
    free(index);
}

static uint32_t add_scope(const struct elf_file *file, struct unit *unit, Dwarf_Die *entry, uint32_t parent)
{
    uint32_t id = (uint32_t)unit->scopes.count;
    int tag = dwarf_tag(entry);
    struct scope scope = {
        .position = (uintptr_t)entry->addr,
        .parent = parent,
        .is_inlined_call = tag == DW_TAG_inlined_subroutine,
    };
    /* Calls inlined into a discarded function keep their offsets from 0, which may well fall in live code. */
    if (tag == DW_TAG_subprogram ||
        (scope.is_inlined_call && parent != NO_SCOPE && unit->scopes.items[parent].has_code))
        scope.has_code = add_ranges(file, unit, entry, id);
    ARRAY_PUSH(&unit->scopes, scope);
    return id;
}

/* `last_seen` only moves forward, so that false sibling links cannot make us walk an entry twice. */
static void walk_children(const struct elf_file *file, struct unit *unit, Dwarf_Die *parent, uint32_t scope,
                          size_t depth, uintptr_t *last_seen)
{
    Dwarf_Die entry;
    if (depth > MAX_NESTING || dwarf_child(parent, &entry) != 0)
        return;
    do {
        if ((uintptr_t)entry.addr <= *last_seen)
            return;
        *last_seen = (uintptr_t)entry.addr;
        switch (dwarf_tag(&entry)) {
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
        case DW_TAG_subprogram:
        case DW_TAG_inlined_subroutine:
            walk_children(file, unit, &entry, add_scope(file, unit, &entry, scope), depth + 1, last_seen);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
            walk_children(file, unit, &entry, scope, depth + 1, last_seen);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

static const struct unit *unit_of(struct dwarf_index *index, Dwarf_Die *entry)
{
    struct unit *unit = map_get_pointer(&index->units, (uintptr_t)entry->cu);
    if (unit)
        return unit;
    unit = MUST_COPY((struct unit){.dwarf = dwarf_cu_getdwarf(entry->cu), .range_budget = MAX_RANGES_PER_UNIT});
    Dwarf_Die root;
    uintptr_t last_seen = 0;
    if (dwarf_diecu(entry, &root, NULL, NULL))
        walk_children(index->file, unit, &root, NO_SCOPE, 0, &last_seen);
    range_index_sort(&unit->code);
    map_put_pointer(&index->units, (uintptr_t)entry->cu, unit);
    return unit;
}

static bool scope_entry(const struct unit *unit, uint32_t id, Dwarf_Die *entry)
{
    void *position = (void *)(uintptr_t)unit->scopes.items[id].position; // NOLINT(performance-no-int-to-ptr)
    return dwarf_die_addr_die(unit->dwarf, position, entry) != NULL;
}

static Dwarf_Die *root_of_functions(struct dwarf_index *index, uint32_t position)
{
    Dwarf_Die *root = map_get_or_zalloc(&index->split_roots, position, sizeof *root);
    if (!root->addr && !split_dwarf_open(&index->roots.items[position], index->file, index->search, root))
        *root = index->roots.items[position];
    return root;
}

bool dwarf_index_find(struct dwarf_index *index, uint64_t elf_address, Dwarf_Die *functions, size_t capacity,
                      struct dwarf_place *place)
{
    const struct range *range = range_index_find(&index->root_ranges, elf_address);
    if (!range)
        return false;
    *place = (struct dwarf_place){.unit = index->roots.items[range->value]};
    const struct unit *unit = unit_of(index, root_of_functions(index, range->value));
    /* libdw sorts all of a unit's lines together, those of discarded functions among the others. */
    place->has_reliable_line = elf_address >= unit->discarded_end;
    range = range_index_find(&unit->code, elf_address);
    if (!range)
        return true;

    uint32_t chain[MAX_NESTING + 1] = {range->value};
    size_t depth = 1;
    for (; unit->scopes.items[chain[depth - 1]].is_inlined_call; depth++)
        chain[depth] = unit->scopes.items[chain[depth - 1]].parent;
    while (depth && place->function_count < capacity &&
           scope_entry(unit, chain[depth - 1], &functions[place->function_count])) {
        place->function_count++;
        depth--;
    }
    place->has_reliable_line &= depth == 0;
    return true;
}

bool dwarf_index_parent(struct dwarf_index *index, Dwarf_Die *entry, Dwarf_Die *parent)
{
    const struct unit *unit = unit_of(index, entry);
    const struct scope *scope = ARRAY_FLOOR(&unit->scopes, (uintptr_t)entry->addr);
    return scope && scope->position == (uintptr_t)entry->addr && scope->parent != NO_SCOPE &&
           scope_entry(unit, scope->parent, parent);
}
