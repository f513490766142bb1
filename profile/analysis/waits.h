/* Adds up the samples of threads that wait, by the code that waits. It needs no holder. */
#pragma once

#include "profile/profile.h"

/* The waits for one lock whose stacks have the same functions. Futexes that are known only by address are not
 * kept apart, as a thread may make a new one for each wait. */
struct wait_site {
    uint32_t lock;  /* The one that one sample waited longest for. */
    uint32_t stack; /* That sample's. */
    size_t lock_count, thread_count;
    uint64_t waited_ns;
    bool
        is_unexplained; /* The profile's holds leave a good part of the waiting for one of its locks unaccounted for. */
};

typedef ARRAY(struct wait_site) wait_site_list;

/* The most waiting first. The GIL is left out. */
wait_site_list waits_by_site(const struct profile *profile);
void wait_site_list_deinit(wait_site_list *sites);
