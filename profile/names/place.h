/* A function's place is its source file and its binary. These work on their paths as text, since the files themselves
 * may be on another machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Without repeated slashes, and without "." and ".." except at the start. The caller frees it. */
char *place_normalize(const char *path);

/* Whether it starts at "/", "./" or "../". Any other path may be only the ending of the real one. */
bool place_is_rooted(const char *path);

/* Orders paths by their last components first, so that those that end alike are neighbours. */
int place_compare(const char *a, const char *b);

/* The length of the whole components in which both end. */
size_t place_common_ending(const char *a, const char *b);

/* The length of the whole folders with which both start, with the last slash. */
size_t place_common_folder(const char *a, const char *b);

/* The ending of `path` that has one component more than its last `length` bytes, or else all of it. */
const char *place_longer_ending(const char *path, size_t length);

/* Where the ".so" of a shared library's name is, or NULL. */
const char *place_library_extension(const char *path);

/* A library in the system's folders is known by its name alone. Returns the part of `path` that counts. */
const char *place_of_library(const char *path);

/* Whether it is a source file that is compiled by itself, as opposed to a header or a script. */
bool place_is_compilation_unit(const char *path);

/* Whether it is a file that is included in a function's body, or that a source file was generated from. */
bool place_is_fragment(const char *path);
