/* Goes through a process's heap for the objects of one C++ class, a piece at a time.
 *
 * Python's own allocator keeps objects of one size together in pools, so only a pool's header has to be read to rule it
 * out. With any other allocator, every page is read. Pages that the process has never touched are left alone. */
#pragma once

#include "sampler/target/maps.h"
#include "sampler/task.h"

enum {
    HEAP_ALIGNMENT = 16,
    HEAP_MAX_UNIT_SIZE = 16384,
};

typedef ARRAY(uint64_t) heap_unit_list;

/* What to look for. The heap is taken in units, each of which is a pool or else a page. */
struct heap_quarry {
    uint64_t vtable;
    uint32_t unit_size;
    uint32_t block_size; /* Of the pools that can hold such an object; 0 if it is not in a pool. */
};

/* All zeros is one that has not begun. */
struct heap_sweep {
    struct maps maps;
    size_t entry;
    uint64_t address; /* How far it has come. */
};

/* For objects of `size` bytes. `relative` is the address of one that is no larger, from the same allocator. */
struct heap_quarry heap_quarry_like(const struct task_reading *reading, uint64_t vtable, uint64_t relative,
                                    size_t relative_size, size_t size);

/* Appends the units in which such an object begins, until the calling thread's CPU clock reaches `deadline_ns`. True if
 * it got to the end of the heap, and then the next call starts afresh. */
bool heap_sweep_continue(struct heap_sweep *sweep, const struct task_reading *reading, const struct heap_quarry *quarry,
                         uint64_t deadline_ns, heap_unit_list *found);

void heap_sweep_deinit(struct heap_sweep *sweep);
