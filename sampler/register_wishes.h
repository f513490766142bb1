/* The one thing that the pipeline tells a backend: that a sleeping thread's stack cannot be unwound for sure from the
 * few registers that /proc has. All zeros is an empty set. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* A wish that another overwrites is made again at that thread's next capture. */
struct register_wishes {
    _Atomic pid_t tids[1024];
};

static inline _Atomic pid_t *register_wishes_slot(struct register_wishes *wishes, pid_t tid)
{
    return &wishes->tids[(size_t)tid % (sizeof wishes->tids / sizeof *wishes->tids)];
}

static inline void register_wishes_add(struct register_wishes *wishes, pid_t tid)
{
    *register_wishes_slot(wishes, tid) = tid;
}

static inline bool register_wishes_has(struct register_wishes *wishes, pid_t tid)
{
    return *register_wishes_slot(wishes, tid) == tid;
}
