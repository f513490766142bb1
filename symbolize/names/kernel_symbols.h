/* Names of kernel functions, from /proc/kallsyms. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct kernel_symbols;

/* Fails, with the fix, if the addresses are hidden from us. */
MUST_CHECK struct error *kernel_symbols_load(const char *path, struct kernel_symbols **symbols);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* The function that contains `address`, without a clone suffix; or NULL. It lives as long as `symbols`. */
const char *kernel_symbols_lookup(const struct kernel_symbols *symbols, uint64_t address);
