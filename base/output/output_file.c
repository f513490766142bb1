#include "base/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/output/path_walk.h"

enum {
    MAX_NUMBER = 10000
};

struct output_file {
    char *path;
    struct place place;
    int direct_fd;       /* Or -1, for a file that is replaced. */
    int inherited_fd;    /* The descriptor that direct_fd is a copy of, or -1. */
    char *stem, *ending; /* Only for a file that must be new. */
    bool is_private;

    /* For a file that is written in place. */
    int growing_fd;   /* Or -1. */
    char *older_name; /* The name under which the older file is kept aside, or NULL. */
    bool is_tentative;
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

/* /dev/stdout and /dev/fd/N end at such a link. Sharing the descriptor keeps its offset, and works for a socket. */
static struct error *open_proc_link(struct output_file *file)
{
    int fd = (int)strtol(file->place.name, NULL, 10);
    struct stat ours, named;
    if (fstat(fd, &ours) == 0 && fstatat(file->place.folder_fd, file->place.name, &named, 0) == 0 &&
        file_is_same_inode(&ours, &named))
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

static char *temporary_name(void)
{
    return must_format(".perfspy-%016llx", (unsigned long long)hash_u64(clock_now_ns() ^ (uint64_t)getpid() << 40));
}

static int create_in_folder(const struct output_file *file, const char *name, mode_t mode)
{
    return openat(file->place.folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Creates a trial file, as nothing else finds every obstacle: access lists, read-only mounts, quotas, a full disk. */
static struct error *check_folder(const struct output_file *file)
{
    AUTO_FREE char *name = temporary_name();
    AUTO_CLOSE int fd = create_in_folder(file, name, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return error_of_errno(errno);
    unlinkat(file->place.folder_fd, name, 0);
    return write(fd, "", 1) < 0 ? error_of_errno(errno) : NULL;
}

static struct output_file *new_file(const char *path)
{
    return MUST_COPY((struct output_file){
        .path = must_strdup(path), .place.folder_fd = -1, .direct_fd = -1, .inherited_fd = -1, .growing_fd = -1});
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

/* The new file gets its final owner and mode. A failure to set them is ignored: some filesystems have neither, and the
 * contents matter more. */
static int create_successor(const struct output_file *file, const char *name)
{
    struct stat older;
    bool has_older = !file->stem &&
                     fstatat(file->place.folder_fd, file->place.name, &older, AT_SYMLINK_NOFOLLOW) == 0 &&
                     S_ISREG(older.st_mode) && !place_is_planted(&file->place, &older);
    int fd = create_in_folder(file, name, has_older || file->is_private ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (fd < 0)
        return -1;
    struct caller caller;
    if (caller_find(&caller))
        (void)!fchown(fd, caller.uid, caller.gid);
    else if (has_older)
        (void)!fchown(fd, geteuid() == 0 ? older.st_uid : geteuid(), older.st_gid);
    if (has_older && !file->is_private)
        fchmod(fd, older.st_mode & ACCESSPERMS);
    return fd;
}

/* Closes `fd`. */
static struct error *fill(int fd, bool is_durable, output_writer *writer, void *context)
{
    FILE *stream = fdopen(fd, "w");
    if (!stream) {
        int code = errno;
        close(fd);
        return error_of_errno(code);
    }
    errno = 0;
    struct error *error = writer(stream, context);
    if (!error && (fflush(stream) != 0 || ferror(stream)))
        error = error_of_errno(errno ? errno : EIO);
    if (!error && is_durable && fsync(fd) != 0 && errno != EINVAL)
        error = error_of_errno(errno);
    if (fclose(stream) != 0 && !error)
        error = error_of_errno(errno);
    return error;
}

static bool rename_if_free(int folder_fd, const char *from, const char *to)
{
    if (renameat2(folder_fd, from, folder_fd, to, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS, for one, lacks the flag. */
    return errno != EEXIST && linkat(folder_fd, from, folder_fd, to, 0) == 0 && unlinkat(folder_fd, from, 0) == 0;
}

static struct error *put_in_place(struct output_file *file, const char *temporary)
{
    if (!file->stem)
        return renameat(file->place.folder_fd, temporary, file->place.folder_fd, file->place.name) == 0
                   ? NULL
                   : error_of_errno(errno);
    for (int number = 2; !rename_if_free(file->place.folder_fd, temporary, file->place.name); number++) {
        if (errno != EEXIST || number > MAX_NUMBER)
            return error_of_errno(errno);
        free(file->path);
        file->path = must_format("%s-%d%s", file->stem, number, file->ending);
        free(file->place.name);
        file->place.name = must_strdup(path_basename(file->path));
    }
    return NULL;
}

static struct error *replace(struct output_file *file, output_writer *writer, void *context)
{
    AUTO_FREE char *temporary = temporary_name();
    int fd = create_successor(file, temporary);
    if (fd < 0)
        return error_of_errno(errno);
    struct error *error = fill(fd, true, writer, context);
    if (!error)
        error = put_in_place(file, temporary);
    if (error)
        unlinkat(file->place.folder_fd, temporary, 0);
    return error;
}

struct error *output_file_write(struct output_file *file, output_writer *writer, void *context)
{
    struct error *error = output_file_is_direct(file) ? fill(TAKE_FD(file->direct_fd), false, writer, context)
                                                      : replace(file, writer, context);
    return error ? output_file_explain(error, file) : NULL;
}

static struct error *swap_in(struct output_file *file, const char *temporary)
{
    AUTO_FREE char *older_name = must_format("%s.older", temporary);
    if (!file->stem && renameat(file->place.folder_fd, file->place.name, file->place.folder_fd, older_name) == 0)
        file->older_name = TAKE_POINTER(older_name);
    else if (!file->stem && errno != ENOENT)
        return error_of_errno(errno);
    TRY(put_in_place(file, temporary));
    file->is_tentative = true;
    return NULL;
}

struct error *output_file_start(struct output_file *file)
{
    AUTO_FREE char *temporary = temporary_name();
    file->growing_fd = create_successor(file, temporary);
    struct error *error = file->growing_fd < 0 ? error_of_errno(errno) : swap_in(file, temporary);
    if (!error)
        return NULL;
    unlinkat(file->place.folder_fd, temporary, 0);
    output_file_abandon(file);
    return output_file_explain(error, file);
}

void output_file_commit(struct output_file *file)
{
    AUTO_FREE char *older_name = TAKE_POINTER(file->older_name);
    if (older_name)
        unlinkat(file->place.folder_fd, older_name, 0);
    file->is_tentative = false;
}

struct error *output_file_end(struct output_file *file)
{
    struct stat status;
    if ((fsync(file->growing_fd) != 0 && errno != EINVAL) || fstat(file->growing_fd, &status) != 0)
        return output_file_explain(error_of_errno(errno), file);
    if (!status.st_nlink) {
        file->is_tentative = false; /* What is at the path now is not ours to remove. */
        return output_file_explain(error_new("it was removed or replaced while it was written"), file);
    }
    output_file_commit(file);
    return NULL;
}

void output_file_abandon(struct output_file *file)
{
    AUTO_FREE char *older_name = TAKE_POINTER(file->older_name);
    if (older_name)
        renameat(file->place.folder_fd, older_name, file->place.folder_fd, file->place.name);
    else if (file->is_tentative)
        unlinkat(file->place.folder_fd, file->place.name, 0);
    file->is_tentative = false;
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
           fstat(b->place.folder_fd, &folder_b) == 0 && file_is_same_inode(&folder_a, &folder_b);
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
