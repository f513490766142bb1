/* A lock on a file, taken with flock() or fcntl(). It lives in the kernel, and is known by its waiter's system call. */
#include <limits.h>
#include <unistd.h>

#include "base/memory.h"
#include "symbolize/locks/protocol.h"

const struct lock_protocol file_protocol = {0};

char *file_lock_name(pid_t tid, const char *call, int fd)
{
    AUTO_FREE char *link = must_format("/proc/%d/fd/%d", tid, fd);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path);
    /* By its path alone: stat() of a file on a hung network mount, as a locked one may be, would hang us too. */
    return length > 0 ? must_format("%s %.*s", call, (int)length, path) : must_format("%s of fd %d", call, fd);
}
