/* Which parts of a process's memory can hold its heap. Reading a page that it has never touched would cost it memory.
 */
#pragma once

#include "sampler/target/maps.h"
#include "symbolize/remote_memory.h"

enum {
    PAGES_MIN_SIZE = 4096,
    PAGES_MAX_STEP_SIZE = 4 << 20,
    PAGES_MAX_STEP_UNITS = PAGES_MAX_STEP_SIZE / PAGES_MIN_SIZE,
};

bool pages_may_be_heap(const struct maps_entry *entry);

/* Lists the units from `start` to `end`, at most a step apart, whose first page has been written. `pagemap_fd` is of
 * /proc/PID/pagemap. Without it, this lists all. */
size_t pages_list_used(int pagemap_fd, uint64_t start, uint64_t end, uint32_t unit_size, struct remote_span *units);
