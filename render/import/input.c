#include "render/import/input.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unistr.h>
#include <zlib.h>

#include "base/memory.h"

enum {
    READ_SIZE = 256 << 10, /* Small enough to be still in the CPU's cache when it is parsed. */
    MAX_GZIP_RATIO = 500,  /* Deflate's own limit is about 1,000. */
    MIN_BOMB_SIZE = 128 << 20,
    MAX_PIPED_GZIP_GB = 2,
    MAX_UTF16_MB = 1024,
    NUL_SEARCH_SIZE = 256,
};

static struct error *check_read(gzFile file)
{
    int code = errno, status;
    gzerror(file, &status);
    if (status == Z_ERRNO || status == Z_MEM_ERROR)
        return error_new("%s", strerror(code));
    if (status != Z_OK)
        return error_hint(error_new("its gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged"),
                          "Copy or make the file again.");
    if (gztell(file) <= MIN_BOMB_SIZE || gzdirect(file))
        return NULL;
    /* zlib cannot tell how much it has read from a pipe. */
    bool is_piped = gzoffset(file) < 0;
    if (is_piped ? gztell(file) <= (z_off_t)MAX_PIPED_GZIP_GB << 30 : gztell(file) / MAX_GZIP_RATIO <= gzoffset(file))
        return NULL;
    return error_hint(is_piped ? error_new("it unzips to over %d GB, which is the limit for a pipe", MAX_PIPED_GZIP_GB)
                               : error_new("it unzips to over %d times its size, which is the limit", MAX_GZIP_RATIO),
                      "If you trust it, unzip it first.");
}

struct error *input_read_more(struct input *input)
{
    if (input->is_at_end)
        return NULL;
    size_t kept = span_size(input->unread);
    if (input->unread.start != input->buffer)
        memmove(input->buffer, input->unread.start, kept);
    if (kept + READ_SIZE > input->capacity) {
        input->capacity = 2 * kept + READ_SIZE;
        input->buffer = must_realloc(input->buffer, input->capacity, 1);
    }
    size_t size = gzfread(input->buffer + kept, 1, READ_SIZE, input->file);
    input->unread = (struct span){input->buffer, input->buffer + kept + size};
    input->is_at_end = size < READ_SIZE;
    return check_read(input->file);
}

struct error *input_open(struct input *input, const char *path)
{
    *input = (struct input){.line_end = '\n'};
    bool is_stdin = strcmp(path, "-") == 0;
    AUTO_CLOSE int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !(input->file = gzdopen(fd, "r")))
        return error_new("%s", strerror(errno));
    fd = -1;
    gzbuffer(input->file, READ_SIZE / 8);
    TRY(input_read_more(input));
    input->is_plain_file = !is_stdin && S_ISREG(status.st_mode) && gzdirect(input->file);
    return NULL;
}

void input_close(struct input *input)
{
    gzclose(input->file);
    free(input->buffer);
}

struct error *input_read_all(struct input *input, size_t limit_mb)
{
    while (!input->is_at_end) {
        TRY(input_read_more(input));
        if (span_size(input->unread) > limit_mb << 20)
            return error_new("it is larger than %zu MB, which is the limit for its format", limit_mb);
    }
    return NULL;
}

static struct error *convert_utf16(struct input *input, bool is_big_endian)
{
    TRY(input_read_all(input, MAX_UTF16_MB));
    uint16_t *units = (void *)input->buffer;
    size_t count = span_size(input->unread) / sizeof *units, size = 0;
    for (size_t i = 0; i < count; i++)
        units[i] = is_big_endian ? be16toh(units[i]) : le16toh(units[i]);
    char *text = (char *)u16_to_u8(units, count, NULL, &size);
    if (!text)
        return error_hint(error_from_errno(errno, "its UTF-16 cannot be converted"), "Save it as UTF-8.");
    free(input->buffer);
    input->buffer = text;
    input->unread = (struct span){text, text + size};
    return NULL;
}

static void drop_byte_order_mark(struct span *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    while (span_starts_with(*text, mark))
        text->start += strlen(mark);
}

struct error *input_begin_text(struct input *input)
{
    bool is_big_endian = span_starts_with(input->unread, "\xfe\xff");
    if (is_big_endian || span_starts_with(input->unread, "\xff\xfe"))
        TRY(convert_utf16(input, is_big_endian));
    drop_byte_order_mark(&input->unread);
    input->starts_with_nuls = memchr(input->unread.start, '\0', MIN(span_size(input->unread), NUL_SEARCH_SIZE));
    if (!span_has(input->unread, '\n') && span_has(input->unread, '\r'))
        input->line_end = '\r';
    return NULL;
}

struct error *input_explain(const struct input *input, struct error *error)
{
    if (!error || !input->starts_with_nuls)
        return error;
    error_free(error);
    return error_hint(error_new("it has NUL bytes, so it is binary, or UTF-16 without a byte order mark"),
                      "If it is text, convert it: iconv -f UTF-16LE -t UTF-8 (or -f UTF-16BE).");
}

struct error *input_read_line(struct input *input, struct span *line)
{
    const char *end;
    for (size_t searched = 0;;) {
        size_t size = span_size(input->unread);
        end = memchr(input->unread.start + searched, input->line_end, size - searched);
        if ((end ? (size_t)(end - input->unread.start) : size) > (size_t)INPUT_MAX_LINE_MB << 20)
            return error_new("line %zu is longer than %d MB, which is the limit", input->line_number + 1,
                             INPUT_MAX_LINE_MB);
        if (end || input->is_at_end)
            break;
        searched = size;
        TRY(input_read_more(input));
    }
    if (!end && !span_size(input->unread)) {
        *line = (struct span){0};
        return NULL;
    }
    *line = (struct span){input->unread.start, end ?: input->unread.end};
    input->unread.start = end ? end + 1 : input->unread.end;
    input->line_number++;
    /* Files that were joined have marks in the middle, and DOS ends a file with a Ctrl-Z. */
    drop_byte_order_mark(line);
    line->end -= !end && span_ends_with(*line, "\x1a");
    *line = span_trim_end(*line);
    return NULL;
}
