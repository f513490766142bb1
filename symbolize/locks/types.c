#include "symbolize/locks/types.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

enum {
    MAX_DEPTH = 16,
    MAX_ENTRIES = 16384,
};

struct type_definition {
    Dwarf_Die die;
    bool is_ambiguous;
};

void type_catalog_add(struct type_catalog *catalog, Dwarf_Die *definition)
{
    const char *name = dwarf_diename(definition);
    if (!name || dwarf_hasattr(definition, DW_AT_declaration))
        return;
    uint32_t id = interner_add_text(&catalog->names, name);
    if (id == catalog->definitions.count) {
        ARRAY_PUSH(&catalog->definitions, (struct type_definition){.die = *definition});
        return;
    }
    struct type_definition *known = &catalog->definitions.items[id];
    int line = 0, known_line = 0;
    dwarf_decl_line(definition, &line);
    dwarf_decl_line(&known->die, &known_line);
    known->is_ambiguous |= line != known_line || dwarf_bytesize(definition) != dwarf_bytesize(&known->die);
}

void type_catalog_deinit(struct type_catalog *catalog)
{
    interner_deinit(&catalog->names);
    free(catalog->definitions.items);
    map_deinit(&catalog->has_locks);
}

struct type type_of(struct type_catalog *catalog, Dwarf_Die *entry)
{
    struct type type = {.catalog = catalog};
    Dwarf_Attribute attribute;
    if (!catalog || !dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &type.die))
        return (struct type){0};
    if (dwarf_attr(&type.die, DW_AT_signature, &attribute) && !dwarf_formref_die(&attribute, &type.die))
        return (struct type){0};
    return type;
}

static int tag_of(struct type type)
{
    return type.catalog ? dwarf_tag(&type.die) : 0;
}

static bool is_alias(int tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_atomic_type || tag == DW_TAG_restrict_type;
}

static bool is_struct(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_pointer(int tag)
{
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

struct type type_resolve(struct type type)
{
    for (int depth = 0; depth < MAX_DEPTH && is_alias(tag_of(type)); depth++)
        type = type_of(type.catalog, &type.die);
    if (!is_struct(tag_of(type)) || !dwarf_hasattr(&type.die, DW_AT_declaration))
        return type;
    const char *name = dwarf_diename(&type.die);
    uint32_t id;
    if (name && interner_find(&type.catalog->names, name, strlen(name), &id) &&
        !type.catalog->definitions.items[id].is_ambiguous)
        type.die = type.catalog->definitions.items[id].die;
    return type;
}

bool type_is_named(struct type type, const char *name)
{
    size_t length = strlen(name);
    for (int depth = 0; depth < MAX_DEPTH && type.catalog; depth++) {
        const char *own = dwarf_diename(&type.die);
        if (own && strncmp(own, name, length) == 0 && (!own[length] || name[length - 1] == '<'))
            return true;
        if (!is_alias(tag_of(type)))
            break;
        type = type_of(type.catalog, &type.die);
    }
    return false;
}

bool type_is_typedef(struct type type, const char *name, const char *member, const char *member_type)
{
    struct member found;
    return type_is_named(type, name) ||
           (type_find_member(type, member, &found) && type_is_named(found.type, member_type));
}

bool type_is_struct(struct type type)
{
    return is_struct(tag_of(type_resolve(type)));
}

bool type_is_pointer(struct type type)
{
    return is_pointer(tag_of(type_resolve(type)));
}

static bool read_constant(Dwarf_Die *entry, unsigned name, uint64_t *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), value) == 0;
}

bool type_element(struct type type, struct type *element, uint64_t *count)
{
    type = type_resolve(type);
    Dwarf_Die range;
    if (tag_of(type) != DW_TAG_array_type || type.dimension >= MAX_DEPTH || dwarf_child(&type.die, &range) != 0)
        return false;
    for (unsigned i = 0; i < type.dimension; i++)
        if (dwarf_siblingof(&range, &range) != 0)
            return false;
    if (!read_constant(&range, DW_AT_count, count))
        *count = read_constant(&range, DW_AT_upper_bound, count) ? *count + 1 : 0;
    type.dimension++;
    *element = dwarf_siblingof(&range, &range) == 0 ? type : type_of(type.catalog, &type.die);
    return true;
}

uint64_t type_size(struct type type)
{
    uint64_t total = 1, count, size;
    for (int depth = 0; type_element(type, &type, &count); depth++)
        if (depth == MAX_DEPTH || __builtin_mul_overflow(total, count, &total))
            return 0;
    type = type_resolve(type);
    if (is_pointer(tag_of(type)))
        size = sizeof(uint64_t);
    else if (!type.catalog || !read_constant(&type.die, DW_AT_byte_size, &size))
        return 0;
    return __builtin_mul_overflow(total, size, &total) ? 0 : total;
}

static char *describe(struct type type, int depth)
{
    if (!type.catalog || depth == MAX_DEPTH)
        return must_strdup(type.catalog ? "..." : "void");
    int tag = tag_of(type);
    const char *name = dwarf_diename(&type.die);
    if (is_struct(tag)) {
        const char *keyword = tag == DW_TAG_union_type ? "union" : tag == DW_TAG_class_type ? "class" : "struct";
        return must_format("%s %.200s", keyword, name ? name : "{...}");
    }
    if (name)
        return must_format("%.200s", name);
    if (tag == DW_TAG_subroutine_type)
        return must_strdup("function");

    struct type element;
    uint64_t count;
    if (tag == DW_TAG_array_type && type_element(type, &element, &count)) {
        AUTO_FREE char *inner = describe(element, depth + 1);
        int stem = (int)strcspn(inner, "[");
        return must_format("%.*s[%" PRIu64 "]%s", stem, inner, count, inner + stem);
    }
    AUTO_FREE char *inner = describe(type_of(type.catalog, &type.die), depth + 1);
    return must_format("%s%s", inner, tag == DW_TAG_pointer_type ? " *" : is_pointer(tag) ? " &" : "");
}

char *type_describe(struct type type)
{
    return describe(type, 0);
}

struct member_cursor type_members(struct type type)
{
    struct member_cursor cursor = {.parent = type_resolve(type)};
    if (is_struct(tag_of(cursor.parent)) && dwarf_child(&cursor.parent.die, &cursor.next) == 0)
        cursor.entries_left = MAX_ENTRIES;
    return cursor;
}

/* A virtual base class has an expression that needs the object, and so has no offset. */
static bool read_offset(Dwarf_Die *entry, uint64_t *offset)
{
    *offset = 0;
    Dwarf_Attribute attribute;
    if (!dwarf_attr(entry, DW_AT_data_member_location, &attribute) || dwarf_formudata(&attribute, offset) == 0)
        return true;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 || operations->atom != DW_OP_plus_uconst)
        return false;
    *offset = operations->number;
    return true;
}

bool member_next(struct member_cursor *cursor, struct member *member)
{
    while (cursor->entries_left) {
        Dwarf_Die entry = cursor->next;
        cursor->entries_left = dwarf_siblingof(&entry, &cursor->next) == 0 ? cursor->entries_left - 1 : 0;
        int tag = dwarf_tag(&entry);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(&entry, DW_AT_declaration) ||
            !read_offset(&entry, &member->offset))
            continue;
        member->name = dwarf_diename(&entry);
        member->type = type_of(cursor->parent.catalog, &entry);
        return true;
    }
    return false;
}

struct member_query {
    const char *name;
    bool wants_nested_pointer;
    unsigned budget;
};

static bool find_member(struct type type, struct member_query *query, int depth, struct member *found)
{
    /* A class's own members hide those of its bases. */
    struct member member;
    for (struct member_cursor cursor = type_members(type); query->budget && member_next(&cursor, &member);) {
        query->budget--;
        if (member.name && strcmp(member.name, query->name) == 0 &&
            (!query->wants_nested_pointer || type_is_pointer(member.type))) {
            *found = member;
            return true;
        }
    }
    for (struct member_cursor cursor = type_members(type); query->budget && member_next(&cursor, &member);) {
        if (depth < MAX_DEPTH && (!member.name || query->wants_nested_pointer) &&
            find_member(member.type, query, depth + 1, found)) {
            found->offset += member.offset;
            return true;
        }
    }
    return false;
}

bool type_find_member(struct type type, const char *name, struct member *member)
{
    return find_member(type, &(struct member_query){name, false, MAX_ENTRIES}, 0, member);
}

bool type_find_nested_pointer(struct type type, const char *name, struct member *member)
{
    return find_member(type, &(struct member_query){name, true, MAX_ENTRIES}, 0, member);
}

bool type_sole_member(struct type type, struct member *member)
{
    uint64_t size = type_size(type);
    type = type_resolve(type);
    if (!size || tag_of(type) == DW_TAG_union_type)
        return false;
    for (struct member_cursor cursor = type_members(type); member_next(&cursor, member);)
        if (type_size(member->type) == size)
            return true;
    return false;
}

bool type_is_musls(struct type type)
{
    return type_find_member(type, "__u", &(struct member){0});
}
