#include "symbolize/names/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/memory.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static bool unpack_zlib(const char *packed, size_t packed_size, char *bytes, size_t size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool is_done =
        decompressor && libdeflate_zlib_decompress(decompressor, packed, packed_size, bytes, size, NULL) == 0;
    libdeflate_free_decompressor(decompressor);
    return is_done;
}

/* NULL unless the bytes unpack to just the size that their header claims. */
static char *unpack(const GElf_Chdr *compression, const char *packed, size_t packed_size)
{
    bool is_zstd = compression->ch_type == ELFCOMPRESS_ZSTD;
    size_t size = compression->ch_size, max_ratio = is_zstd ? 32768 : 1032; /* Of the formats. */
    if ((!is_zstd && compression->ch_type != ELFCOMPRESS_ZLIB) || size > MAX_DEBUG_BYTES ||
        size / max_ratio > packed_size)
        return NULL;
    AUTO_FREE char *bytes = malloc(size);
    if (!bytes)
        return NULL;
    memory_prefer_huge_pages(bytes, size);
    bool is_done = is_zstd ? ZSTD_decompress(bytes, size, packed, packed_size) == size
                           : unpack_zlib(packed, packed_size, bytes, size);
    return is_done ? TAKE_POINTER(bytes) : NULL;
}

bool inflate_section(struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
        return true;
    if (header.sh_type != SHT_PROGBITS || !gelf_getchdr(section, &compression))
        return false;
    /* Which of the two libdw asks for depends on its version. */
    Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
    if (!raw || !data || raw->d_size < sizeof compression)
        return false;
    AUTO_FREE char *bytes =
        unpack(&compression, (char *)raw->d_buf + sizeof compression, raw->d_size - sizeof compression);
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = compression.ch_size;
    if (!bytes || !gelf_update_shdr(section, &header))
        return false;
    raw->d_buf = data->d_buf = bytes;
    raw->d_size = data->d_size = compression.ch_size;
    raw->d_type = data->d_type = ELF_T_BYTE;
    ARRAY_PUSH(&file->inflated, TAKE_POINTER(bytes));
    return true;
}

struct elf_file *inflate_mini_debug_info(const struct elf_file *file)
{
    const uint64_t max_size = 256 << 20;
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, ".gnu_debugdata", &header);
    const Elf_Data *packed = section && header.sh_size < max_size ? elf_rawdata(section, NULL) : NULL;
    AUTO_CLOSE int fd = packed ? memfd_create("symbols", MFD_CLOEXEC) : -1;
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    if (fd < 0 || lzma_stream_decoder(&stream, max_size, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && stream.total_out < max_size) {
        uint8_t block[64 << 10];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        result = lzma_code(&stream, LZMA_FINISH);
        size_t size = sizeof block - stream.avail_out;
        if (write(fd, block, size) != (ssize_t)size)
            return NULL;
    }
    return result == LZMA_STREAM_END ? elf_file_open(TAKE_FD(fd), -1, file->path) : NULL;
}
