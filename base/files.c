#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"

char *file_read_fd(int fd, size_t *size)
{
    size_t used = 0, capacity = 8192;
    AUTO_FREE char *text = must_alloc(capacity);
    for (ssize_t count; (count = pread(fd, text + used, capacity - used - 1, (off_t)used)) != 0;) {
        if (count < 0 && errno != EINTR)
            return NULL;
        used += count > 0 ? (size_t)count : 0;
        if (capacity - used < 4096)
            text = must_realloc(text, capacity *= 2, 1);
    }
    text[used] = '\0';
    if (size)
        *size = used;
    return TAKE_POINTER(text);
}

char *file_read(size_t *size, const char *path_format, ...)
{
    AUTO_FREE char *path = FORMAT_ARGUMENTS(path_format);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : file_read_fd(fd, size);
}

int file_open(int flags, const char *path_format, ...)
{
    AUTO_FREE char *path = FORMAT_ARGUMENTS(path_format);
    return open(path, flags | O_CLOEXEC);
}

int file_reopen_regular(int path_fd)
{
    AUTO_CLOSE int owned_fd = path_fd;
    struct stat status;
    if (path_fd < 0 || fstat(path_fd, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    /* Without O_NONBLOCK, a lease on the file would hold us up. */
    return file_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", path_fd);
}

/* For kernels and sandboxes without openat2: a path that has no ".." and no symbolic link cannot leave the root. */
static int walk_without_links(int root_fd, const char *path)
{
    AUTO_FREE char *copy = must_strdup(path);
    AUTO_CLOSE int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    char *rest = NULL;
    for (char *part = strtok_r(copy, "/", &rest); part && fd >= 0; part = strtok_r(NULL, "/", &rest)) {
        if (strcmp(part, "..") == 0) {
            errno = EXDEV;
            return -1;
        }
        AUTO_CLOSE int parent_fd = fd;
        fd = openat(parent_fd, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return TAKE_FD(fd);
}

int file_open_in_root(int root_fd, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int path_fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    if (path_fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        path_fd = walk_without_links(root_fd, path);
    return file_reopen_regular(path_fd);
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

uint64_t file_identity(const struct stat *status)
{
    /* A file's owner can set its time of modification, but not its time of change. */
    const uint64_t facts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    return hash_bytes(facts, sizeof facts);
}
