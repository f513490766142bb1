#include "render/import/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"

enum {
    MAX_GZIP_RATIO = 500, /* Deflate's own limit is about 1,000. */
    MIN_BOMB_SIZE = 128 << 20,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct source {
    int fd;
    bool is_stdin, is_gzipped, is_at_end;
    bool is_in_member; /* A gzip file is any number of members, and may end only between them. */
    uint64_t read_size, unzipped_size;
    z_stream stream; /* Its input is what is left of `ahead`, even if there is nothing to unzip. */
    uint8_t ahead[64 << 10];
};

static struct error *read_fully(struct source *source, uint8_t *bytes, size_t wanted, size_t *size)
{
    for (*size = 0; *size < wanted && !source->is_at_end;) {
        ssize_t count = read(source->fd, bytes + *size, wanted - *size);
        if (count < 0 && errno != EINTR)
            return error_new("%s", strerror(errno));
        source->is_at_end = count == 0;
        *size += count > 0 ? (size_t)count : 0;
    }
    source->read_size += *size;
    return NULL;
}

static struct error *read_ahead(struct source *source)
{
    size_t size;
    TRY(read_fully(source, source->ahead, sizeof source->ahead, &size));
    source->stream.next_in = source->ahead;
    source->stream.avail_in = (uInt)size;
    return NULL;
}

struct error *source_open(const char *path, struct source **opened)
{
    struct source *source = *opened = must_zalloc(sizeof *source);
    source->is_stdin = strcmp(path, "-") == 0;
    source->fd = source->is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0)
        return error_new("%s", strerror(errno));
    TRY(read_ahead(source));
    source->is_gzipped = source->ahead[0] == 0x1f && source->ahead[1] == 0x8b;
    if (source->is_gzipped && inflateInit2(&source->stream, GZIP_WINDOW_BITS) != Z_OK)
        return error_new("zlib could not start");
    return NULL;
}

void source_close(struct source *source)
{
    if (source->is_gzipped)
        inflateEnd(&source->stream);
    if (!source->is_stdin)
        close_pointee(&source->fd);
    free(source);
}

static struct error *unzip(struct source *source, uint8_t *bytes, size_t wanted, size_t *size)
{
    z_stream *stream = &source->stream;
    stream->next_out = bytes;
    stream->avail_out = (uInt)wanted;
    while (stream->avail_out) {
        if (!stream->avail_in)
            TRY(read_ahead(source));
        if (!stream->avail_in && !source->is_in_member)
            break;
        int status = inflate(stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return error_hint(error_new("its gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged"),
                              "Copy or make the file again.");
        source->is_in_member = status == Z_OK;
        if (!source->is_in_member)
            inflateReset(stream);
    }
    *size = wanted - stream->avail_out;
    source->unzipped_size += *size;
    if (source->unzipped_size > MIN_BOMB_SIZE &&
        source->unzipped_size / MAX_GZIP_RATIO > source->read_size - stream->avail_in)
        return error_hint(error_new("it unzips to over %d times its size, which is the limit", MAX_GZIP_RATIO),
                          "If you trust it, unzip it first.");
    return NULL;
}

struct error *source_read(struct source *source, void *bytes, size_t wanted, size_t *size)
{
    if (source->is_gzipped)
        return unzip(source, bytes, wanted, size);
    size_t taken = source->stream.avail_in < wanted ? source->stream.avail_in : wanted;
    uint8_t *rest = mempcpy(bytes, source->stream.next_in, taken);
    source->stream.next_in += taken;
    source->stream.avail_in -= (uInt)taken;
    TRY(read_fully(source, rest, wanted - taken, size));
    *size += taken;
    return NULL;
}

bool source_is_plain_file(const struct source *source)
{
    struct stat status;
    return !source->is_stdin && !source->is_gzipped && fstat(source->fd, &status) == 0 && S_ISREG(status.st_mode);
}
