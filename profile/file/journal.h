/* A database may not be whole without a file beside it. SQLite makes it whole only by writing to it, which a reader may
 * not be allowed to do, so these do the same to a private image. https://sqlite.org/fileformat2.html has the formats.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Of a database's header. */
enum {
    PAGE_SIZE_OFFSET = 16,
    JOURNAL_MODE_OFFSET = 18, /* Two bytes: 1 for a rollback journal, and 2 for a write-ahead log. */
    PAGE_COUNT_OFFSET = 28,
    SCHEMA_COOKIE_OFFSET = 40,
    VERSION_OFFSET = 60,
    APPLICATION_ID_OFFSET = 68,
    HEADER_SIZE = 100
};

struct image {
    unsigned char *bytes;
    size_t size, capacity;
};

/* Opens for reading the regular file whose name is that of the database at `path`, and `ending`; or returns -1. */
int journal_open(const char *path, const char *ending);

/* A writer that is killed in the middle of a save leaves half of it in the file, and the pages as they were before in
 * PATH-journal. This undoes that save. A journal of another file is ignored. */
void journal_undo(int journal_fd, struct image *image);

/* In WAL mode, the latest transactions may be only in PATH-wal. This adds them, within the image's capacity. */
void journal_redo(int wal_fd, struct image *image);

/* SQLite's files are big-endian. */
static inline uint32_t read_big_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}
