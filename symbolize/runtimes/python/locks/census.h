/* Finds the locks of a Python process by following references from its modules, and then from its threads' frames. It
 * goes breadth first, so each object is reached by one of the shortest ways, which is what names it. */
#pragma once

#include "symbolize/runtimes/python/locks/references.h"

#define PYTHON_LEAST_USEFUL_BUDGET (1U << 20) /* In bytes that a search may still read. */

/* What a name means by the object that it leads to. */
enum python_aspect {
    ASPECT_LOCK,      /* A lock or a semaphore. */
    ASPECT_CONDITION, /* What a Condition's wait() waits for, rather than its lock. */
    ASPECT_MUTEX,     /* The PyMutex that each object has in a free-threaded build. */
    ASPECT_COUNT
};

/* How such a name begins. */
extern const char *const python_aspect_prefixes[ASPECT_COUNT];

struct python_node {
    struct python_reference reference; /* That led to it. A root has only a target, and a module its name as a label. */
    const struct python_shape *shape;  /* NULL for a frame. */
    uint32_t parent;                   /* Its own index if it is a root. */
    bool is_mutex_taken;               /* See ASPECT_MUTEX. */
};

struct python_census {
    ARRAY(struct python_node) nodes;
    bool is_cut; /* There were too many objects to look at them all. */
};

void python_census_take(struct python_heap *heap, struct python_census *census);
void python_census_deinit(struct python_census *census);

/* Appends each lock, semaphore and condition. A name starts at the nearest module, class or function on the way:
 * "app.db_lock", "Pool._lock", "main.shards[3]". So several locks can have the same one. An object's own mutex is
 * listed only if it was taken, or its address is a key of `met`, which may be NULL. */
void python_census_list(struct python_heap *heap, const struct python_census *census, const struct map *met,
                        lock_list *locks);

/* Fills in all of `lock` but its name, if the object itself has that aspect. */
bool python_read_aspect(struct python_heap *heap, uint64_t object, enum python_aspect aspect, struct lock *lock);
