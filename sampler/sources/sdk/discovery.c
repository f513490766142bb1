#include "sampler/sources/sdk/discovery.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/sources/sdk/wire_buffer.h"
#include "sampler/target/proc.h"

struct error *announcements_open(const char *address, int *socket_fd)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strnlen(address, sizeof name.sun_path - 1);
    memcpy(name.sun_path + 1, address, length);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&name, offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0)
        return error_from_errno(errno, "cannot make the socket on which programs announce their spans");
    *socket_fd = TAKE_FD(fd);
    return NULL;
}

bool announcements_next(int socket_fd, struct ucred *sender, int *fd)
{
    /* With room for one descriptor and no padding, the kernel closes any others. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *sender) + CMSG_LEN(sizeof *fd)];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    if (recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC) < 0)
        return false;
    *sender = (struct ucred){.uid = (uid_t)-1};
    *fd = -1;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_type == SCM_CREDENTIALS)
            memcpy(sender, CMSG_DATA(part), sizeof *sender);
        else if (part->cmsg_type == SCM_RIGHTS && part->cmsg_len == CMSG_LEN(sizeof *fd))
            memcpy(fd, CMSG_DATA(part), sizeof *fd);
    }
    return true;
}

uint64_t discovery_mapped_pages(pid_t pid)
{
    AUTO_FREE char *text = file_read(NULL, "/proc/%d/statm", pid);
    return text ? strtoull(text, NULL, 10) : 0;
}

bool discovery_is_buffer(const struct maps_entry *entry)
{
    return entry->file_offset == 0 && strcmp(entry->path, WIRE_BUFFER_PATH) == 0;
}

static bool has_inode(int fd, uint64_t inode)
{
    struct stat file;
    return fd >= 0 && fstat(fd, &file) == 0 && file.st_ino == inode;
}

int discovery_open(pid_t tid, const struct maps_entry *entry)
{
    AUTO_CLOSE int mapped_fd =
        file_open(O_PATH, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, entry->start, entry->end);
    if (has_inode(mapped_fd, entry->inode))
        return TAKE_FD(mapped_fd);
    AUTO_FREE char *path = must_format("/proc/%d/fd", tid);
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    int found = -1;
    for (struct dirent *link; found < 0 && (link = readdir(folder));) {
        AUTO_CLOSE int fd = wire_buffer_is_named(dirfd(folder), link->d_name)
                                ? openat(dirfd(folder), link->d_name, O_PATH | O_CLOEXEC)
                                : -1;
        if (has_inode(fd, entry->inode))
            found = TAKE_FD(fd);
    }
    closedir(folder);
    return found;
}

void liveness_init(struct liveness *liveness, pid_t pid, uint64_t inode)
{
    pid_t tid = proc_live_thread(pid);
    *liveness = (struct liveness){.pid = pid, .pagemap_fd = file_open(O_RDONLY, "/proc/%d/pagemap", tid)};
    /* The process may have run another program since it announced the buffer. */
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(tid, &maps))
        return;
    liveness->has_ended = !ARRAY_ANY(entry, &maps.entries, discovery_is_buffer(entry) && entry->inode == inode);
}

bool liveness_check(struct liveness *liveness)
{
    uint64_t page;
    struct proc_stat stat;
    if (liveness->pagemap_fd >= 0)
        liveness->has_ended |= pread(liveness->pagemap_fd, &page, sizeof page, 0) == 0;
    else
        liveness->has_ended |= !proc_read_stat(liveness->pid, &stat) || proc_has_exited(&stat);
    return !liveness->has_ended;
}

void liveness_deinit(struct liveness *liveness)
{
    close_pointee(&liveness->pagemap_fd);
}
