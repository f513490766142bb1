#include "cmd/hold_log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/files.h"
#include "base/memory.h"

#define APPEND_FLAGS (O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC)

enum {
    MAX_LINKS = 40
};

/* Someone else's link could aim our privileges at a file of their choice. Each link is read through the descriptor that
 * was checked, so that it cannot be swapped in between. */
static int open_through_roots_links(int base_fd, const char *path, int links_left)
{
    const char *name = path_basename(path);
    AUTO_FREE char *folder = must_format("%.*s.", (int)(name - path), path);
    AUTO_CLOSE int folder_fd = openat(base_fd, folder, O_PATH | O_CLOEXEC);
    if (folder_fd < 0)
        return -1;
    int fd = openat(folder_fd, *name ? name : ".", APPEND_FLAGS | O_NOFOLLOW);
    if (fd >= 0 || errno != ELOOP)
        return fd;

    AUTO_CLOSE int link_fd = openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat link;
    if (!links_left || fstat(link_fd, &link) != 0 || link.st_uid != 0) {
        errno = ELOOP;
        return -1;
    }
    /* /dev/stderr ends at a link in /proc, which only the kernel can follow. */
    struct statfs filesystem;
    if (fstatfs(folder_fd, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC)
        return openat(folder_fd, name, APPEND_FLAGS);
    char target[PATH_MAX] = {0};
    if (readlinkat(link_fd, "", target, sizeof target - 1) < 0)
        return -1;
    return open_through_roots_links(folder_fd, target, links_left - 1);
}

static int open_for_appending(struct hold_log *log)
{
    if (strcmp(log->path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    int fd = open(log->path, APPEND_FLAGS | O_CREAT | O_EXCL, DEFFILEMODE);
    log->is_new = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        return geteuid() == 0 ? open_through_roots_links(AT_FDCWD, log->path, MAX_LINKS)
                              : open(log->path, APPEND_FLAGS);
    struct caller caller;
    if (log->is_new && caller_find(&caller))
        (void)!fchown(fd, caller.uid, caller.gid); /* Some filesystems have no owners. */
    return fd;
}

static struct error *cannot_write(const struct hold_log *log, int code)
{
    if (code == ELOOP)
        return error_hint(error_new("cannot write %s: it is a symbolic link that another user made", log->path),
                          "Give the path that it points to, if that is what you mean.");
    return error_hint(error_from_errno(code, "cannot write %s", log->path), "%s another path with --log.",
                      code == ENOENT ? "Create its folder first, or choose" : "Choose");
}

struct error *hold_log_open(struct hold_log *log, const char *path)
{
    *log = (struct hold_log){.path = path};
    AUTO_CLOSE int fd = open_for_appending(log);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return cannot_write(log, errno);
    if (S_ISBLK(status.st_mode))
        return error_hint(error_new("cannot write %s: it is a block device", path), "Give --log the name of a file.");
    log->stream = fdopen(fd, "a");
    if (!log->stream)
        return cannot_write(log, errno);
    (void)TAKE_FD(fd);
    return NULL;
}

struct error *hold_log_flush(struct hold_log *log)
{
    errno = 0;
    return fflush(log->stream) != 0 || ferror(log->stream) ? cannot_write(log, errno ? errno : EIO) : NULL;
}

void hold_log_abandon(const struct hold_log *log)
{
    struct stat status;
    if (log->is_new && fstat(fileno(log->stream), &status) == 0 && status.st_size == 0)
        unlink(log->path);
}

void hold_log_deinit(struct hold_log *log)
{
    if (log->stream)
        fclose(log->stream);
}
