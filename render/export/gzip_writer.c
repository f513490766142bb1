#include "render/export/gzip_writer.h"

#include <limits.h>
#include <zlib.h>

#include "base/memory.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct error *gzip_write(const void *bytes, size_t size, FILE *stream)
{
    if (size > INT_MAX)
        return error_new("cannot compress more than 2 GB");
    CLEANUP(deflateEnd) z_stream zip = {.next_in = (Bytef *)bytes, .avail_in = (uInt)size};
    int status =
        deflateInit2(&zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    zip.avail_out = (uInt)deflateBound(&zip, size);
    AUTO_FREE Bytef *zipped = zip.next_out = must_alloc(zip.avail_out);
    if (status != Z_OK || (status = deflate(&zip, Z_FINISH)) != Z_STREAM_END)
        return error_new("cannot compress: %s", zError(status));
    fwrite(zipped, 1, zip.total_out, stream);
    return NULL;
}
