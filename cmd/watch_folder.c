#include "cmd/watch_folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/path_walk.h"
#include "render/render.h"

/* The stem, its cause, the number that a taken name gets, and the ending. */
#define SAVE_PATTERN "^([0-9]{8}T[0-9]{6}\\.[0-9]{3}Z-[A-Za-z0-9._+-]+-([a-z]+))(-[0-9]+)?(\\.[a-z.]+)$"

enum {
    GROUP_STEM = 1,
    GROUP_CAUSE = 2,
    GROUP_ENDING = 4,
    GROUP_COUNT
};

enum {
    MS_PER_S = 1000
};

struct saved_file {
    char *stem, *name;
};

typedef ARRAY(struct saved_file) saved_file_list;

const char *save_cause_name(enum save_cause cause)
{
    static const char *const names[CAUSE_COUNT] = {
        [CAUSE_SIGNAL] = "signal", [CAUSE_HOLD] = "hold", [CAUSE_SPAN] = "span",
        [CAUSE_EVERY] = "every",   [CAUSE_EXIT] = "exit", [CAUSE_END] = "end"};
    return names[cause];
}

/* In UTC, as local time goes back once a year. */
char *save_stem(uint64_t wall_ms, const char *program, enum save_cause cause)
{
    time_t seconds = (time_t)(wall_ms / MS_PER_S);
    struct tm utc = {0};
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
    /* The target chose its own name. */
    AUTO_FREE char *name = must_strdup(*program ? program : "profile");
    for (char *next = name; *next; next++)
        *next = isalnum((unsigned char)*next) || strchr(".+-", *next) ? *next : '_';
    return must_format("%s.%03dZ-%s-%s", stamp, (int)(wall_ms % MS_PER_S), name, save_cause_name(cause));
}

/* An output's own error has the path through /proc, and advice about -o. Accepts NULL. */
static struct error *reword(struct error *error, const char *action, const char *path)
{
    if (!error)
        return NULL;
    int code = error->code;
    if (!code)
        return error_context(error, "cannot %s %s", action, path);
    error_free(error);
    error = error_from_errno(code, "cannot %s %s", action, path);
    if (code == ENOSPC || code == EDQUOT)
        return error_hint(error, "Free some space, lower --keep, or choose another disk with --dir.");
    return error_hint(error, code == EFBIG ? "Raise the limit on file sizes (ulimit -f)."
                                           : "Give --dir a folder that perfspy may write to.");
}

struct error *save_folder_open(struct save_folder *folder, const char *path)
{
    CLEANUP(place_deinit) struct place place;
    struct error *error = path_walk(path, WALK_MAKES_FOLDER | WALK_TRUSTS_NO_STRANGER, &place);
    *folder = (struct save_folder){.path = path, .fd = TAKE_FD(place.folder_fd), .is_new = place.is_new};
    return reword(error, "save in", path);
}

void save_folder_close(struct save_folder *folder)
{
    close_pointee(&folder->fd);
}

static struct error *open_file(const struct save_folder *folder, const char *stem, const char *ending,
                               struct output_file **file)
{
    AUTO_FREE char *path = must_format("/proc/self/fd/%d/%s", folder->fd, stem);
    return output_file_open_new(path, ending, file);
}

struct error *save_folder_check(const struct save_folder *folder)
{
    struct output_file *file;
    struct error *error = open_file(folder, "check", "", &file);
    output_file_close(file);
    return reword(error, "save in", folder->path);
}

static char *path_in(const struct save_folder *folder, const char *name, const char *ending)
{
    if (strcmp(folder->path, ".") == 0)
        return must_format("%s%s", name, ending);
    return must_format("%s%s%s%s", folder->path, *path_basename(folder->path) ? "/" : "", name, ending);
}

struct error *save_folder_write(const struct save_folder *folder, const char *stem, const char *ending,
                                output_writer *writer, void *context, char **path)
{
    struct output_file *file;
    struct error *error = open_file(folder, stem, ending, &file) ?: output_file_write(file, writer, context);
    *path = error ? path_in(folder, stem, ending) : path_in(folder, path_basename(output_file_path(file)), "");
    output_file_close(file);
    return error && error->code ? reword(error, "write", *path) : error;
}

/* NULL unless a save could have written a file of that name. */
static char *stem_of(const regex_t *pattern, const char *name)
{
    regmatch_t groups[GROUP_COUNT];
    if (regexec(pattern, name, GROUP_COUNT, groups, 0) != 0)
        return NULL;
    const struct format *format;
    error_free(format_from_path(name, &format));
    if (!format || strcmp(name + groups[GROUP_ENDING].rm_so, format_ending(format)) != 0)
        return NULL;
    AUTO_FREE char *stem = must_strndup(name, (size_t)groups[GROUP_STEM].rm_eo);
    for (enum save_cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (strcmp(stem + groups[GROUP_CAUSE].rm_so, save_cause_name(cause)) == 0)
            return TAKE_POINTER(stem);
    return NULL;
}

static struct error *list_saved_files(const struct save_folder *folder, saved_file_list *files)
{
    AUTO_CLOSE int fd = openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return error_from_errno(errno, "--keep: cannot list %s", folder->path);
    (void)TAKE_FD(fd);
    regex_t pattern;
    if (regcomp(&pattern, SAVE_PATTERN, REG_EXTENDED) != 0) {
        closedir(listing);
        return error_from_errno(ENOMEM, "--keep: cannot list %s", folder->path);
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        AUTO_FREE char *stem = stem_of(&pattern, entry->d_name);
        struct stat status;
        if (stem && fstatat(folder->fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
            ARRAY_PUSH(files, (struct saved_file){TAKE_POINTER(stem), must_strdup(entry->d_name)});
    }
    regfree(&pattern);
    closedir(listing);
    return NULL;
}

static void saved_file_list_deinit(saved_file_list *files)
{
    ARRAY_EACH(file, files) {
        free(file->stem);
        free(file->name);
    }
    free(files->items);
}

static int compare_newest_first(const void *a, const void *b)
{
    return strcmp(((const struct saved_file *)b)->stem, ((const struct saved_file *)a)->stem);
}

struct error *save_folder_prune(const struct save_folder *folder, size_t keep, const char *latest_stem)
{
    if (keep == SIZE_MAX)
        return NULL;
    CLEANUP(saved_file_list_deinit) saved_file_list files = {0};
    TRY(list_saved_files(folder, &files));
    ARRAY_SORT(&files, compare_newest_first);
    struct error *error = NULL;
    size_t rank = 1;
    ARRAY_EACH(file, &files) {
        /* After the clock was set back, it does not sort first. */
        if (strcmp(file->stem, latest_stem) == 0)
            continue;
        rank += file == files.items || strcmp(file->stem, file[-1].stem) != 0;
        if (rank > keep && unlinkat(folder->fd, file->name, 0) != 0 && errno != ENOENT && !error)
            error = error_from_errno(errno, "--keep: cannot remove %s from %s", file->name, folder->path);
    }
    return error;
}
