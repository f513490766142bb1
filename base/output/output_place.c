#include "base/output/output_place.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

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

static struct error *open_inherited(struct output_file *file, int fd)
{
    file->inherited_fd = fd;
    file->direct_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (file->direct_fd < 0)
        return error_of_errno(errno);
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? error_new("it is not open for writing") : NULL;
}

static struct error *open_direct(struct output_file *file, int flags)
{
    file->direct_fd = openat(file->place.folder_fd, file->place.name, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags);
    return file->direct_fd < 0 ? error_of_errno(errno) : NULL;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* /dev/stdout and /dev/fd/N end at such a link. Sharing the descriptor keeps its offset, and works for a socket. */
static struct error *open_proc_link(struct output_file *file)
{
    int fd = (int)strtol(file->place.name, NULL, 10);
    struct stat ours, named;
    if (fstat(fd, &ours) == 0 && fstatat(file->place.folder_fd, file->place.name, &named, 0) == 0 &&
        is_same_inode(&ours, &named))
        return open_inherited(file, fd);
    return open_direct(file, O_APPEND);
}

static bool is_in_shared_folder(const struct output_file *file)
{
    struct stat folder;
    return fstat(file->place.folder_fd, &folder) == 0 && (folder.st_mode & S_ISVTX) && folder.st_uid != geteuid();
}

static struct error *check_replaceable(const struct output_file *file, const struct stat *older)
{
    if (faccessat(file->place.folder_fd, file->place.name, W_OK, AT_EACCESS) != 0)
        return error_of_errno(errno);
    if (geteuid() != 0 && older->st_uid != geteuid() && is_in_shared_folder(file))
        return error_hint(error_new("it belongs to another user"), "Choose another path with -o.");
    return NULL;
}

static struct error *locate(struct output_file *file)
{
    if (strcmp(file->path, "-") == 0)
        return open_inherited(file, STDOUT_FILENO);
    TRY(path_walk(file->path, 0, &file->place));
    struct stat status;
    if (fstatat(file->place.folder_fd, file->place.name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? NULL : error_of_errno(errno);
    if (S_ISDIR(status.st_mode))
        return error_hint(error_of_errno(EISDIR), "Give -o the name of a file.");
    if (S_ISBLK(status.st_mode))
        return error_hint(error_new("it is a block device"), "Give -o the name of a file.");
    if (S_ISREG(status.st_mode))
        return check_replaceable(file, &status);
    if (place_is_planted(&file->place, &status))
        return error_hint(error_new("it belongs to another user"), "Choose another path with -o.");
    return file->place.is_proc_link ? open_proc_link(file) : open_direct(file, O_NOFOLLOW);
}

char *output_temporary_name(void)
{
    return must_format(".perfspy-%016llx", (unsigned long long)hash_u64(clock_now_ns() ^ (uint64_t)getpid() << 40));
}

int output_create_in_folder(const struct output_file *file, const char *name, mode_t mode)
{
    return openat(file->place.folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Creates a trial file, as nothing else finds every obstacle: access lists, read-only mounts, quotas, a full disk. */
static struct error *check_folder(const struct output_file *file)
{
    AUTO_FREE char *name = output_temporary_name();
    AUTO_CLOSE int fd = output_create_in_folder(file, name, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return error_of_errno(errno);
    unlinkat(file->place.folder_fd, name, 0);
    return write(fd, "", 1) < 0 ? error_of_errno(errno) : NULL;
}

static struct output_file *new_file(const char *path)
{
    struct output_file *file = must_alloc(sizeof *file);
    *file = (struct output_file){
        .path = must_strdup(path), .place.folder_fd = -1, .direct_fd = -1, .inherited_fd = -1, .growing_fd = -1};
    return file;
}

/* Frees the file if it cannot be written. */
static struct error *check_file(struct output_file *file, struct output_file **checked)
{
    struct error *error = file->stem ? path_walk(file->path, WALK_KEEPS_NAME, &file->place) : locate(file);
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

void output_file_make_private(struct output_file *file)
{
    file->is_private = true;
}

int output_file_fd(const struct output_file *file)
{
    return file->growing_fd;
}

int output_file_folder(const struct output_file *file, const char **name)
{
    *name = file->place.name;
    return file->place.folder_fd;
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
    return strcmp(a->place.name, b->place.name) == 0 && fstat(a->place.folder_fd, &folder_a) == 0 &&
           fstat(b->place.folder_fd, &folder_b) == 0 && is_same_inode(&folder_a, &folder_b);
}

void output_file_close(struct output_file *file)
{
    if (!file)
        return;
    place_deinit(&file->place);
    close_pointee(&file->direct_fd);
    close_pointee(&file->growing_fd);
    free(file->older_name);
    free(file->path);
    free(file->stem);
    free(file->ending);
    free(file);
}
