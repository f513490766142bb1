/* Rust's legacy mangling keeps to the characters of a C++ name, and spells the others as in "Box$LT$T$GT$". */
#pragma once

#include <stddef.h>

/* For "Box$LT$T$GT$::new::h0123456789abcdef", gives "Box<T>::new", for the caller to free.
 * NULL if the path does not end in Rust's hash. It need not end in a NUL. */
char *rust_name_unescape(const char *path, size_t length);
