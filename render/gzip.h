/* Compresses what a format has built in memory. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* The same bytes always give the same file, with no name or date. */
MUST_CHECK struct error *gzip_write(const void *bytes, size_t size, FILE *stream);
