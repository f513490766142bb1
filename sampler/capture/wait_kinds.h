/* Tells what kind of thing a thread waits for, from its system call and the descriptor that it passed. Futexes,
 * semaphores and file locks are told apart by locks/waits.c. */
#pragma once

#include "base/map.h"
#include "sampler/event.h"
#include "sampler/pacer.h"

/* All zeros is a new one. */
struct wait_kinds {
    struct map sockets; /* From the inode of an Internet socket to WAIT_SOCKET or WAIT_NETWORK. */
    struct pacer pacer; /* Of reading the kernel's tables of those. */
};

void wait_kinds_deinit(struct wait_kinds *kinds);

/* For a capture of a thread that is not on a CPU. */
enum wait_kind wait_kinds_read(struct wait_kinds *kinds, pid_t tid, const struct capture *capture);
