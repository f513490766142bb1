/* Runs the wall clock for either backend: its regular sweeps, and the polls and extra sweeps that time long holds. */
#pragma once

#include "sampler/capture/backend.h"
#include "sampler/capture/locks/release_watch.h"
#include "sampler/capture/sweep_clock.h"

struct sweep_driver {
    struct backend_context *context;
    event_list *events; /* Where a sweep's events go. */
    void *backend;
    bool can_use_watchpoints;

    /* Samples the threads that `clock` has yet to do, and says whether it got them all. */
    bool (*sweep)(void *backend, struct followed_process *process, uint64_t due_ns);

    /* The process's table of locks has changed, so what its threads hold must be found anew. */
    void (*on_locks_changed)(void *backend, struct followed_process *process);

    struct sweep_clock clock;
    uint64_t poll_due_ns;
    uint64_t rested_ns; /* When the CPU time that sweeps have taken will have been made up for. */
    bool has_slowed_down;
    struct file_owners file_owners;
    struct release_watches *release_watches; /* Or NULL. */
};

void sweep_driver_start(struct sweep_driver *driver);

/* Does what is due, and returns when more will be. */
uint64_t sweep_driver_turn(struct sweep_driver *driver);

/* Counts CPU time that was spent on a sweep's behalf, so that later sweeps leave the target enough. */
void sweep_driver_charge(struct sweep_driver *driver, uint64_t started_ns, uint64_t work_ns);

/* Once it is time to stop: sweeps once more, if whole periods have had no sweep to stand for them. */
void sweep_driver_wind_up(struct sweep_driver *driver);

/* Reports the holds that are still open, and takes every watchpoint away. */
void sweep_driver_stop(struct sweep_driver *driver);

/* To be called before the process, or the program that it runs, is forgotten. */
void sweep_driver_let_go(struct sweep_driver *driver, struct followed_process *process);
