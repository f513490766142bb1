/* What a backend reports, in time order: captures, and the changes to a process that are needed to read them. */
#pragma once

#include "base/clock.h"
#include "bpf/shared.h"
#include "profile/inspection.h"
#include "sampler/lock_events.h"
#include "sampler/runtime.h"
#include "sampler/target/proc.h"
#include "sampler/task.h"
#include "symbolize/arch/registers.h"

/* A sampled allocation, or the part of it that was freed. */
struct heap_block {
    uint32_t key;  /* Tells it from the process's other live blocks. It is never 0. */
    uint64_t size; /* In a free, 0 stands for all of it. */
};

/* One thread at one instant, with all that could have changed by the time that we look at it. */
struct capture {
    uint64_t weight;         /* How many periods it stands for, or how many bytes. */
    uint64_t guessed_weight; /* The part of `weight` that may belong to another stack. */
    bool is_uncaught;        /* The thread made memory grow, but we have no stack for that. */
    struct heap_block block; /* If the thread is in the heap library, having allocated this. */
    enum thread_state state;
    enum whereabouts whereabouts;
    pid_t inner_tid;  /* The thread's id in its own PID namespace. */
    uint64_t pthread; /* 0 if that is not known. */
    uint64_t cgroup;  /* The id of its process's, in a crowd. */
    long system_call; /* The number of the call that the thread is in, or NOT_IN_SYSTEM_CALL. */
    struct registers registers;
    struct stack_copy stack;       /* Empty if interpreted frames are all that is wanted. */
    ARRAY(uint64_t) kernel_frames; /* Leaf first. */
    ARRAY(struct held_lock) held;  /* The watched locks that name the thread as their owner. */
    uint64_t held_loop;            /* The key of the watched event loop that the thread keeps busy, or 0. */
    struct lock_wait wait;
    enum wait_kind wait_kind; /* What its system call waits for. Only a sweep says. */
    struct runtime_result runtime;
    uint64_t runtime_state; /* As the runtime's read_thread() left it; 0 if BPF made the capture. */
    ARRAY(struct runtime_item) runtime_items;
    guard_list guards;        /* If asked for. Only the backend reads them. */
    struct task *task;        /* If asked for: the task that the thread is running, or NULL. */
    frame_locals_list locals; /* If asked for: the variables of each interpreted frame whose code is known. */
};

/* A thread that has not run since its last capture. */
struct repeat {
    pid_t tid;
    uint64_t weight;
    enum thread_state state;
};

/* What woke a thread that a sweep had found asleep, as in `struct wake`. */
struct wake_report {
    pid_t waker_pid, waker_tid;
    char waker_name[PROC_NAME_SIZE];
    enum wake_source source;
    enum wait_kind via;
};

/* A sample that is late by less than this, a period of the default rate, may stand for the periods that it missed.
 * Anything longer is a gap, and lost. */
#define BACKEND_MIN_GAP_NS (10 * NS_PER_MS)

/* A time for which the backend did not run, though it should have. */
struct gap {
    uint64_t duration_ns;
    uint64_t weight; /* The weight of the samples that were due meanwhile. */
};

/* The names and line table of a code object. */
struct copied_code {
    struct runtime_code header;
    ARRAY(uint8_t) bytes; /* The parts that the header lists, one after the other. */
};

/* Code that was mapped. */
struct mapped_code {
    uint64_t start, end, file_offset;
    uint64_t inode;
    char *path;                      /* NULL for anonymous memory. */
    int fd;                          /* The file, or -1. */
    int root_fd;                     /* The process's root directory, or -1. */
    pid_t relative;                  /* Or 0. If the process has gone, this one probably has the same root. */
    struct runtime_instance runtime; /* Set if the file holds an interpreter that we can read. */
    struct go_slot go;               /* Set if it holds Go's runtime. */
    bool may_be_moved_text; /* The memory may be a copy of a binary's code, put in its place, as for huge pages. */
    bool is_moved_text;     /* The backend or the pipeline has found it to be such a copy. */
    pid_t inner_pid;        /* For generated code: the pid in the process's own namespace, or 0. */
    uid_t owner;            /* For generated code: the process's user, who must own its perf map. */
};

enum event_type {
    EVENT_CAPTURE,
    EVENT_REPEATS,
    EVENT_RUNTIME_CODE, /* A code object. It comes before any capture that has its fingerprint. */
    EVENT_MAPPING,
    EVENT_CODE_LISTING, /* All the code that is mapped now. Anything else has been unmapped. */
    EVENT_PROGRAM, /* The process runs the program `name`, and nothing is mapped yet: an exec, or our first sight. */
    EVENT_FORK,    /* `tid` is a new thread of `pid`; if they are equal, a new process and a copy of `parent`. */
    EVENT_EXIT,    /* The whole process has gone. */
    EVENT_LOCK_CHANGE, /* `tid` now holds a lock that records no owner; if that is 0, nobody does. */
    EVENT_LOCK_SHARING,
    EVENT_HOLD,      /* A long hold of a lock by `tid`. */
    EVENT_HELD_TIME, /* For how long a lock was held since the last such event. */
    EVENT_RESIDENT,  /* The size of the process, at first and when it has changed. */
    EVENT_GAP,       /* A gap in sampling has just ended. */
    EVENT_NOTE,
    EVENT_WAKE, /* The first wake of `tid` since its last sample, which found it asleep. */
    EVENT_TASKS,
    EVENT_LOOP,
    EVENT_FREE,
    EVENT_CGROUP, /* The process is in the cgroup at that path, until another such event or an EVENT_PROGRAM. */
};

struct event {
    uint64_t ts_ns;
    enum event_type type;
    pid_t pid, tid;
    char name[PROC_NAME_SIZE]; /* The kernel's name for the thread. */
    bool is_passing;           /* For EVENT_NOTE: see profile_add_passing_note(). */
    uint16_t tick;             /* For the captures and repeats of a sweep: as in `struct sample`. */
    union {
        struct capture capture;
        ARRAY(struct repeat) repeats;
        struct copied_code code;
        struct mapped_code mapping;
        struct code_listing listing;
        struct lock_change change;
        struct lock_sharing sharing;
        struct loop_change loop;
        struct hold_report hold;
        struct held_time held_time;
        struct gap gap;
        struct wake_report wake;
        struct task_report tasks;
        struct heap_block freed;
        uint64_t resident_bytes;
        pid_t parent;
        char *note;
        char *cgroup;
    };
};

typedef ARRAY(struct event *) event_list;

struct event *event_new(enum event_type type, uint64_t ts_ns, pid_t pid, pid_t tid);
struct event *event_new_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline struct event *event_make_passing(struct event *note)
{
    note->is_passing = true;
    return note;
}

/* `name` need not end in a NUL if it is PROC_NAME_SIZE long. */
void event_set_name(struct event *event, const char *name);

/* Sets a capture's thread and registers from what a BPF program wrote. */
void event_set_thread(struct event *event, const struct thread_identity *thread, const void *saved_registers);

/* Adds to a capture's interpreted items or its guards, or for ITEM_RESTART takes them all away. */
void capture_add_runtime_item(struct capture *capture, const struct runtime_item *item);

/* Accepts NULL. */
void event_free(struct event *event);
void event_list_deinit(event_list *list);
