/* Learns which code runs only with a lock held.
 *
 * While a woken waiter has yet to run, other threads can take and release the lock and wake nobody, so the next
 * releaser says nothing of who has it. A holder that keeps a CPU busy brings that about, and would escape much of its
 * blame. But the other ticks show what the lock's holders run, and what its bystanders do. */
#pragma once

#include <stdbool.h>

#include "base/map.h"

enum {
    MAX_LOCKS_OF_A_PLACE = 8
};

/* Counts of the samples at one place in the code, at the ticks when one lock had waiters. */
struct section {
    uint32_t lock;
    uint32_t releaser_count; /* Those of the thread that then released the lock. */
    uint32_t settled_count;  /* All those at ticks whose holder is known, including the above. */
    uint32_t open_count;     /* Those at ticks when a woken waiter had yet to run. */
};

struct section_list {
    struct section items[MAX_LOCKS_OF_A_PLACE];
    size_t count;
};

/* All zeros is an empty one. */
struct critical_sections {
    struct map places;
};

void critical_sections_deinit(struct critical_sections *sections);

/* Counts a sample of the lock's next releaser. `place` is any number that stands for its code. */
void critical_sections_add_releaser(struct critical_sections *sections, uint64_t place, uint32_t lock);

/* The locks that were released by a thread that had been at the place, or NULL. The caller adds the other counts. */
struct section_list *critical_sections_at(const struct critical_sections *sections, uint64_t place);

/* Whether a thread at the place may be taken to hold the lock. */
bool section_is_critical(const struct section *section);
