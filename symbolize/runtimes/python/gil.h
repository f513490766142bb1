/* Reads a GIL from outside. It is built on the C library's condition variable, which differs between musl, glibc up to
 * 2.24 and later glibc. */
#pragma once

#include <stdint.h>

#include "symbolize/remote_cache.h"
#include "symbolize/runtimes/python/layout.h"

/* Whether the main interpreter runs with a GIL. A free-threaded build can turn its GIL on at any import, for good. */
bool python_has_gil(const struct python_layout *layout, pid_t tid, uint64_t runtime_address);

/* Where two readings of this differ, the GIL has been let go between them. */
uint64_t python_gil_generation(struct remote_cache *cache, const struct python_layout *layout, uint64_t gil);

/* Whether a thread that sleeps on that futex is waiting for the GIL. */
bool python_gil_has_futex(struct remote_cache *cache, const struct python_layout *layout, uint64_t gil, uint64_t futex);
