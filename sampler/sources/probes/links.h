/* Holds the descriptors that keep probes in place. Closing one takes the kernel up to a tenth of a second, which
 * threads can spend side by side. So each goes to a thread that has no other descriptor, and even SIGKILL closes all at
 * once. */
#pragma once

#include "base/array.h"

struct link;
typedef ARRAY(struct link *) link_list;

/* All zeros is an empty set. */
struct links {
    link_list arriving; /* Their descriptors are still in the shared table too. */
    link_list closing;
    size_t thread_count;
};

/* Takes over `fd`. */
struct link *links_add(struct links *links, int fd);

/* To be called soon after a batch of links_add(). */
void links_settle(struct links *links);

/* Empties `list`, and does not wait. */
void links_close(struct links *links, link_list *list);

/* Returns when all that were closed are gone. With no others open, nothing is then left to release. */
void links_await_closed(struct links *links);
