/* Looks at every thread of the target once, whether it runs, sleeps or is stopped. */
#pragma once

#include "sampler/recorder.h"
#include "sampler/target/proc.h"
#include "symbolize/runtimes/python/locals.h"

typedef ARRAY(python_local_list) frame_locals_list;

struct inspected_thread {
    struct sample sample;  /* Its thread, state and stack, in the inspection's profile. */
    ARRAY(uint32_t) holds; /* Locks of the profile, the GIL among them. The one that it waits for is in `sample`. */
    pid_t blocker;         /* The tid of the thread that holds what it waits for, or 0 if that is not known. */
    pid_t inner_tid, inner_blocker; /* The same in its own PID namespace. */
    bool awaits_shared_lock;        /* Its blocker may be in another process. */
    frame_locals_list locals; /* If asked for: a list for each FRAME_INTERPRETED frame of the stack, leaf first. */
};

struct inspected_process {
    pid_t pid;
    char *command;
    char *python_version; /* NULL unless it runs a Python that we can read. */
    bool has_gil;
};

struct inspection {
    struct profile profile;                    /* Its notes say what could not be seen. */
    ARRAY(struct inspected_process) processes; /* Parents first. */
    ARRAY(struct inspected_thread) threads;    /* In the order of their processes; the main thread, then by tid. */
    ARRAY(pid_list) deadlocks; /* Each thread waits for the next, and the last for the first. Seen twice in a row. */
    bool keeps_command_line;   /* As in the options. */
};

/* Of the options, it takes the pids, backend, subprocesses, kernel, native, reads_locals, thread globs and debug
 * search. Call inspection_deinit() even if this fails. SIGCHLD and SIGTSTP must be blocked. */
MUST_CHECK struct error *inspect(const struct recorder_options *options, struct inspection *inspection);
void inspection_deinit(struct inspection *inspection);
