#include "profile/file/journal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum {
    OLD_PAGE_COUNT_OFFSET = 16,
    FIRST_RECORD_OFFSET = 20,
    PAGE_SIZE_OFFSET = 24,
    HEADER_SIZE = 28,
    MIN_PAGE_SIZE = 512,
    MAX_PAGE_SIZE = 65536,
    NUMBER_SIZE = 4 /* A record is a page's number, the page and a checksum. */
};

/* SQLite's mark, and the count of records that means "up to the end", which a writer that does not sync gives. */
static const unsigned char header_start[] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7, 0xff, 0xff, 0xff, 0xff};

size_t journal_undo(const char *path, unsigned char *image, size_t size)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    int path_fd = real_path ? file_open(O_PATH | O_NOFOLLOW, "%s-journal", real_path) : -1;
    AUTO_CLOSE int fd = path_fd < 0 ? -1 : file_reopen_regular(path_fd);
    unsigned char header[HEADER_SIZE];
    if (fd < 0 || read(fd, header, sizeof header) != sizeof header ||
        memcmp(header, header_start, sizeof header_start) != 0)
        return size;
    size_t page_count = read_big_endian(header + OLD_PAGE_COUNT_OFFSET);
    size_t page_size = read_big_endian(header + PAGE_SIZE_OFFSET);
    if (page_size < MIN_PAGE_SIZE || page_size > MAX_PAGE_SIZE || page_count * page_size > size)
        return size;

    size_t record_size = NUMBER_SIZE + page_size + NUMBER_SIZE;
    AUTO_FREE unsigned char *record = must_alloc(record_size);
    off_t offset = read_big_endian(header + FIRST_RECORD_OFFSET);
    /* A page is changed only once its record is whole, so half a record at the end does not matter. */
    for (size_t i = 0; i < page_count && pread(fd, record, record_size, offset) == (ssize_t)record_size; i++) {
        size_t number = read_big_endian(record);
        if (number >= 1 && number <= page_count)
            memcpy(image + (number - 1) * page_size, record + NUMBER_SIZE, page_size);
        offset += (off_t)record_size;
    }
    return page_count * page_size;
}
