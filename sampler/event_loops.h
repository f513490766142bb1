/* How a runtime's event loops are read. A loop is like a lock that each of its callbacks holds in turn: while one runs,
 * no other can. Only the backend's thread calls these, and the target runs on meanwhile. */
#pragma once

#include "base/array.h"
#include "symbolize/remote_cache.h"

struct runtime_instance;

struct loop_reading {
    bool is_running; /* A thread can leave its loop, and start another later. */
    bool is_in_callback;
    uint64_t pthread;
    uint64_t generation; /* Where two readings of this differ, another callback has begun between them. */
};

/* A key stands for the loops of one thread. It takes the place of a lock's address, so it has a bit that none has. */
#define LOOP_KEY_BIT (1ULL << 62)

typedef ARRAY(uint64_t) loop_key_list;

/* `loops` is the runtime's own, and lasts while one process runs one program. */
struct event_loops {
    void *(*open)(const struct runtime_instance *instance, pid_t pid);
    void (*close)(void *loops);

    /* Appends the key of each living thread that has been seen to run a loop. `tid` is any live thread. Returns NULL,
     * or a sentence for the user on why some are left out. */
    const char *(*find)(void *loops, pid_t tid, loop_key_list *keys);

    /* A key that the last find() did not give reads as all zeros. */
    struct loop_reading (*read)(void *loops, struct remote_cache *memory, uint64_t key);
};
