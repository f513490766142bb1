/* Namesakes are functions with one name. Given the places (file, binary and line) where a name was seen, this finds
 * which are the same function, and the least that tells the others apart. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Paths are normalized, and empty where they are not known. They stay the caller's. */
struct namesake {
    const char *file, *module;
    uint32_t line; /* Where the function starts, if that is to tell it from others in its file; or 0. */
    uint32_t id;   /* For the caller. */
    bool is_in_library;
    bool is_file_unsure; /* The file is that of a line, and the function may be in another. */
    bool is_file_bare;   /* A symbol table gave it, without its folders. */

    /* What its label needs: endings of the paths, or NULL. */
    const char *shown_file, *shown_module;
    bool shows_line;
};

/* Gives the items that are one function the same place, and sorts them so that they are neighbours. A place that is
 * known in part becomes the whole one, if only one fits. A header's function is the same in every binary. */
void namesakes_join(struct namesake *items, size_t count);

bool namesakes_have_one_place(const struct namesake *a, const struct namesake *b);

/* Sorts the items, and sets what each label needs. Items with one place get one label. The program's only function of a
 * name needs nothing beside those of libraries, nor a library's beside the system's. No label has a folder that all the
 * rooted paths share, so it stays the same when a checkout moves. */
void namesakes_tell_apart(struct namesake *items, size_t count);

/* Such as "init (a.c:12, liba.so)". A part that is NULL or 0 is left out. The caller frees it. */
char *namesake_label(const char *name, const char *file, uint32_t line, const char *module);
