/* How much more memory this process can take. Allocation fails only at a ulimit: past a cgroup's limit, or the
 * machine's memory, it succeeds, and the kernel then kills us or a neighbour. */
#pragma once

#include <stdint.h>

struct memory_room {
    uint64_t bytes;    /* UINT64_MAX if no limit can be read. */
    const char *limit; /* Which limit is the tightest, in words for a message. */
};

/* Cached files count as room, and swap does not. */
struct memory_room memory_room_find(void);
