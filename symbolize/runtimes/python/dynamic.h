/* Asks a binary's hash table about one symbol, without reading any table whole. */
#pragma once

#include "symbolize/elf_file.h"

/* False only if the binary certainly exports no symbol of that name. */
bool dynamic_may_export(const struct elf_file *file, const char *name);
