/* C, C++ and Rust types as DWARF describes them. It is untrusted, so each call does a bounded amount of work. */
#pragma once

#include <elfutils/libdw.h>

#include "base/interner.h"
#include "base/map.h"

/* The structs that a module defines, by name, for the units that only declare them. All zeros is an empty one. */
struct type_catalog {
    struct interner names;
    ARRAY(struct type_definition) definitions; /* In the order of `names`. */
    struct map has_locks;                      /* What searches have learnt, by the address of a type's entry. */
};

struct type {
    struct type_catalog *catalog; /* NULL if the type is unknown or void. */
    Dwarf_Die die;
    unsigned dimension; /* How many subscripts an array has had already. */
};

struct member {
    const char *name; /* NULL for a base class, and for an anonymous struct or union. */
    uint64_t offset;
    struct type type;
};

struct member_cursor {
    struct type parent;
    Dwarf_Die next;
    unsigned entries_left;
};

void type_catalog_add(struct type_catalog *catalog, Dwarf_Die *definition);
void type_catalog_deinit(struct type_catalog *catalog);

/* The type that a variable, member, typedef, pointer or array refers to. */
struct type type_of(struct type_catalog *catalog, Dwarf_Die *entry);

/* Without typedefs and qualifiers, and defined if any unit defines it. */
struct type type_resolve(struct type type);

/* Whether it, or any type that it is a typedef of, has that name. A name that ends in "<" stands for a template. */
bool type_is_named(struct type type, const char *name);

/* Whether it is the C library's typedef `name`. A template or gcc's DWARF 4 drops the typedef, so a type with a
 * `member` of the type `member_type` counts too. */
bool type_is_typedef(struct type type, const char *name, const char *member, const char *member_type);

/* Whether it is laid out as musl's locks are, which have the names of glibc's. */
bool type_is_musls(struct type type);

bool type_is_struct(struct type type);
bool type_is_pointer(struct type type);

/* 0 if it is not known. */
uint64_t type_size(struct type type);

/* False unless it is an array. `count` is 0 if the array has no stated length. */
bool type_element(struct type type, struct type *element, uint64_t *count);

/* As the source would spell it, for the caller to free. */
char *type_describe(struct type type);

/* The data members and base classes at fixed offsets. What is not a struct, class or union has none. */
struct member_cursor type_members(struct type type);
bool member_next(struct member_cursor *cursor, struct member *member);

/* Looks in base classes and in anonymous structs and unions too. */
bool type_find_member(struct type type, const char *name, struct member *member);

/* Looks in members of members, at any depth, for a pointer of that name. */
bool type_find_nested_pointer(struct type type, const char *name, struct member *member);

/* False unless one member or base class is all that the struct stores. */
bool type_sole_member(struct type type, struct member *member);
