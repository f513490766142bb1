#include "base/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/output/output_place.h"

enum {
    MAX_NUMBER = 10000
};

/* The new file gets its final owner and mode. A failure to set them is ignored: some filesystems have neither, and the
 * contents matter more. */
static int create_successor(const struct output_file *file, const char *name)
{
    struct stat older;
    bool has_older = !file->stem &&
                     fstatat(file->place.folder_fd, file->place.name, &older, AT_SYMLINK_NOFOLLOW) == 0 &&
                     S_ISREG(older.st_mode) && !place_is_planted(&file->place, &older);
    int fd = output_create_in_folder(file, name, has_older || file->is_private ? S_IRUSR | S_IWUSR : DEFFILEMODE);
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
    AUTO_FREE char *temporary = output_temporary_name();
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
    AUTO_FREE char *temporary = output_temporary_name();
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
