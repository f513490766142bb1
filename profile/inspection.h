/* Every thread of a target as it was at about one instant, for `perfspy dump`. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct local_variable {
    char *name;
    char *value; /* As the language would print it, cut short with "..."; "<TYPE at 0xADDRESS>" for other types. */
    bool is_argument;
};

typedef ARRAY(struct local_variable) local_list;
typedef ARRAY(local_list) frame_locals_list;

/* Each thread waits for the next, and the last for the first. */
typedef ARRAY(pid_t) wait_cycle;

struct inspected_thread {
    struct sample sample;  /* Its thread, state and stack, in the inspection's profile. */
    ARRAY(uint32_t) holds; /* Locks of the profile, the GIL among them. The one that it waits for is in `sample`. */
    pid_t blocker;         /* The tid of the thread that holds what it waits for, or 0 if that is not known. */
    pid_t inner_tid, inner_blocker;    /* The same in its own PID namespace. */
    uint64_t pthread, blocker_pthread; /* The same as a runtime's locks record it, or 0. */
    bool awaits_exit;                  /* It waits for the thread `blocker` to end, rather than for a lock. */
    bool awaits_shared_lock;           /* Its blocker may be in another process. */
    bool may_give_up;                  /* Its wait has a timeout. */
    frame_locals_list locals;          /* If asked for: a list for each interpreted frame of the stack, leaf first. */
};

/* An asyncio task or a greenlet. */
struct inspected_task {
    pid_t pid, tid;            /* The thread is the one that runs it, or else the main thread. */
    const char *kind, *plural; /* "asyncio", "asyncio tasks" */
    const char *state;         /* "waiting", "ready" or "running" */
    uint32_t name, awaits;     /* Strings of the profile, which may be empty. */
    uint32_t stack, own_stack; /* The first starts at the tasks that await it. */
    uint64_t id, pthread;      /* Addresses in its process. */
};

struct inspected_process {
    pid_t pid;
    char *command;
    const char *runtime_name; /* Such as "Python"; NULL unless it runs one that we can read. */
    char *runtime_version;
    bool has_global_lock;
};

struct inspection {
    struct profile profile;                    /* Its notes say what could not be seen. */
    ARRAY(struct inspected_process) processes; /* Parents first. */
    ARRAY(struct inspected_thread) threads;    /* In the order of their processes; the main thread, then by tid. */
    ARRAY(struct inspected_task) tasks;        /* In the order of inspected_task_compare_place(), then by name. */
    ARRAY(wait_cycle) deadlocks;               /* Those that were seen twice in a row. */
    bool keeps_command_line;                   /* As in the options. */
};

/* Gives 0 for tasks of one thread and kind that have the same state and stack. */
int inspected_task_compare_place(const struct inspected_task *a, const struct inspected_task *b);

void local_list_deinit(local_list *locals);
void inspection_deinit(struct inspection *inspection);
