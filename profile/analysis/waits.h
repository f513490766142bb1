/* Adds up the samples of threads that wait, by the code that waits. It needs no holder. */
#pragma once

#include "profile/profile.h"

/* The waits for one lock whose stacks have the same functions. Futexes that are known only by address are not
 * kept apart, as a thread may make a new one for each wait. */
struct wait_site {
    uint32_t lock;  /* The lock of its heaviest sample. */
    uint32_t stack; /* The stack of that sample. */
    size_t lock_count, thread_count;
    uint64_t waited_ns;
    bool is_unexplained; /* For one of its locks, the listed holds explain under three quarters of the waiting. */
};

typedef ARRAY(struct wait_site) wait_site_list;

/* Sorted by waiting time, the longest first. Global locks are left out. The caller frees the items. */
wait_site_list waits_by_site(const struct profile *profile);
