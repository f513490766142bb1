/* A private copy of a database file, in memory. Its pages are the file's until they are changed, so it costs little.
 * No change reaches the file, no other process can read the copy, and it is gone when perfspy ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a database's header has its fields. See https://sqlite.org/fileformat2.html */
enum {
    PAGE_SIZE_OFFSET = 16,
    JOURNAL_MODE_OFFSET = 18, /* Two bytes, each 1 for a rollback journal, or 2 for a write-ahead log (WAL). */
    PAGE_COUNT_OFFSET = 28,
    SCHEMA_COOKIE_OFFSET = 40,
    VERSION_OFFSET = 60,
    APPLICATION_ID_OFFSET = 68,
    HEADER_SIZE = 100
};

/* All zeros is none. */
struct image {
    unsigned char *bytes;
    size_t size, capacity; /* The capacity leaves room for what migrations add. */
};

/* Copies the `size` bytes of the file `fd`, which is at `path`. Then SQLite recovers the copy: it undoes the half of a
 * save that a killed writer left, from PATH-journal, or adds the transactions that are committed in PATH-wal. A journal
 * that is damaged, or belongs to another file, is ignored. False, with errno set, on failure. */
bool image_load(struct image *image, int fd, size_t size, const char *path);

/* Copies bytes that came with no journal, and have a whole header. False, with errno set, on failure. */
bool image_copy(struct image *image, const void *bytes, size_t size);

void image_deinit(struct image *image);

static inline uint32_t header_number(const unsigned char *header, size_t offset)
{
    const unsigned char *bytes = header + offset;
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* The size of the whole database, as its header gives it. The largest page size is stored as 1. */
static inline size_t header_file_size(const unsigned char *header)
{
    size_t page_size = header_number(header, PAGE_SIZE_OFFSET) >> 16;
    return (page_size == 1 ? 65536 : page_size) * header_number(header, PAGE_COUNT_OFFSET);
}

static inline bool header_is_in_wal_mode(const unsigned char *header)
{
    return header[JOURNAL_MODE_OFFSET + 1] == 2;
}
