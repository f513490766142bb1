/* perf leaves some Rust names half demangled, as in "Box$LT$T$GT$::new::h0123456789abcdef". */
#pragma once

#include "render/import/span.h"

/* "Box<T>::new", for the caller to free; or NULL if the name does not end in Rust's hash. */
char *rust_name_finish(struct span name);
