#include "cmd/watch/save_folder.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/output/path_walk.h"

enum {
    MS_PER_S = 1000
};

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

void save_history_add(struct save_history *history, enum save_cause cause, const char *stem, const char *path)
{
    ARRAY_PUSH(&history->files[cause], (struct saved_file){must_strdup(stem), must_strdup(path_basename(path))});
}

static void saved_file_deinit(struct saved_file *file)
{
    free(file->stem);
    free(file->name);
}

void save_history_deinit(struct save_history *history)
{
    for (enum save_cause cause = 0; cause < CAUSE_COUNT; cause++) {
        ARRAY_FREE(file, &history->files[cause], saved_file_deinit(file));
    }
}

/* How many files are from before the newest `keep` saves. */
static size_t count_surplus(const saved_file_list *files, size_t keep)
{
    size_t count = files->count;
    for (size_t saves = 0; count && saves < keep; count--)
        saves += count == 1 || strcmp(files->items[count - 1].stem, files->items[count - 2].stem) != 0;
    return count;
}

struct error *save_folder_prune(const struct save_folder *folder, struct save_history *history, enum save_cause cause,
                                size_t keep)
{
    saved_file_list *files = &history->files[cause];
    size_t surplus = count_surplus(files, keep);
    struct error *error = NULL;
    for (size_t i = 0; i < surplus; i++) {
        struct saved_file *file = &files->items[i];
        if (unlinkat(folder->fd, file->name, 0) != 0 && errno != ENOENT && !error)
            error = error_from_errno(errno, "--keep: cannot remove %s from %s", file->name, folder->path);
        saved_file_deinit(file);
    }
    files->count -= surplus;
    if (surplus)
        memmove(files->items, files->items + surplus, files->count * sizeof *files->items);
    return error;
}
