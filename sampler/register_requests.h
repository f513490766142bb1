/* The sleeping threads for which the pipeline asks the backend for all registers, as their stacks cannot be unwound for
 * sure from the few that /proc has. All zeros is an empty set. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* A request that another overwrites is made again at that thread's next capture. */
struct register_requests {
    _Atomic pid_t tids[1024];
};

static inline _Atomic pid_t *register_requests_slot(struct register_requests *requests, pid_t tid)
{
    return &requests->tids[(size_t)tid % (sizeof requests->tids / sizeof *requests->tids)];
}

static inline void register_requests_add(struct register_requests *requests, pid_t tid)
{
    *register_requests_slot(requests, tid) = tid;
}

static inline bool register_requests_has(struct register_requests *requests, pid_t tid)
{
    return *register_requests_slot(requests, tid) == tid;
}
