/* Compresses bytes on their way to a stream. The same bytes always give the same file: it has no name and no date. */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "base/error.h"

struct gzip_writer {
    FILE *stream; /* Write errors are left in it. */
    z_stream deflater;
};

MUST_CHECK struct error *gzip_writer_init(struct gzip_writer *writer, FILE *stream);

/* Takes less than 4 GiB at a time. */
void gzip_writer_add(struct gzip_writer *writer, const void *bytes, size_t size);

/* Writes what is left, and releases the writer. */
void gzip_writer_finish(struct gzip_writer *writer);
