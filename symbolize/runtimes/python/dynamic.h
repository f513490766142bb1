/* Quick questions to a binary's dynamic section, which read no table whole. */
#pragma once

#include "symbolize/elf_file.h"

/* The value of the first entry with that tag, or 0. */
uint64_t dynamic_value(const struct elf_file *file, int64_t tag);

/* False only if the binary certainly exports no symbol of that name. */
bool dynamic_may_export(const struct elf_file *file, const char *name);
