#include "profile/file/image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "profile/file/descriptor_vfs.h"
#include "profile/file/migrations.h"

enum {
    MIN_MIGRATION_ROOM = 1 << 20
};

/* Fills the image from `fd`, or with zeros if that is -1. The log may have pages that lie past the file's end. */
static bool map_image(struct image *image, const unsigned char *header, int fd, size_t size, size_t log_size)
{
    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_NORESERVE;
    size_t capacity = size + log_size;
    if (header_number(header, VERSION_OFFSET) < migrations_latest_version())
        capacity = 2 * capacity + MIN_MIGRATION_ROOM;
    image_deinit(image);
    void *bytes = mmap(NULL, capacity, access, flags | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    *image = (struct image){bytes, size, capacity};
    return fd < 0 || mmap(bytes, size, access, flags | MAP_FIXED, fd, 0) != MAP_FAILED;
}

/* SQLite cannot deserialize a database in WAL mode, although only its header differs. */
static void leave_wal_mode(struct image *image)
{
    if (image->size >= HEADER_SIZE && header_is_in_wal_mode(image->bytes))
        memset(image->bytes + JOURNAL_MODE_OFFSET, 1, 2);
}

/* Returns -1 unless it is a regular file. */
static int open_journal(const char *path, const char *ending)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    return real_path ? file_reopen_regular(file_open(O_PATH | O_NOFOLLOW, "%s%s", real_path, ending)) : -1;
}

/* SQLite recovers a database when it first reads its header, which runs nothing of the file's schema. An exclusive lock
 * lets it read a log without a -shm file. */
static int recover(struct image *image, int journal_fd, bool is_wal)
{
    CLEANUP(descriptor_vfs_deinit) struct descriptor_vfs vfs;
    descriptor_vfs_init(&vfs, -1, journal_fd);
    vfs.image = image;
    vfs.journal_ending = is_wal ? "-wal" : "-journal";
    const char *sql = is_wal ? "PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version" : "PRAGMA schema_version";
    sqlite3 *db;
    int result = sqlite3_open_v2("profile", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs.name)
                     ?: sqlite3_exec(db, sql, NULL, NULL, NULL) ?: sqlite3_wal_checkpoint(db, NULL);
    sqlite3_close(db);
    return result;
}

/* SQLite applies any journal that has the right name. Each recording has a random schema cookie in its header, so a
 * journal of another file changes the cookie; or, if it has no copy of the header, the size. */
static bool is_same_recording(const struct image *image, const unsigned char *header)
{
    return image->size >= HEADER_SIZE && image->size == header_file_size(image->bytes) &&
           header_number(image->bytes, SCHEMA_COOKIE_OFFSET) == header_number(header, SCHEMA_COOKIE_OFFSET);
}

bool image_load(struct image *image, int fd, size_t size, const char *path)
{
    unsigned char header[HEADER_SIZE] = {0};
    if (pread(fd, header, sizeof header, 0) < 0)
        return false;
    bool is_wal = header_is_in_wal_mode(header);
    AUTO_CLOSE int journal_fd = open_journal(path, is_wal ? "-wal" : "-journal");
    off_t journal_size = lseek(journal_fd, 0, SEEK_END);
    if (!map_image(image, header, fd, size, is_wal ? (size_t)MAX(journal_size, 0) : 0))
        return false;
    if (journal_size > 0) {
        int result = recover(image, journal_fd, is_wal);
        bool is_recovered = result == SQLITE_OK && (is_wal || is_same_recording(image, header));
        errno = ENOMEM;
        if (result == SQLITE_NOMEM || (!is_recovered && !map_image(image, header, fd, size, 0)))
            return false;
    }
    leave_wal_mode(image);
    return true;
}

bool image_copy(struct image *image, const void *bytes, size_t size)
{
    if (!map_image(image, bytes, -1, size, 0))
        return false;
    memcpy(image->bytes, bytes, size);
    leave_wal_mode(image);
    return true;
}

void image_deinit(struct image *image)
{
    if (image->bytes)
        munmap(image->bytes, image->capacity);
    *image = (struct image){0};
}
