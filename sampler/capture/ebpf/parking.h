/* Keeps sweeps cheap in a process with many sleeping threads. Even a glance at each one's task costs a cache miss, so
 * those that stay asleep are parked: a tracepoint tells us when one is woken. All zeros is an empty one. */
#pragma once

#include "sampler/capture/ebpf/program.h"
#include "sampler/capture/sweep_clock.h"

struct parking {
    ARRAY(struct repeat) threads;
};

/* For a thread that has been swept in the sweep that is under way. False if it has been woken since it was listed. */
bool parking_add(struct parking *parking, struct program *program, pid_t tid, enum thread_state state);

/* Appends a repeat for each thread that is still asleep, and takes the others out into `woken`. Returns how many
 * threads the process has, or 0 if that is not known. */
size_t parking_sweep(struct parking *parking, struct program *program, const struct sweep_clock *clock,
                     struct event *repeats, pid_list *woken);
