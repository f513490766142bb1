/* Turns the name that a linker knows into the name that a programmer knows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether it starts as a C++ or Rust symbol does. */
bool symbol_is_mangled(const char *symbol);

/* The length of `symbol` without its version and the suffixes, such as ".isra.0", that compilers give to clones. */
size_t symbol_stem_length(const char *symbol);

/* The stem, demangled, with no parameters, return type or hash. A name that is malformed or too costly to demangle
 * stays mangled. The caller frees the result. */
char *symbol_demangle(const char *symbol);
