/* Unpacks a debug file's sections ahead of libdw. That is most of the time that it takes to open one, and libdeflate
 * does it in less than half of zlib's. */
#pragma once

#include "symbolize/elf_file.h"

/* The file owns the results. A section that this cannot unpack is left for libelf. */
void inflate_debug_sections(struct elf_file *file);
