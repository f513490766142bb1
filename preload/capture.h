/* Copies the calling thread, for perfspy to unwind and name. Every call here needs the ring's lock. */
#pragma once

#include <stddef.h>
#include <sys/uio.h>

#include "preload/wire.h"

/* The record lacks only what it says of the block, and lasts until the next call. */
struct heap_sample_record *capture_thread(uint64_t now_ns);

/* Reads our own memory through the kernel, so that a bad address fails and does not fault. Returns how many bytes came
 * before the first such address. */
size_t capture_read(const struct iovec *to, const struct iovec *from, size_t count);
size_t capture_read_range(void *buffer, uint64_t address, size_t size);
