/* What the kernel has recorded of the processes that began while we were sampling a crowd. A process is looked at only
 * once it has a sample, and by then a short-lived one has gone from /proc. Nothing here opens a file. */
#pragma once

#include "sampler/event.h"

/* All zeros is an empty table. */
struct births {
    struct map by_pid;
    ARRAY(struct birth_end) ends; /* In time order. */
};

void births_deinit(struct births *births);

/* Takes in a process's EVENT_FORK, EVENT_PROGRAM, EVENT_MAPPING or EVENT_EXIT, in time order. */
void births_note(struct births *births, const struct event *event);

/* Forgets those that ended well before that time. */
void births_forget_ended(struct births *births, uint64_t settled_ns);

/* Appends an EVENT_PROGRAM and then an EVENT_MAPPING for each piece of code that the process has, as of the last event
 * that was noted. `name` is used unless the program's is known. */
void births_describe(const struct births *births, pid_t pid, const char *name, event_list *events);
