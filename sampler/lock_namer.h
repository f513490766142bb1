/* The names of the locks that are objects of a runtime, such as Python's threading.Lock. */
#pragma once

#include "base/map.h"
#include "profile/wakes.h"
#include "sampler/lock_events.h"
#include "symbolize/remote_cache.h"

struct runtime_instance;

struct lock_namer {
    /* For the backend's thread. A thread, whose `state` is as read_thread() left it, sleeps on the semaphore or mutex
     * at `address`. If that is part of an object of the runtime, this fills in `wait`; otherwise it returns WAIT_NONE.
     */
    enum wait_kind (*read_wait)(const struct runtime_instance *instance, struct remote_cache *memory, uint64_t state,
                                uint64_t address, struct lock_wait *wait);

    /* The main thread calls the rest while the process runs on. `tid` is any live thread. A `heap` is the runtime's
     * own, and keeps what it has read until it is closed. */
    void *(*open_heap)(const struct runtime_instance *instance, pid_t tid);
    void (*close_heap)(void *heap);

    /* Searches the heap, and appends each lock that it finds. Several may have the same name. Where every object has a
     * mutex, only those that are taken, or whose addresses are in `met`, are listed. */
    void (*list)(void *heap, const struct map *met, lock_list *locks);

    /* As lock_resolve(). Unless `may_search`, it fails with EBUSY where it would have to search the heap.
     * `may_lack_some` is set if the name may stand for more, in parts of the heap that were too large to read. */
    struct error *(*resolve)(void *heap, const char *name, bool may_search, lock_list *locks, bool *may_lack_some);
};
