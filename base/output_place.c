#include "base/output_place.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"

enum {
    MAX_LINKS = 40
};

struct error *output_file_explain(struct error *error, const struct output_file *file)
{
    if (error->code == ENOENT && !error->hint)
        error = error_hint(error, "Create its folder first, or choose another path with -o.");
    else if ((error->code == EACCES || error->code == EROFS) && !error->hint)
        error = error_hint(error, "Choose another path with -o. Both the file and its folder must be writable.");
    else if (error->code == ENOSPC || error->code == EDQUOT)
        error = error_hint(error, "Free some space, or choose another disk with -o.");
    else if (error->code == EFBIG)
        error = error_hint(error, "Raise the limit on file sizes (ulimit -f).");
    return error_context(error, "cannot write %s", strcmp(file->path, "-") == 0 ? "to stdout" : file->path);
}

struct error *output_error_of(int code)
{
    struct error *error = error_new("%s", strerror(code));
    error->code = code;
    return error;
}

/* Points the file at `path`, which is relative to its present folder. */
static struct error *move_to(struct output_file *file, const char *path)
{
    const char *name = path_basename(path);
    AUTO_FREE char *folder = name == path ? must_strdup(".") : must_strndup(path, (size_t)(name - path));
    AUTO_CLOSE int previous_fd = file->folder_fd;
    file->folder_fd = openat(previous_fd < 0 ? AT_FDCWD : previous_fd, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file->folder_fd < 0)
        return error_from_errno(errno, "folder %s", folder);
    free(file->name);
    file->name = must_strdup(*name ? name : ".");
    return NULL;
}

static struct error *open_inherited(struct output_file *file, int fd)
{
    file->inherited_fd = fd;
    file->direct_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (file->direct_fd < 0)
        return output_error_of(errno);
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? error_new("it is not open for writing") : NULL;
}

static struct error *open_direct(struct output_file *file, int flags)
{
    file->direct_fd = openat(file->folder_fd, file->name, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags);
    return file->direct_fd < 0 ? output_error_of(errno) : NULL;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* /dev/stdout and /dev/fd/N end at such a link. Sharing the descriptor keeps its offset, and works for a socket. */
static struct error *open_proc_link(struct output_file *file)
{
    int fd = (int)strtol(file->name, NULL, 10);
    struct stat ours, named;
    if (fstat(fd, &ours) == 0 && fstatat(file->folder_fd, file->name, &named, 0) == 0 && is_same_inode(&ours, &named))
        return open_inherited(file, fd);
    return open_direct(file, O_APPEND);
}

static bool is_in_proc(const struct output_file *file)
{
    struct statfs filesystem;
    return fstatfs(file->folder_fd, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

static bool is_in_shared_folder(const struct output_file *file)
{
    struct stat folder;
    return fstat(file->folder_fd, &folder) == 0 && (folder.st_mode & S_ISVTX) && folder.st_uid != geteuid();
}

/* Someone else's link could aim our privileges at a file of their choice. */
static struct error *follow_link(struct output_file *file, int link_fd, uid_t owner)
{
    struct caller caller;
    bool is_trusted = owner == 0 || owner == geteuid() || (caller_find(&caller) && owner == caller.uid);
    if (!is_trusted && (geteuid() == 0 || is_in_shared_folder(file)))
        return error_hint(error_new("it is a symbolic link that another user (uid %u) made", owner),
                          "Give the path that it points to, if that is what you mean.");
    char target[PATH_MAX] = {0};
    if (readlinkat(link_fd, "", target, sizeof target - 1) < 0)
        return output_error_of(errno);
    return move_to(file, target);
}

static struct error *check_replaceable(const struct output_file *file, const struct stat *older)
{
    if (faccessat(file->folder_fd, file->name, W_OK, AT_EACCESS) != 0)
        return output_error_of(errno);
    if (geteuid() != 0 && older->st_uid != geteuid() && is_in_shared_folder(file))
        return error_hint(error_new("it belongs to another user"), "Choose another path with -o.");
    return NULL;
}

static struct error *locate(struct output_file *file)
{
    if (strcmp(file->path, "-") == 0)
        return open_inherited(file, STDOUT_FILENO);
    TRY(move_to(file, file->path));
    for (int links = 0; links < MAX_LINKS; links++) {
        AUTO_CLOSE int fd = openat(file->folder_fd, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) != 0)
            return errno == ENOENT ? NULL : output_error_of(errno);
        if (S_ISDIR(status.st_mode))
            return error_hint(output_error_of(EISDIR), "Give -o the name of a file.");
        if (S_ISBLK(status.st_mode))
            return error_hint(error_new("it is a block device"), "Give -o the name of a file.");
        if (S_ISREG(status.st_mode))
            return check_replaceable(file, &status);
        if (!S_ISLNK(status.st_mode))
            return open_direct(file, O_NOFOLLOW);
        if (is_in_proc(file))
            return open_proc_link(file);
        TRY(follow_link(file, fd, status.st_uid));
    }
    return output_error_of(ELOOP);
}

char *output_temporary_name(void)
{
    return must_format(".perfspy-%016llx", (unsigned long long)hash_u64(clock_now_ns() ^ (uint64_t)getpid() << 40));
}

int output_create_in_folder(const struct output_file *file, const char *name, mode_t mode)
{
    return openat(file->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Only trying finds every cause: access lists, read-only mounts, quotas, a disk that is full already. */
static struct error *check_folder(const struct output_file *file)
{
    AUTO_FREE char *name = output_temporary_name();
    AUTO_CLOSE int fd = output_create_in_folder(file, name, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return output_error_of(errno);
    unlinkat(file->folder_fd, name, 0);
    return write(fd, "", 1) < 0 ? output_error_of(errno) : NULL;
}

static struct output_file *new_file(const char *path)
{
    struct output_file *file = must_alloc(sizeof *file);
    *file = (struct output_file){.path = must_strdup(path),
                                 .folder_fd = -1,
                                 .name = must_strdup(path),
                                 .direct_fd = -1,
                                 .inherited_fd = -1,
                                 .growing_fd = -1};
    return file;
}

/* Frees the file if it cannot be written. */
static struct error *check_file(struct output_file *file, struct output_file **checked)
{
    struct error *error = file->stem ? move_to(file, file->path) : locate(file);
    if (!error && !output_file_is_direct(file))
        error = check_folder(file);
    if (error) {
        error = output_file_explain(error, file);
        output_file_close(TAKE_POINTER(file));
    }
    *checked = file;
    return error;
}

struct error *output_file_open(const char *path, struct output_file **file)
{
    return check_file(new_file(path), file);
}

struct error *output_file_open_new(const char *stem, const char *ending, struct output_file **file)
{
    AUTO_FREE char *path = must_format("%s%s", stem, ending);
    struct output_file *numbered = new_file(path);
    numbered->stem = must_strdup(stem);
    numbered->ending = must_strdup(ending);
    return check_file(numbered, file);
}

const char *output_file_path(const struct output_file *file)
{
    return file->path;
}

bool output_file_is_direct(const struct output_file *file)
{
    return file->direct_fd >= 0;
}

bool output_file_is_stdout(const struct output_file *file)
{
    return file->inherited_fd == STDOUT_FILENO;
}

bool output_file_collides(const struct output_file *a, const struct output_file *b)
{
    if (a->inherited_fd >= 0 || b->inherited_fd >= 0)
        return a->inherited_fd == b->inherited_fd;
    struct stat folder_a, folder_b;
    return strcmp(a->name, b->name) == 0 && fstat(a->folder_fd, &folder_a) == 0 &&
           fstat(b->folder_fd, &folder_b) == 0 && is_same_inode(&folder_a, &folder_b);
}

void output_file_close(struct output_file *file)
{
    if (!file)
        return;
    close_pointee(&file->folder_fd);
    close_pointee(&file->direct_fd);
    close_pointee(&file->growing_fd);
    free(file->real_path);
    free(file->older_name);
    free(file->path);
    free(file->name);
    free(file->stem);
    free(file->ending);
    free(file);
}
