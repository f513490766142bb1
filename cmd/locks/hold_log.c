#include "cmd/locks/hold_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/files.h"
#include "base/memory.h"

#define APPEND_FLAGS (O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC)

static struct error *explain(const struct hold_log *log, struct error *error)
{
    if (!error->hint)
        error = error_hint(error, "%s another path with --log.",
                           error->code == ENOENT ? "Create its folder first, or choose" : "Choose");
    return error_context(error, "cannot write %s", log->path);
}

/* Unlike an output, a log is written in place, so it matters whose file it is. */
static struct error *check_older(const struct place *place, int fd)
{
    struct stat file, folder;
    if (fstat(fd, &file) != 0 || fstat(place->folder_fd, &folder) != 0)
        return error_of_errno(errno);
    if (S_ISBLK(file.st_mode))
        return error_hint(error_new("it is a block device"), "Give --log the name of a file.");
    if (place_is_planted(place, &file))
        return error_new("it belongs to another user");
    bool can_others_link = (folder.st_mode & S_IWOTH) || folder.st_uid != file.st_uid;
    if (geteuid() == 0 && !place->is_proc_link && S_ISREG(file.st_mode) && file.st_nlink > 1 && can_others_link)
        return error_new("it is a hard link, which another user may have made");
    return NULL;
}

static struct error *open_for_appending(struct hold_log *log, int *fd)
{
    struct place *place = &log->place;
    TRY(path_walk(log->path, WALK_GUARDS_NAME, place));
    *fd = openat(place->folder_fd, place->name, APPEND_FLAGS | O_CREAT | O_EXCL, DEFFILEMODE);
    log->is_new = *fd >= 0;
    if (log->is_new) {
        caller_give_file(*fd);
        return NULL;
    }
    if (errno != EEXIST)
        return error_of_errno(errno);
    /* It is checked before it is opened, as opening a FIFO waits for a reader. */
    AUTO_CLOSE int older_fd =
        openat(place->folder_fd, place->name, O_PATH | O_CLOEXEC | (place->is_proc_link ? 0 : O_NOFOLLOW));
    TRY(older_fd < 0 ? error_of_errno(errno) : check_older(place, older_fd));
    *fd = file_open(APPEND_FLAGS, "/proc/self/fd/%d", older_fd);
    return NULL;
}

struct error *hold_log_open(struct hold_log *log, const char *path)
{
    *log = (struct hold_log){.path = path, .place.folder_fd = -1};
    AUTO_CLOSE int fd = -1;
    struct error *error = NULL;
    if (strcmp(path, "-") == 0)
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else
        error = open_for_appending(log, &fd);
    if (!error && (fd < 0 || !(log->stream = fdopen(fd, "a"))))
        error = error_of_errno(errno);
    if (error)
        return explain(log, error);
    (void)TAKE_FD(fd);
    return NULL;
}

struct error *hold_log_flush(struct hold_log *log)
{
    errno = 0;
    return fflush(log->stream) != 0 || ferror(log->stream) ? explain(log, error_of_errno(errno ? errno : EIO)) : NULL;
}

void hold_log_abandon(const struct hold_log *log)
{
    struct stat status;
    if (log->is_new && fstat(fileno(log->stream), &status) == 0 && status.st_size == 0)
        unlinkat(log->place.folder_fd, log->place.name, 0);
}

void hold_log_deinit(struct hold_log *log)
{
    if (log->stream)
        fclose(log->stream);
    if (log->path)
        place_deinit(&log->place);
}
