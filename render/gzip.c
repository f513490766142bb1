#include "render/gzip.h"

#include <limits.h>
#include <zlib.h>

#include "base/memory.h"

/* zlib's gzwrite() needs a descriptor, which a stream in memory does not have. */
struct error *gzip_write(const void *bytes, size_t size, FILE *stream)
{
    if (size > INT_MAX)
        return error_new("cannot compress more than 2 GB");
    const int gzip_window_bits = MAX_WBITS + 16;
    CLEANUP(deflateEnd) z_stream zip = {.next_in = (Bytef *)bytes, .avail_in = (uInt)size};
    int status =
        deflateInit2(&zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    zip.avail_out = (uInt)deflateBound(&zip, size);
    AUTO_FREE Bytef *zipped = zip.next_out = must_alloc(zip.avail_out);
    if (status != Z_OK || (status = deflate(&zip, Z_FINISH)) != Z_STREAM_END)
        return error_new("cannot compress: %s", zError(status));
    fwrite(zipped, 1, zip.total_out, stream);
    return NULL;
}
