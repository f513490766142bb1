/* Follows a process's code mappings by reading /proc again and again, which is all that a user without privilege can
 * do.
 *
 * Reading takes too long to do during every stop, so it is done just after. That is only ambiguous when code has been
 * unloaded; that one sample is then given up, and for a while the process's mappings are read during the stop. */
#pragma once

#include "sampler/event_queue.h"
#include "sampler/maps.h"
#include "sampler/ptrace/pacer.h"

struct maps_watch {
    pid_t pid;
    struct maps known;
    uint64_t program_inode, stack_start; /* Together they tell an exec. */
    uint64_t unstable_until_ns;
    struct pacer pacer;
};

void maps_watch_init(struct maps_watch *watch, pid_t pid);
void maps_watch_deinit(struct maps_watch *watch);

/* Call these two around the resumption of the thread `tid`; `maps` carries over from one to the other. The second
 * reports what changed, and says whether the mappings that the thread stopped with are now known. */
void maps_watch_while_stopped(struct maps_watch *watch, pid_t tid, struct maps *maps);
bool maps_watch_after_stop(struct maps_watch *watch, pid_t tid, uint64_t pc, struct maps *maps,
                           struct event_queue *queue);

/* Reports what has changed since the last look. */
void maps_watch_refresh(struct maps_watch *watch, struct event_queue *queue);
