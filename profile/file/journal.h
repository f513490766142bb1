/* A writer that is killed in the middle of a save leaves half of it in the file, and the pages as they were before in
 * PATH-journal. SQLite undoes that only by writing to the file, which a reader may not be allowed to do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Undoes such a save in `image`, a private copy of the file at `path`, and returns its size then. Without a journal
 * that fits it, the image stays as it is. */
size_t journal_undo(const char *path, unsigned char *image, size_t size);

/* SQLite's files are big-endian. */
static inline uint32_t read_big_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}
