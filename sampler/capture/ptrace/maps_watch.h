/* Follows a process's code mappings by reading /proc again and again, which is all that a user without privilege can
 * do.
 *
 * Reading takes too long to do during every stop, so it is done just after. That is only ambiguous when code has been
 * unloaded; that one sample is then given up, and for a while the process's mappings are read during the stop. */
#pragma once

#include "sampler/capture/backend.h"
#include "sampler/capture/ptrace/thread_table.h"
#include "sampler/target/maps.h"

struct maps_watch {
    struct backend_context *context;
    pid_t pid;
    bool is_of_one_program; /* Its user sees an exec by other means, and then starts a new watch. */
    struct maps known;
    uint64_t program_inode, stack_start; /* A change in either shows an exec. */
    uint64_t unstable_until_ns, read_ns;
    struct pacer pacer;
};

void maps_watch_init(struct maps_watch *watch, struct backend_context *context, pid_t pid);
void maps_watch_deinit(struct maps_watch *watch);

/* These report what has changed since the last look. `tid` is any live thread. This one says if code was unloaded. */
bool maps_watch_refresh(struct maps_watch *watch, pid_t tid);

/* Whether nothing has been read yet. */
static inline bool maps_watch_is_new(const struct maps_watch *watch)
{
    return !watch->known.text;
}

/* Reads the mappings only if code has been coming and going, and says whether it did. */
bool maps_watch_if_unstable(struct maps_watch *watch, pid_t tid);

/* Reads the mappings only if `pc` is in no known code, or if a reading is due and the thread may have loaded code.
 * False if code was unloaded. */
bool maps_watch_check(struct maps_watch *watch, struct watched_thread *thread, uint64_t pc);
