/* Views of a profile's log of the heap. */
#pragma once

#include "profile/profile.h"

/* Replaces the samples of a profile of the heap with what its mode asks for: the blocks that are live at the end or at
 * the peak, or all of them. A sample has the time at which its block was allocated. Other profiles are left alone. */
void heap_make_samples(struct profile *profile);

struct heap_total {
    uint32_t thread, stack;
    double allocated_objects, allocated_bytes;
    double live_objects, live_bytes;
};

typedef ARRAY(struct heap_total) heap_total_list;

/* By thread and stack, for the caller to free. The first goes by the changes before that time. In the second, what is
 * live is that at the peak if the mode says so, and otherwise at the end. */
heap_total_list heap_totals_before(const struct profile *profile, uint64_t ts_ns);
heap_total_list heap_totals(const struct profile *profile);

/* The change that carries what is live of a total into a profile that begins at that time. */
struct heap_change heap_total_carry(const struct heap_total *total, uint64_t start_ns);

/* Adds what `part` has live, and nothing as allocated; or what it has allocated, and nothing as live. `sum` has no
 * timeline, and one thread for all. */
void heap_add_live(struct profile *sum, const struct profile *part);
void heap_add_allocated(struct profile *sum, const struct profile *part);
