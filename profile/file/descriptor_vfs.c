#include "profile/file/descriptor_vfs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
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
};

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
    ssize_t count = pread(fd_of(file), bytes, (size_t)size, offset);
    if (count < 0)
        return fail(file, SQLITE_IOERR_READ);
    memset((char *)bytes + count, 0, (size_t)(size - count));
    return count < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_at(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0, count; done < size; done += count) {
        count = pwrite(fd_of(file), (const char *)bytes + done, (size_t)(size - done), offset + done);
        if (count <= 0)
            return fail(file, SQLITE_IOERR_WRITE);
    }
    return SQLITE_OK;
}

static int truncate_to(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(fd_of(file), size) == 0 ? SQLITE_OK : fail(file, SQLITE_IOERR_TRUNCATE);
}

static int get_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = lseek(fd_of(file), 0, SEEK_END);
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
    if (!(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_MAIN_JOURNAL)))
        return SQLITE_CANTOPEN;
    int fd = flags & SQLITE_OPEN_MAIN_DB ? vfs->database_fd : vfs->journal_fd;
    *(struct descriptor_file *)file = (struct descriptor_file){{&methods}, vfs, fd};
    if (granted_flags)
        *granted_flags = flags;
    return SQLITE_OK;
}

/* An empty journal stands for none. */
static int delete_file(sqlite3_vfs *base, const char *name, int syncs_folder)
{
    int journal_fd = ((struct descriptor_vfs *)base)->journal_fd;
    return !strstr(name, "-journal") || ftruncate(journal_fd, 0) == 0 ? SQLITE_OK : SQLITE_IOERR_DELETE;
}

static int find_file(sqlite3_vfs *base, const char *name, int flags, int *exists)
{
    *exists = strstr(name, "-journal") && lseek(((struct descriptor_vfs *)base)->journal_fd, 0, SEEK_END) > 0;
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
    /* Clocks and random numbers are the default's. */
    *vfs =
        (struct descriptor_vfs){.base = *sqlite3_vfs_find(NULL), .database_fd = database_fd, .journal_fd = journal_fd};
    snprintf(vfs->name, sizeof vfs->name, "descriptor-%d", database_fd);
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
