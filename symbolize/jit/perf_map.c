#include "symbolize/jit/perf_map.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "symbolize/jit/code_map.h"

enum {
    BLOCK_SIZE = 64 << 10, /* Also the longest line. */
    MAX_BACKLOG = 256 << 20,
    TAIL_SIZE = 64,
};

struct perf_map {
    int root_fd, fd;
    char *path;
    uid_t owner;

    struct stat seen; /* The file as it was when we last read it. */
    off_t offset;
    bool is_mid_line;     /* The bytes at `offset` are the rest of a line that we are skipping. */
    char tail[TAIL_SIZE]; /* What came before `offset`, by which to notice that the file was written anew. */

    struct code_map code;
};

static void *open_map(const struct process_files *files)
{
    return MUST_COPY((struct perf_map){
        .root_fd = fcntl(files->root_fd, F_DUPFD_CLOEXEC, 0),
        .fd = -1,
        .path = must_format("/tmp/perf-%d.map", files->inner_pid),
        .owner = files->owner,
    });
}

static void close_map(void *namer)
{
    struct perf_map *map = namer;
    code_map_deinit(&map->code);
    close_pointee(&map->fd);
    close_pointee(&map->root_fd);
    free(map->path);
    free(map);
}

static bool parse_hex_field(char **cursor, uint64_t *value)
{
    char *start = *cursor + strspn(*cursor, " \t");
    errno = 0;
    *value = strtoull(start, cursor, 16);
    return isxdigit((unsigned char)*start) && !errno && isblank((unsigned char)**cursor);
}

/* A line is "START SIZE NAME", in hex with or without "0x". Anything else is skipped. */
static void add_line(struct perf_map *map, char *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    uint64_t start, size;
    if (!parse_hex_field(&line, &start) || !parse_hex_field(&line, &size))
        return;
    const char *name = line + strspn(line, " \t");
    size_t length = strnlen(name, CODE_MAP_MAX_NAME_LENGTH);
    while (length && isspace((unsigned char)name[length - 1]))
        length--;
    code_map_add(&map->code, (struct generated_code){start, size, 0}, name, length);
}

/* Returns how many bytes are done with. A line without its newline is still being written, and waits. */
static size_t add_block(struct perf_map *map, char *block, size_t size)
{
    size_t used = 0;
    for (char *end; (end = memchr(block + used, '\n', size - used)); used = (size_t)(end - block) + 1) {
        *end = '\0';
        if (!map->is_mid_line)
            add_line(map, block + used);
        map->is_mid_line = false;
    }
    if (used || size < BLOCK_SIZE)
        return used;
    map->is_mid_line = true;
    return size;
}

static void read_tail(const struct perf_map *map, char tail[TAIL_SIZE])
{
    off_t size = map->offset < TAIL_SIZE ? map->offset : TAIL_SIZE;
    memset(tail, 0, TAIL_SIZE);
    if (pread(map->fd, tail, (size_t)size, map->offset - size) != size)
        memset(tail, 0, TAIL_SIZE);
}

static void start_over(struct perf_map *map, off_t offset)
{
    code_map_clear(&map->code);
    map->offset = offset;
    map->is_mid_line = offset != 0;
}

static void read_new_lines(struct perf_map *map, off_t file_size)
{
    /* The JVM does not append: it writes the whole file again. */
    char tail[TAIL_SIZE];
    read_tail(map, tail);
    if (file_size < map->offset || memcmp(tail, map->tail, sizeof tail) != 0)
        start_over(map, 0);
    if (file_size - map->offset > MAX_BACKLOG)
        start_over(map, file_size - MAX_BACKLOG);

    AUTO_FREE char *block = must_alloc(BLOCK_SIZE);
    for (size_t used = 1; used && map->offset < file_size; map->offset += (off_t)used) {
        ssize_t size = pread(map->fd, block, BLOCK_SIZE, map->offset);
        used = size > 0 ? add_block(map, block, (size_t)size) : 0;
    }
    read_tail(map, map->tail);
}

/* A file that was deleted is kept until another takes its name. */
static bool open_current_file(struct perf_map *map, struct stat *status)
{
    if (map->fd >= 0 && fstat(map->fd, status) == 0 && status->st_nlink)
        return true;
    AUTO_CLOSE int fd = file_open_in_root(map->root_fd, map->path);
    if (fd >= 0 && fstat(fd, status) == 0 && (status->st_uid == map->owner || status->st_uid == 0)) {
        close_pointee(&map->fd);
        map->fd = TAKE_FD(fd);
        map->seen = (struct stat){0};
        start_over(map, 0);
    }
    return map->fd >= 0 && fstat(map->fd, status) == 0;
}

static bool refresh(void *namer)
{
    struct perf_map *map = namer;
    struct stat status;
    if (!open_current_file(map, &status))
        return map->fd >= 0;
    if (status.st_size != map->seen.st_size || memcmp(&status.st_mtim, &map->seen.st_mtim, sizeof status.st_mtim) != 0)
        read_new_lines(map, status.st_size);
    map->seen = status;
    return true;
}

static const char *find(void *namer, uint64_t runtime_address, uint64_t ts_ns)
{
    const struct perf_map *map = namer;
    return code_map_find(&map->code, runtime_address, ts_ns);
}

const struct code_namer_kind perf_map_namer = {.open = open_map, .close = close_map, .refresh = refresh, .find = find};
