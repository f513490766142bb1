#include "render/import/input.h"

#include <endian.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistr.h>
#include <zlib.h>

#include "base/memory.h"

enum {
    READ_SIZE = 256 << 10, /* Small enough to be still in the CPU's cache when it is parsed. */
    MAX_GZIP_RATIO = 500,  /* Deflate's own limit is about 1,000. */
    MIN_BOMB_SIZE = 128 << 20,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    MAX_UTF16_MB = 1024,
    NUL_SEARCH_SIZE = 256,
};

/* zlib's gzread() would do this, but it silently drops whatever follows the last member. */
struct unzipper {
    z_stream stream;
    uint64_t zipped_size, unzipped_size;
    uint8_t zipped[READ_SIZE];
};

static struct error *read_bytes(FILE *file, void *bytes, size_t *size)
{
    *size = fread(bytes, 1, READ_SIZE, file);
    return ferror(file) ? error_new("%s", strerror(errno)) : NULL;
}

/* A gzip file is any number of members, and may end only between them. */
static struct error *unzip_bytes(struct unzipper *unzipper, FILE *file, void *bytes, size_t *size)
{
    z_stream *stream = &unzipper->stream;
    stream->next_out = bytes;
    stream->avail_out = READ_SIZE;
    while (stream->avail_out) {
        if (!stream->avail_in) {
            size_t count;
            TRY(read_bytes(file, unzipper->zipped, &count));
            stream->next_in = unzipper->zipped;
            stream->avail_in = (uInt)count;
            unzipper->zipped_size += count;
        }
        bool is_between_members = !stream->total_in;
        if (!stream->avail_in && is_between_members)
            break;
        int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_STREAM_END)
            inflateReset(stream);
        else if (status != Z_OK)
            return error_hint(error_new("its gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged"),
                              "Copy or make the file again.");
    }
    *size = READ_SIZE - stream->avail_out;
    unzipper->unzipped_size += *size;
    if (unzipper->unzipped_size > MIN_BOMB_SIZE &&
        unzipper->unzipped_size / MAX_GZIP_RATIO > unzipper->zipped_size - stream->avail_in)
        return error_hint(error_new("it unzips to over %d times its size, which is the limit", MAX_GZIP_RATIO),
                          "If you trust it, unzip it first.");
    return NULL;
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
    char *end = input->buffer + kept;
    size_t size = 0;
    struct error *error =
        input->unzipper ? unzip_bytes(input->unzipper, input->file, end, &size) : read_bytes(input->file, end, &size);
    input->unread = (struct span){input->buffer, end + size};
    input->is_at_end = size < READ_SIZE;
    return error;
}

/* Hands the bytes that were read first to zlib, and reads again. */
static struct error *begin_unzipping(struct input *input)
{
    struct unzipper *unzipper = input->unzipper = must_zalloc(sizeof *unzipper);
    unzipper->zipped_size = unzipper->stream.avail_in = (uInt)span_size(input->unread);
    unzipper->stream.next_in = memcpy(unzipper->zipped, input->unread.start, unzipper->zipped_size);
    input->unread.end = input->unread.start;
    input->is_at_end = false;
    return inflateInit2(&unzipper->stream, GZIP_WINDOW_BITS) == Z_OK ? input_read_more(input)
                                                                     : error_new("zlib could not start");
}

struct error *input_open(struct input *input, const char *path)
{
    *input = (struct input){.line_end = '\n', .file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re")};
    struct stat status;
    if (!input->file || fstat(fileno(input->file), &status) != 0)
        return error_new("%s", strerror(errno));
    TRY(input_read_more(input));
    if (span_starts_with(input->unread, "\x1f\x8b"))
        return begin_unzipping(input);
    input->is_plain_file = input->file != stdin && S_ISREG(status.st_mode);
    return NULL;
}

void input_close(struct input *input)
{
    if (input->unzipper)
        inflateEnd(&input->unzipper->stream);
    if (input->file && input->file != stdin)
        fclose(input->file);
    free(input->unzipper);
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
