#include "profile/file/sidecars.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static const char *const endings[] = {"-journal", "-wal", "-shm"};

enum {
    JOURNAL
};

struct sidecar {
    int folder_fd;
    char *name, *aside_name;
};

static struct sidecar sidecar_of(const struct output_file *file, size_t kind)
{
    const char *name;
    int folder_fd = output_file_folder(file, &name);
    return (struct sidecar){folder_fd, must_format("%s%s", name, endings[kind]),
                            must_format(".perfspy-%d-%d.older%s", getpid(), folder_fd, endings[kind])};
}

static void sidecar_deinit(struct sidecar *sidecar)
{
    free(sidecar->name);
    free(sidecar->aside_name);
}

#define AUTO_SIDECAR CLEANUP(sidecar_deinit) struct sidecar

struct error *sidecars_begin(struct sidecars *sidecars, const struct output_file *file)
{
    *sidecars = (struct sidecars){.file = file, .journal_fd = -1, .is_tentative = true};
    for (size_t kind = 0; kind < COUNT_OF(endings); kind++) {
        AUTO_SIDECAR older = sidecar_of(file, kind);
        if (renameat(older.folder_fd, older.name, older.folder_fd, older.aside_name) != 0 && errno != ENOENT)
            return error_from_errno(errno, "%s", older.name);
    }
    AUTO_SIDECAR journal = sidecar_of(file, JOURNAL);
    sidecars->journal_fd =
        openat(journal.folder_fd, journal.name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct stat status;
    if (sidecars->journal_fd < 0 || fstat(output_file_fd(file), &status) != 0)
        return error_from_errno(errno, "%s", journal.name);
    /* Some filesystems have no owners or modes. */
    (void)!fchown(sidecars->journal_fd, status.st_uid, status.st_gid);
    fchmod(sidecars->journal_fd, status.st_mode & ACCESSPERMS);
    return NULL;
}

void sidecars_commit(struct sidecars *sidecars)
{
    for (size_t kind = 0; sidecars->is_tentative && kind < COUNT_OF(endings); kind++) {
        AUTO_SIDECAR older = sidecar_of(sidecars->file, kind);
        unlinkat(older.folder_fd, older.aside_name, 0);
    }
    sidecars->is_tentative = false;
}

void sidecars_end(struct sidecars *sidecars)
{
    if (!sidecars->file)
        return;
    AUTO_CLOSE int journal_fd = sidecars->journal_fd;
    AUTO_SIDECAR journal = sidecar_of(sidecars->file, JOURNAL);
    struct stat status;
    /* If our journal has been unlinked, the file with its name belongs to another recording. */
    if (fstat(journal_fd, &status) == 0 && status.st_nlink && (!status.st_size || sidecars->is_tentative))
        unlinkat(journal.folder_fd, journal.name, 0);
    for (size_t kind = 0; sidecars->is_tentative && kind < COUNT_OF(endings); kind++) {
        AUTO_SIDECAR older = sidecar_of(sidecars->file, kind);
        renameat(older.folder_fd, older.aside_name, older.folder_fd, older.name);
    }
    *sidecars = (struct sidecars){0};
}

void sidecars_remove_older(const struct output_file *file)
{
    for (size_t kind = 0; kind < COUNT_OF(endings); kind++) {
        AUTO_SIDECAR older = sidecar_of(file, kind);
        unlinkat(older.folder_fd, older.name, 0);
    }
}
