#include "profile/file/journal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum {
    MIN_PAGE_SIZE = 512,
    MAX_PAGE_SIZE = 65536,
    NUMBER_SIZE = 4
};

/* A journal has a header, and then records: a page's number, the page and a checksum. */
enum {
    JOURNAL_PAGE_COUNT_OFFSET = 16,
    JOURNAL_FIRST_RECORD_OFFSET = 20,
    JOURNAL_PAGE_SIZE_OFFSET = 24,
    JOURNAL_HEADER_SIZE = 28
};

/* A log has a header, and then frames: a header that starts with a page's number, and the page. */
enum {
    WAL_MAGIC = 0x377f0682, /* Plus one if its checksums are of big-endian words. */
    WAL_PAGE_SIZE_OFFSET = 8,
    WAL_SALT_OFFSET = 16,
    WAL_CHECKSUM_OFFSET = 24,
    WAL_HEADER_SIZE = 32,
    FRAME_PAGE_COUNT_OFFSET = 4, /* 0 unless it ends a transaction. */
    FRAME_SALT_OFFSET = 8,
    FRAME_CHECKSUM_OFFSET = 16,
    FRAME_HEADER_SIZE = 24,
    SALT_SIZE = 8
};

/* SQLite's mark, and the count of records that means "up to the end", which a writer that does not sync gives. */
static const unsigned char journal_start[] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7, 0xff, 0xff, 0xff, 0xff};

int journal_open(const char *path, const char *ending)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    int path_fd = real_path ? file_open(O_PATH | O_NOFOLLOW, "%s%s", real_path, ending) : -1;
    return path_fd < 0 ? -1 : file_reopen_regular(path_fd);
}

static bool read_exactly(int fd, void *bytes, size_t size, size_t offset)
{
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool is_page_size(size_t size)
{
    return size >= MIN_PAGE_SIZE && size <= MAX_PAGE_SIZE && !(size & (size - 1));
}

struct journal {
    int fd;
    size_t page_size, page_count, first_offset;
    unsigned char *record;
};

/* A page is changed only once its record is whole, so half a record at the end does not matter. */
static bool read_record(const struct journal *journal, size_t index)
{
    size_t size = NUMBER_SIZE + journal->page_size + NUMBER_SIZE;
    return index < journal->page_count &&
           read_exactly(journal->fd, journal->record, size, journal->first_offset + index * size);
}

/* Each recording has a schema cookie of its own, in page 1. A save that leaves that page alone cannot have grown the
 * file. */
static bool belongs_to(const struct journal *journal, const struct image *image)
{
    for (size_t i = 0; read_record(journal, i); i++)
        if (read_big_endian(journal->record) == 1)
            return memcmp(journal->record + NUMBER_SIZE + SCHEMA_COOKIE_OFFSET, image->bytes + SCHEMA_COOKIE_OFFSET,
                          NUMBER_SIZE) == 0;
    return journal->page_count * journal->page_size == image->size;
}

void journal_undo(int journal_fd, struct image *image)
{
    unsigned char header[JOURNAL_HEADER_SIZE];
    if (!read_exactly(journal_fd, header, sizeof header, 0) || memcmp(header, journal_start, sizeof journal_start) != 0)
        return;
    struct journal journal = {.fd = journal_fd,
                              .page_size = read_big_endian(header + JOURNAL_PAGE_SIZE_OFFSET),
                              .page_count = read_big_endian(header + JOURNAL_PAGE_COUNT_OFFSET),
                              .first_offset = read_big_endian(header + JOURNAL_FIRST_RECORD_OFFSET)};
    if (!is_page_size(journal.page_size) || journal.page_count * journal.page_size > image->size)
        return;
    AUTO_FREE unsigned char *record = journal.record = must_alloc(NUMBER_SIZE + journal.page_size + NUMBER_SIZE);
    if (!belongs_to(&journal, image))
        return;
    for (size_t i = 0; read_record(&journal, i); i++) {
        size_t number = read_big_endian(record);
        if (number >= 1 && number <= journal.page_count)
            memcpy(image->bytes + (number - 1) * journal.page_size, record + NUMBER_SIZE, journal.page_size);
    }
    image->size = journal.page_count * journal.page_size;
}

/* Of all of a log so far. */
struct checksum {
    uint32_t sums[2];
    bool is_big_endian;
};

static void checksum_add(struct checksum *checksum, const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size / NUMBER_SIZE; i++) {
        uint32_t word = read_big_endian(bytes + i * NUMBER_SIZE);
        checksum->sums[i % 2] += (checksum->is_big_endian ? word : __builtin_bswap32(word)) + checksum->sums[1 - i % 2];
    }
}

static bool checksum_is(const struct checksum *checksum, const unsigned char *stored)
{
    return checksum->sums[0] == read_big_endian(stored) && checksum->sums[1] == read_big_endian(stored + NUMBER_SIZE);
}

/* Where the last whole transaction ends. Frames of an earlier use of the file may follow it. */
static size_t find_committed_end(int fd, const unsigned char *header, unsigned char *frame, size_t frame_size)
{
    struct checksum checksum = {.is_big_endian = read_big_endian(header) & 1};
    checksum_add(&checksum, header, WAL_CHECKSUM_OFFSET);
    size_t end = 0;
    bool is_valid = checksum_is(&checksum, header + WAL_CHECKSUM_OFFSET);
    for (size_t offset = WAL_HEADER_SIZE; is_valid && read_exactly(fd, frame, frame_size, offset);
         offset += frame_size) {
        checksum_add(&checksum, frame, FRAME_SALT_OFFSET);
        checksum_add(&checksum, frame + FRAME_HEADER_SIZE, frame_size - FRAME_HEADER_SIZE);
        is_valid = memcmp(frame + FRAME_SALT_OFFSET, header + WAL_SALT_OFFSET, SALT_SIZE) == 0 &&
                   checksum_is(&checksum, frame + FRAME_CHECKSUM_OFFSET);
        if (is_valid && read_big_endian(frame + FRAME_PAGE_COUNT_OFFSET))
            end = offset + frame_size;
    }
    return end;
}

void journal_redo(int wal_fd, struct image *image)
{
    unsigned char header[WAL_HEADER_SIZE];
    if (!read_exactly(wal_fd, header, sizeof header, 0) || (read_big_endian(header) & ~1U) != WAL_MAGIC)
        return;
    size_t page_size = read_big_endian(header + WAL_PAGE_SIZE_OFFSET), frame_size = FRAME_HEADER_SIZE + page_size;
    if (!is_page_size(page_size))
        return;
    AUTO_FREE unsigned char *frame = must_alloc(frame_size);
    size_t end = find_committed_end(wal_fd, header, frame, frame_size), max_pages = image->capacity / page_size;
    for (size_t offset = WAL_HEADER_SIZE; offset < end && read_exactly(wal_fd, frame, frame_size, offset);
         offset += frame_size) {
        size_t number = read_big_endian(frame), page_count = read_big_endian(frame + FRAME_PAGE_COUNT_OFFSET);
        if (number >= 1 && number <= max_pages)
            memcpy(image->bytes + (number - 1) * page_size, frame + FRAME_HEADER_SIZE, page_size);
        if (page_count && page_count <= max_pages)
            image->size = page_count * page_size;
    }
}
