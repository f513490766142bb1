/* Names the stubs through which a binary calls other libraries, by the GOT slot that each jumps through. */
#pragma once

#include "symbolize/names/symbol_table.h"

struct plt;

/* Both arguments must outlive the result. */
struct plt *plt_open(const struct elf_file *file, const struct symbol_table *symbols);
void plt_close(struct plt *plt);

/* The symbol, still mangled, that the stub at this address leads to; or NULL. */
const char *plt_lookup(struct plt *plt, uint64_t elf_address);
