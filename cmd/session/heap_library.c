#include "cmd/session/heap_library.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "preload/wire.h"

enum {
    FOLDER_MODE = 0755, /* The target may run as another user. */
    FILE_MODE = 0644
};

extern const char heap_library[], heap_library_end[], narrow_heap_library[], narrow_heap_library_end[];

#define FOLDER_VARIABLE "PERFSPY_LIBRARY_DIR"

static char *choose_parent(void)
{
    const char *chosen = secure_getenv(FOLDER_VARIABLE), *cache = secure_getenv("XDG_CACHE_HOME");
    if (chosen && *chosen)
        return must_strdup(chosen);
    if (geteuid() == 0)
        return must_strdup("/var/lib/perfspy-heap");
    return cache && *cache == '/' ? must_format("%s/perfspy", cache)
                                  : must_format("%s/.cache/perfspy", getenv("HOME") ?: "");
}

/* In a sticky folder, others can add names but cannot move ours. The last folders must be closed to them altogether. */
static struct error *check_folder(int fd, const char *name, bool may_be_sticky)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_from_errno(errno, "%s", name);
    /* Most systems give each user a group of their own, and a umask that lets it write. */
    mode_t others = status.st_gid == getegid() && getegid() == geteuid() ? S_IWOTH : S_IWOTH | S_IWGRP;
    if ((status.st_uid != 0 && status.st_uid != geteuid()) ||
        (status.st_mode & others && !(may_be_sticky && status.st_mode & S_ISVTX)))
        return error_new("another user could change %s", name);
    return NULL;
}

/* Replaces `*fd` with its subfolder, which is made if it is missing. */
static struct error *enter(int *fd, const char *name, bool may_be_sticky)
{
    AUTO_CLOSE int parent_fd = TAKE_FD(*fd);
    int code = mkdirat(parent_fd, name, FOLDER_MODE) == 0 ? 0 : errno;
    if (!code)
        fchmodat(parent_fd, name, FOLDER_MODE, 0);
    *fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (*fd < 0 && code && code != EEXIST)
        errno = code;
    return check_folder(*fd, name, may_be_sticky);
}

/* Resolves the links in the part of the path that exists, so that the loader follows only folders that we checked. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    const char *slash = strrchr(path, '/');
    if (real || !slash)
        return real ?: must_strdup(path);
    AUTO_FREE char *parent = must_strndup(path, (size_t)(slash - path));
    AUTO_FREE char *start = resolve(parent);
    return must_format("%s%s", start, slash);
}

static struct error *open_folder(const char *path, int *fd)
{
    if (*path != '/' || strpbrk(path, ": $"))
        return error_new("the loader needs an absolute path with no space, colon or dollar sign");
    *fd = file_open(O_PATH | O_DIRECTORY, "/");
    AUTO_FREE char *names = must_strdup(path);
    for (char *rest, *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
        TRY(enter(fd, name, *rest != '\0'));
    struct statvfs system;
    return fstatvfs(*fd, &system) == 0 && system.f_flag & ST_NOEXEC ? error_new("it is mounted noexec") : NULL;
}

/* A file that is right is left alone, as running processes have it mapped. */
static struct error *put_file(int folder_fd, const char *bytes, size_t size)
{
    size_t old_size = 0;
    AUTO_CLOSE int old_fd = openat(folder_fd, HEAP_LIBRARY_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_FREE char *old = old_fd < 0 ? NULL : file_read_fd(old_fd, &old_size);
    if (old && old_size == size && memcmp(old, bytes, size) == 0)
        return NULL;
    AUTO_FREE char *name = must_format(".new-%d", getpid());
    AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return error_of_errno(errno);
    errno = ENOSPC; /* A short write sets none. */
    if (fchmod(fd, FILE_MODE) == 0 && write(fd, bytes, size) == (ssize_t)size &&
        renameat(folder_fd, name, folder_fd, HEAP_LIBRARY_NAME) == 0)
        return NULL;
    struct error *error = error_of_errno(errno);
    unlinkat(folder_fd, name, 0);
    return error;
}

static struct error *put_for_platforms(int folder_fd, const char *platforms, const char *bytes, const char *end)
{
    AUTO_FREE char *names = must_strdup(platforms);
    for (char *rest, *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        AUTO_CLOSE int fd = fcntl(folder_fd, F_DUPFD_CLOEXEC, 0);
        TRY(enter(&fd, name, false));
        TRY(put_file(fd, bytes, (size_t)(end - bytes)));
    }
    return NULL;
}

struct error *heap_library_unpack(char **preload)
{
    AUTO_FREE char *chosen = choose_parent();
    AUTO_FREE char *parent = resolve(chosen);
    AUTO_FREE char *folder =
        must_format("%s/heap-%016" PRIx64, parent, hash_bytes(heap_library, (size_t)(heap_library_end - heap_library)));
    AUTO_CLOSE int fd = -1;
    struct error *error = open_folder(folder, &fd);
    error = error ?: put_for_platforms(fd, PERFSPY_PLATFORMS, heap_library, heap_library_end);
    error = error ?: put_for_platforms(fd, PERFSPY_NARROW_PLATFORMS, narrow_heap_library, narrow_heap_library_end);
    if (error)
        return error_hint(error_context(error, "cannot unpack the heap library into %s", chosen),
                          "Set " FOLDER_VARIABLE " to a folder that only you can write, and that stays.");
    /* glibc's loader fills the platform in, so a 32-bit child gets a library that it can load. musl's finds no such
     * file, and says nothing. */
    *preload = must_format("%s/$PLATFORM/" HEAP_LIBRARY_NAME, folder);
    return NULL;
}
