#include "render/export/gzip_writer.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct error *gzip_writer_init(struct gzip_writer *writer, FILE *stream)
{
    *writer = (struct gzip_writer){.stream = stream};
    int status = deflateInit2(&writer->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                              Z_DEFAULT_STRATEGY);
    return status == Z_OK ? NULL : error_new("cannot start to compress: %s", zError(status));
}

static void drain(struct gzip_writer *writer, int flush)
{
    unsigned char output[16384];
    do {
        writer->deflater.next_out = output;
        writer->deflater.avail_out = sizeof output;
        deflate(&writer->deflater, flush);
        fwrite(output, 1, sizeof output - writer->deflater.avail_out, writer->stream);
    } while (!writer->deflater.avail_out);
    writer->deflater.next_out = NULL;
}

void gzip_writer_add(struct gzip_writer *writer, const void *bytes, size_t size)
{
    writer->deflater.next_in = (Bytef *)bytes;
    writer->deflater.avail_in = (uInt)size;
    drain(writer, Z_NO_FLUSH);
}

void gzip_writer_finish(struct gzip_writer *writer)
{
    drain(writer, Z_FINISH);
    deflateEnd(&writer->deflater);
}
