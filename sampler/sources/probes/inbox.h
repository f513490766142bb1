/* All that the watcher's thread and the pipeline's share. Either may empty the kernel's ring into it. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/error.h"
#include "sampler/capture/ebpf/ring_map.h"
#include "sampler/sources/probes/traced_function.h"

struct hit {
    struct probe_hit probe;
    const struct traced_function *function; /* NULL for a thread's exit. */
    union {
        struct qt_detail qt;
        struct budget_detail budget;
    };
};

typedef ARRAY(struct hit) hit_list;
typedef ARRAY(char *) note_list;

struct inbox {
    pthread_mutex_t lock;
    struct ring_map ring;
    ARRAY(const struct traced_function *) functions; /* By id. */
    hit_list hits;                                   /* For the pipeline. */
    hit_list requests;                               /* For the watcher: those that may call for a change of probes. */
    note_list notes;
    struct map program_times; /* By pid: when it last forked or ran a program. */
};

/* It must not move. Whether or not this fails, inbox_close() releases what there is. */
MUST_CHECK struct error *inbox_open(struct inbox *inbox, int ring_fd);
void inbox_close(struct inbox *inbox);

/* Gives the function its id. */
void inbox_add_function(struct inbox *inbox, struct traced_function *function);

void inbox_add_note(struct inbox *inbox, const char *format, ...) PRINTF_LIKE(2);

void inbox_set_program_time(struct inbox *inbox, pid_t pid, uint64_t ts_ns);
uint64_t inbox_program_time(struct inbox *inbox, pid_t pid);

/* Forgets the process's time, unless that is later than `ended_ns`, as when the pid is in use again. */
void inbox_forget_program_time(struct inbox *inbox, pid_t pid, uint64_t ended_ns);

/* The caller frees what these give. Each thread's hits are in order. */
hit_list inbox_take_hits(struct inbox *inbox);
hit_list inbox_take_requests(struct inbox *inbox);
note_list inbox_take_notes(struct inbox *inbox);
