/* Keeps a process's event loops among its watched locks, and reads them as locks. All zeros is a start. */
#pragma once

#include "sampler/event.h"

struct followed_process;
struct lock_reading;
struct lock_table;

struct loop_watch {
    bool is_wanted;
    bool has_any; /* The table of locks has a loop. */
    bool has_reported_problem;
    const struct event_loops *kind;
    void *loops;     /* The runtime's own, or NULL. */
    bool is_hurried; /* The next search is due with no rest. */
    uint64_t opened_ns, search_due_ns;
    struct map keys_by_pthread;
    struct map running; /* The keys of the loops that the pipeline takes to be running. */
};

void loop_watch_deinit(struct loop_watch *watch);

/* Looks for loops if that is due, and appends an EVENT_LOOP for each that has started or stopped. */
void loop_watch_update(struct followed_process *process, event_list *events);

/* For lock_table_read(). A loop is held while it is in a callback. */
struct lock_reading loop_watch_read(struct lock_table *table, uint64_t key);

/* Sets `held_loop` in a capture that has only just been made. */
void loop_watch_mark(struct lock_table *table, struct event *event);
