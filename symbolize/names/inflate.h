/* Unpacks compressed sections ahead of libdw. That is most of the time that it takes to open a debug file, and
 * libdeflate does it in less than half of zlib's. libelf knows zstd only from 0.189, and only if it was built to. */
#pragma once

#include "symbolize/elf_file.h"

/* Sparse files and compressed sections can claim any size at no cost to their author. */
#define MAX_DEBUG_BYTES (UINT64_C(8) << 30)

/* The file owns the result. False if the section is compressed, and stays so. */
bool inflate_section(struct elf_file *file, Elf_Scn *section);

/* The file of symbols that Fedora's and Android's binaries have in their .gnu_debugdata, or NULL. */
struct elf_file *inflate_mini_debug_info(const struct elf_file *file);
