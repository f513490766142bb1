#include "profile/file/descriptor_vfs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* SQLite fixes these signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum {
    SECTOR_SIZE = 512
};

struct descriptor_file {
    sqlite3_file base;
    struct descriptor_vfs *vfs;
    int fd;
    struct image *image; /* Or NULL, to use `fd`. */
};

static struct image *image_of(const sqlite3_file *file)
{
    return ((const struct descriptor_file *)file)->image;
}

static int fd_of(const sqlite3_file *file)
{
    return ((const struct descriptor_file *)file)->fd;
}

static int fail(sqlite3_file *file, int result)
{
    struct descriptor_vfs *vfs = ((struct descriptor_file *)file)->vfs;
    vfs->failure = vfs->failure ?: errno;
    return result;
}

static int read_at(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    const struct image *image = image_of(file);
    ssize_t count = image ? MAX(MIN((sqlite3_int64)image->size - offset, size), 0)
                          : pread(fd_of(file), bytes, (size_t)size, offset);
    if (count < 0)
        return fail(file, SQLITE_IOERR_READ);
    if (image && count)
        memcpy(bytes, image->bytes + offset, (size_t)count);
    memset((char *)bytes + count, 0, (size_t)(size - count));
    return count < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int resize_image(struct image *image, sqlite3_int64 size)
{
    if ((size_t)size > image->capacity)
        return SQLITE_FULL;
    image->size = (size_t)size;
    return SQLITE_OK;
}

static int write_at(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct image *image = image_of(file);
    if (image) {
        int result = resize_image(image, MAX(offset + size, (sqlite3_int64)image->size));
        if (result == SQLITE_OK)
            memcpy(image->bytes + offset, bytes, (size_t)size);
        return result;
    }
    for (ssize_t done = 0, count; done < size; done += count) {
        count = pwrite(fd_of(file), (const char *)bytes + done, (size_t)(size - done), offset + done);
        if (count <= 0)
            return fail(file, SQLITE_IOERR_WRITE);
    }
    return SQLITE_OK;
}

static int truncate_to(sqlite3_file *file, sqlite3_int64 size)
{
    if (image_of(file))
        return resize_image(image_of(file), size);
    return ftruncate(fd_of(file), size) == 0 ? SQLITE_OK : fail(file, SQLITE_IOERR_TRUNCATE);
}

static int get_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = image_of(file) ? (sqlite3_int64)image_of(file)->size : lseek(fd_of(file), 0, SEEK_END);
    return *size >= 0 ? SQLITE_OK : fail(file, SQLITE_IOERR_FSTAT);
}

static int leave_open(sqlite3_file *file)
{
    return SQLITE_OK;
}

static int do_nothing(sqlite3_file *file, int level)
{
    return SQLITE_OK;
}

static int find_no_lock(sqlite3_file *file, int *is_locked)
{
    *is_locked = 0;
    return SQLITE_OK;
}

static int refuse_control(sqlite3_file *file, int operation, void *argument)
{
    return SQLITE_NOTFOUND;
}

static int get_sector_size(sqlite3_file *file)
{
    return SECTOR_SIZE;
}

static int get_characteristics(sqlite3_file *file)
{
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static const sqlite3_io_methods methods = {
    .iVersion = 1,
    .xClose = leave_open,
    .xRead = read_at,
    .xWrite = write_at,
    .xTruncate = truncate_to,
    .xSync = do_nothing,
    .xFileSize = get_size,
    .xLock = do_nothing,
    .xUnlock = do_nothing,
    .xCheckReservedLock = find_no_lock,
    .xFileControl = refuse_control,
    .xSectorSize = get_sector_size,
    .xDeviceCharacteristics = get_characteristics,
};

static int open_file(sqlite3_vfs *base, const char *name, sqlite3_file *file, int flags, int *granted_flags)
{
    struct descriptor_vfs *vfs = (struct descriptor_vfs *)base;
    file->pMethods = NULL;
    if (!(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_WAL)))
        return SQLITE_CANTOPEN;
    *(struct descriptor_file *)file = flags & SQLITE_OPEN_MAIN_DB
                                          ? (struct descriptor_file){{&methods}, vfs, vfs->database_fd, vfs->image}
                                          : (struct descriptor_file){{&methods}, vfs, vfs->journal_fd, NULL};
    if (granted_flags)
        *granted_flags = flags;
    return SQLITE_OK;
}

/* A writer's journal is emptied, which stands for deleting it. An image's journal is only forgotten. */
static int delete_file(sqlite3_vfs *base, const char *name, int syncs_folder)
{
    struct descriptor_vfs *vfs = (struct descriptor_vfs *)base;
    if (!strstr(name, vfs->journal_ending))
        return SQLITE_OK;
    if (vfs->image)
        vfs->journal_fd = -1;
    return vfs->image || ftruncate(vfs->journal_fd, 0) == 0 ? SQLITE_OK : SQLITE_IOERR_DELETE;
}

static int find_file(sqlite3_vfs *base, const char *name, int flags, int *exists)
{
    const struct descriptor_vfs *vfs = (struct descriptor_vfs *)base;
    *exists = strstr(name, vfs->journal_ending) && lseek(vfs->journal_fd, 0, SEEK_END) > 0;
    return SQLITE_OK;
}

static int copy_name(sqlite3_vfs *base, const char *name, int size, char *full_name)
{
    snprintf(full_name, (size_t)size, "%s", name);
    return SQLITE_OK;
}

/* NOLINTEND(misc-unused-parameters) */

void descriptor_vfs_init(struct descriptor_vfs *vfs, int database_fd, int journal_fd)
{
    /* The default file system still supplies clocks and random numbers. */
    *vfs = (struct descriptor_vfs){.base = *sqlite3_vfs_find(NULL),
                                   .database_fd = database_fd,
                                   .journal_fd = journal_fd,
                                   .journal_ending = "-journal"};
    snprintf(vfs->name, sizeof vfs->name, "descriptor-%d", journal_fd);
    vfs->base.zName = vfs->name;
    vfs->base.szOsFile = sizeof(struct descriptor_file);
    vfs->base.xOpen = open_file;
    vfs->base.xDelete = delete_file;
    vfs->base.xAccess = find_file;
    vfs->base.xFullPathname = copy_name;
    sqlite3_vfs_register(&vfs->base, 0);
}

void descriptor_vfs_deinit(struct descriptor_vfs *vfs)
{
    if (vfs->base.zName)
        sqlite3_vfs_unregister(&vfs->base);
}
