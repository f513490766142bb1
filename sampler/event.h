/* What a backend reports, in time order: captures, and the changes to a process that are needed to read them. */
#pragma once

#include "bpf/shared.h"
#include "sampler/proc.h"
#include "symbolize/x86_64.h"

/* One thread at one instant, with all that could have changed by the time that we look at it. */
struct capture {
    uint32_t weight; /* How many periods it stands for. */
    enum whereabouts whereabouts;
    struct registers registers;
    struct stack_copy stack;
    ARRAY(uint64_t) kernel_frames; /* Leaf first. */
};

/* Code that was mapped. */
struct mapped_code {
    uint64_t start, end, file_offset;
    uint64_t inode;
    char *path;  /* NULL for anonymous memory. */
    int fd;      /* The file, or -1. */
    int root_fd; /* The process's root directory, or -1. */
};

enum event_type {
    EVENT_CAPTURE,
    EVENT_MAPPING,
    EVENT_PROGRAM, /* The process runs the program `name`, and nothing is mapped yet: an exec, or our first sight. */
    EVENT_FORK,    /* `tid` is a new thread of `pid`; if they are equal, a new process and a copy of `parent`. */
    EVENT_EXIT,    /* The whole process has gone. */
    EVENT_NOTE,
};

struct event {
    uint64_t ts_ns;
    enum event_type type;
    pid_t pid, tid;
    char name[PROC_NAME_SIZE]; /* The thread's. */
    union {
        struct capture capture;
        struct mapped_code mapping;
        pid_t parent;
        char *note;
    };
};

typedef ARRAY(struct event *) event_list;

struct event *event_new(enum event_type type, uint64_t ts_ns, pid_t pid, pid_t tid);
struct event *event_new_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `name` need not end in a NUL if it is PROC_NAME_SIZE long. */
void event_set_name(struct event *event, const char *name);

/* Accepts NULL. */
void event_free(struct event *event);
void event_list_deinit(event_list *list);
