/* The target's threads. Samples tell what they did; /proc tells their state, and lists those that have no samples. */
#pragma once

#include <sys/types.h>

#include "cmd/cli/options.h"
#include "profile/profile.h"

struct thread_row {
    pid_t pid, tid;
    const char *name;
    const char *state; /* "running", "sleeping", "disk", "stopped", "exited", or "unknown" until it has been read. */

    /* Fractions of the recent time: on a CPU, holding a watched lock, and waiting for a lock. */
    double cpu, holding, waiting;
    double weight; /* Of its recent samples. */

    bool has_sampled_name;    /* A sample's name may be the runtime's, which is better than the kernel's. */
    uint64_t read_ns;         /* When /proc was last read for it, or 0. */
    uint64_t mark_ns, cpu_ns; /* An earlier moment and the thread's CPU time then, or 0 and 0. */
    double charged_cpu;       /* Its share of a CPU by the kernel's count, just before `mark_ns`. */
};

/* All zeros is an empty one. */
struct thread_list {
    ARRAY(struct thread_row) rows;
    struct interner names;
    struct map by_tid; /* The index of each row, plus one. */
};

/* Adds, by tid, the time for which each thread of a profile with a timeline held any lock. */
void thread_list_add_holding(struct map *holding_ns, const struct profile *profile);

/* Initialises `table` with the threads of the process `pid`, and of those in `earlier` and `recent`. Only so many are
 * read from /proc in one call: the busy ones, and then those that have waited longest. */
void thread_list_init(struct thread_list *table, const struct thread_list *earlier, const struct profile *recent,
                      const struct map *holding_ns, pid_t pid);

/* A copy with the threads that --thread allows. */
struct thread_list thread_list_choose(const struct thread_list *table, const text_list *globs);
void thread_list_deinit(struct thread_list *table);
