/* Tells from the frames of a sleeping Python thread which object of the threading module it waits for. */
#pragma once

#include "profile/wakes.h"
#include "symbolize/runtimes/python/locks/lock_objects.h"

struct python_wait {
    enum wait_kind kind; /* WAIT_NONE if it is no such object. */
    struct lock lock;    /* With no name. */
    uint64_t owner;      /* The pthread_t of an RLock's owner, or of the thread that is being joined; or 0. */
};

/* `thread` is the state of a thread that sleeps on the semaphore or PyMutex at `address`, which may be a Lock or an
 * RLock. But Condition.wait() makes a Lock just to sleep on it: then the result is the Semaphore that the thread is
 * acquiring, or else the Condition. In join(), it is the Thread. */
struct python_wait python_read_wait(struct python_reader *reader, uint64_t thread, uint64_t address);
