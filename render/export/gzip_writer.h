/* Writes gzip to any stream. zlib's own gzwrite() needs a descriptor, which a stream in memory does not have. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Takes at most 2 GiB. The same bytes always give the same file, with no name or date. Write errors are left in
 * `stream`. */
MUST_CHECK struct error *gzip_write(const void *bytes, size_t size, FILE *stream);
