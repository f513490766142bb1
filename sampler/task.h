/* A task is a stack that a runtime schedules by itself, such as an asyncio task or a greenlet. A runtime has a
 * `struct task_kind` for each sort. sampler/capture/tasks/ decides which tasks to read and when, for every kind. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "bpf/runtime_records.h"

struct capture;
struct runtime_instance;
struct runtime_reading;

typedef address_list task_id_list;
typedef ARRAY(struct runtime_item) runtime_item_list;

enum task_state {
    TASK_WAITING,
    TASK_READY,   /* It waits only for its turn. */
    TASK_JOINING, /* It waits for other tasks, whose stacks continue its own and stand for its time. */
    TASK_RUNNING, /* Its own frames are in a thread's capture, and not here. */
    TASK_ENDED,   /* It has finished, or is no task of the program's own. Nothing else is filled in. */
    TASK_TORN,    /* It changed while it was read. Only `own_count` may be used, as a sign that it had frames. */
};

/* One task at one instant. */
struct task {
    const struct task_kind *kind;
    uint64_t id;
    enum task_state state;
    uint64_t pthread;        /* Of the thread that runs it, or 0 if that is not known. */
    runtime_item_list items; /* ITEM_FRAMEs, leaf first: its own, then those of each task that awaits it in turn. */
    uint32_t own_count;      /* How many of `items` are its own. */
    uint32_t running_count;  /* In a capture: how many of the innermost interpreted frames are its own, or 0 for all. */
    bool is_truncated;       /* `items` do not reach the root. */
    bool is_late;            /* In a capture: it had moved on, so `items` are those that tasks like it have had. */
    char *name;              /* If names are wanted: "Task-7". It may be NULL even so. */
    char *awaits;            /* If names are wanted: what it waits for, as "Task-9" or "Future"; or NULL. */

    uint64_t weight; /* How many periods it stands for. The sampler sets this. */
    /* The pipeline sets these for an observer: stacks of the profile, for all of `items` and for its own. */
    uint32_t stack, own_stack;
};

typedef ARRAY(struct task) task_list;

/* What a kind reads with. The process runs on meanwhile. */
struct task_reading {
    const struct runtime_instance *instance;
    const struct runtime_reading *code; /* For naming frames. Its cache has been begun, and lasts for this look. */
    pid_t pid, tid;                     /* `tid` is any live thread. */
    bool wants_names;
    bool is_only_look; /* As for `dump`: it may take longer, and only then is a task's `awaits` shown. */
    bool is_forked;    /* The process has not called exec since its fork. */
};

/* Only the backend's thread calls these. `self` is for one process, until it execs. */
struct task_kind {
    const char *name;   /* As JSON spells it: "asyncio". */
    const char *plural; /* In a sentence: "asyncio tasks". */
    const char *marker; /* The root frame of its samples: "[task]". */
    /* read() takes any id that once was a task's, as a new task is likely to have it before list() knows. */
    bool reuses_ids;

    void *(*open)(void);
    void (*close)(void *self);

    /* Whether the program seems to have such tasks now. It is asked about once a second, and must be cheap. */
    bool (*is_in_use)(void *self, const struct task_reading *reading);

    /* Begins a look, which is at each tick unless that costs too much. `ids` is as the last call left it, and empty at
     * first; this makes it hold every task. It may also hold zeros and tasks that have ended. The caller pays only for
     * the positions that change. Returns NULL, or a sentence for the user on why some tasks cannot be seen. */
    const char *(*list)(void *self, const struct task_reading *reading, task_id_list *ids);

    /* How many tasks the last list() knows that it missed. It may be NULL. */
    uint64_t (*count_unlisted)(void *self);

    /* Fills in `task`, which has its kind and id, and no items. After TASK_TORN it is called again at once, a few
     * times, so it must then read afresh. */
    void (*read)(void *self, const struct task_reading *reading, struct task *task);

    /* Whether the thread was running such a task in the capture, which is only microseconds old. If so, fills in `task`
     * as TASK_RUNNING, where `items` are those of the tasks that await it. It may be NULL, and needs no list() first.
     */
    bool (*find_running)(void *self, const struct task_reading *reading, const struct capture *capture,
                         struct task *task);
};

/* What one look at the tasks of one kind found. */
struct task_report {
    const struct task_kind *kind;
    task_list list;
    uint64_t torn_count, torn_weight; /* Of the tasks that are left out, as they changed each time they were read. */
    uint64_t unlisted_count, unlisted_weight; /* Of those that were not found in time. */
    uint64_t dropped_weight;                  /* Of those for which the queue had no room. */
    bool is_thinned_out;                      /* This is the first look that could not afford to read every task. */
};

/* Leaves only its kind and id. */
void task_deinit(struct task *task);
