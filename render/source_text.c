#include "render/source_text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/caller.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/names/checkout.h"
#include "profile/names/frame_names.h"
#include "profile/names/place.h"

#define MAX_FILE_BYTES (32 << 20)
#define MAX_LINE_BYTES 400U
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TAB_AS_SPACES "    "

static const char line_wanted[] = "";

struct reading {
    struct source_text *source;
    const char *folder;
    int folder_fd, code;
    ARRAY(char *) paths; /* Normalized, by file. */
};

static void want_lines(struct source_text *source, const struct profile *profile)
{
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
        uint32_t line;
        AUTO_FREE char *file = frame_find_line(profile, profile_frame(profile, id), &line);
        if (line && strlen(file) < PATH_MAX)
            map_put_pointer(&source->lines, map_key_of_pair(interner_add_text(&source->files, file), line),
                            (void *)line_wanted);
    }
}

static bool is_there(const struct reading *reading, const char *path)
{
    AUTO_CLOSE int fd = file_open_in_root(reading->folder_fd, path);
    return fd >= 0;
}

/* A library's "__init__.py" must not be taken for the project's. */
static bool is_installed(const char *path)
{
    AUTO_FREE char *stable = checkout_stable_path(path);
    return strcmp(stable, path) != 0;
}

/* The start of the rooted paths, with its last slash, for which the folder stands; or NULL. The caller frees it. */
static char *choose_prefix(const struct reading *reading)
{
    AUTO_FREE char *real = realpath(reading->folder, NULL);
    AUTO_FREE char *own = real ? must_format("%s%s", real, real[1] ? "/" : "") : NULL;
    if (own && ARRAY_ANY(path, &reading->paths, text_starts_with(*path, own)))
        return TAKE_POINTER(own);
    CLEANUP(interner_deinit) struct interner prefixes = {0};
    CLEANUP(map_deinit) struct map votes = {0};
    const char *best = NULL;
    uint64_t most = 0;
    ARRAY_EACH(path, &reading->paths) {
        const char *slash = place_is_rooted(*path) && !is_installed(*path) ? strchr(*path, '/') : NULL;
        while (slash && !is_there(reading, slash + 1))
            slash = strchr(slash + 1, '/');
        if (!slash)
            continue;
        uint32_t id = interner_add(&prefixes, *path, (size_t)(slash + 1 - *path));
        map_increase(&votes, id, 1);
        if (map_get(&votes, id) > most) {
            most = map_get(&votes, id);
            best = interner_get(&prefixes, id);
        }
    }
    return best ? must_strdup(best) : NULL;
}

static void keep_line(struct source_text *source, uint64_t key, const char *start, size_t length)
{
    AUTO_FREE ARRAY(char) bytes = {0};
    for (size_t i = 0; i < length && i < MAX_LINE_BYTES; i++) {
        if (start[i] == '\t')
            ARRAY_EXTEND(&bytes, TAB_AS_SPACES, strlen(TAB_AS_SPACES));
        else
            ARRAY_PUSH(&bytes, start[i]);
    }
    ARRAY_PUSH(&bytes, '\0');
    AUTO_FREE char *text = text_printable(bytes.items);
    if (length > MAX_LINE_BYTES)
        must_append(&text, "…");
    map_put_pointer(&source->lines, key, (void *)interner_keep(&source->texts, text));
}

/* Lines end as compilers and Python take them to: in LF, CR LF or CR. */
static void read_file(struct reading *reading, uint32_t file, const char *path)
{
    AUTO_CLOSE int fd = file_open_in_root(reading->folder_fd, path);
    struct stat status;
    bool fits = fd >= 0 && fstat(fd, &status) == 0 && status.st_size > 0 && status.st_size <= MAX_FILE_BYTES;
    AUTO_FREE char *text = fits ? file_read_fd(fd, NULL) : NULL;
    if (!text)
        return;
    reading->source->found_count++;
    const char *next = text + (text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (uint32_t line = 1; *next; line++) {
        size_t length = strcspn(next, "\r\n");
        if (map_get_pointer(&reading->source->lines, map_key_of_pair(file, line)))
            keep_line(reading->source, map_key_of_pair(file, line), next, length);
        next += length;
        next += text_starts_with(next, "\r\n") ? 2 : *next != '\0';
    }
}

static void read_files(void *context)
{
    struct reading *reading = context;
    AUTO_CLOSE int fd = reading->folder_fd = open(reading->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        reading->code = errno;
        return;
    }
    AUTO_FREE char *prefix = choose_prefix(reading);
    for (uint32_t file = 0; file < reading->paths.count; file++) {
        const char *path = reading->paths.items[file];
        if (prefix && text_starts_with(path, prefix))
            read_file(reading, file, path + strlen(prefix));
        else if (!place_is_rooted(path))
            read_file(reading, file, path);
    }
}

struct error *source_text_read(struct source_text *source, const struct profile *profile, const char *folder)
{
    *source = (struct source_text){0};
    if (!folder)
        return NULL;
    want_lines(source, profile);
    struct reading reading = {.source = source, .folder = folder};
    for (uint32_t file = 0; file < interner_count(&source->files); file++)
        ARRAY_PUSH(&reading.paths, place_normalize(interner_get(&source->files, file)));
    int code = caller_run(read_files, &reading) ? reading.code : errno;
    ARRAY_FREE(path, &reading.paths, free(*path));
    return code ? error_hint(error_from_errno(code, "cannot read the folder %s", folder),
                             "It is read with the rights of the user who started perfspy, even under sudo.")
                : NULL;
}

void source_text_deinit(struct source_text *source)
{
    interner_deinit(&source->files);
    map_deinit(&source->lines);
    interner_deinit(&source->texts);
}

const char *source_text_line(const struct source_text *source, const char *file, uint32_t line)
{
    uint32_t id;
    if (!interner_find(&source->files, file, strlen(file), &id))
        return NULL;
    const char *text = map_get_pointer(&source->lines, map_key_of_pair(id, line));
    return text == line_wanted ? NULL : text;
}
