/* Keeps sweeps cheap in a process with many sleeping threads. Listing a thread takes the kernel ten times as long as
 * checking that it is still asleep, so those that stay asleep are parked, and only checked. All zeros is an empty one.
 */
#pragma once

#include "sampler/ebpf/program.h"
#include "sampler/sweep_clock.h"

struct parking {
    ARRAY(struct sleeper) sleepers;
    ARRAY(struct repeat) repeats; /* For the same threads. */
    struct sweep_mark swept;      /* Of them all. */
};

/* The thread has been swept in the sweep that is under way. */
void parking_add(struct parking *parking, const struct sweep_clock *clock, const struct thread_listing *listing,
                 enum thread_state state);

/* Appends a repeat for each thread that is still asleep, and takes the others out into `stirred`. Returns how many
 * threads the process has, or 0 if that is not known. */
size_t parking_check(struct parking *parking, struct program *program, const struct sweep_clock *clock,
                     struct event *repeats, pid_list *stirred);

void parking_deinit(struct parking *parking);
