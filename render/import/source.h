/* The bytes of a file or of stdin, unzipped if they are gzipped. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct source;

/* "-" is stdin. The caller closes it even if this fails. */
MUST_CHECK struct error *source_open(const char *path, struct source **source);
void source_close(struct source *source);

/* Gives fewer than `wanted` bytes only at the end. */
MUST_CHECK struct error *source_read(struct source *source, void *bytes, size_t wanted, size_t *size);

/* Whether opening the path again would give the same bytes. */
bool source_is_plain_file(const struct source *source);
