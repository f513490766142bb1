/* Asks dpkg's database, in the root of the process that mapped a binary, where the binary came from. */
#pragma once

#include "symbolize/elf_file.h"

/* The package that holds the debug file of `file`, for the caller to free; or NULL if no package installed it. */
char *debian_debug_package(const struct elf_file *file);
