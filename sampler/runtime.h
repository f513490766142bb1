/* A runtime is an interpreter whose own frames perfspy can read. It has three lifetimes: `struct runtime` is its code,
 * `struct runtime_binary` what is known of one file, and `struct runtime_instance` its place in one process.
 * sampler/runtimes/registry.c lists them. */
#pragma once

#include "base/error.h"
#include "bpf/runtime_records.h"
#include "bpf/runtimes/ids.h"
#include "sampler/event_loops.h"
#include "sampler/runtimes/object_locks.h"
#include "sampler/upkeep.h"
#include "symbolize/namer.h"
#include "symbolize/remote_cache.h"
#include "symbolize/runtimes/thread_name.h"

struct capture;
struct census;
struct copied_code;
struct event;
struct lock_namer;
struct mapped_code;
struct runtime_settings;
struct task_kind;

/* It never changes once it is made, so both threads may read it. */
struct runtime_binary {
    const struct runtime *runtime;
    char version[32]; /* For messages. */
    void *details;    /* The runtime's own, to be freed with free(). NULL for a version that it cannot read. */
};

/* All zeros is none. A fork copies it, and an exec clears it. */
struct runtime_instance {
    const struct runtime_binary *binary;
    uint64_t load_bias;
};

/* How a thread is read from user space. */
struct runtime_reading {
    struct remote_cache *memory;
    struct map *sent_code;     /* The fingerprints of code that the pipeline has. */
    struct event_queue *queue; /* Other code goes straight into this. */
    bool reads_locals;
    bool wants_guards; /* See sampler/runtimes/object_locks.h. */
};

struct global_lock_reading {
    bool is_held;
    uint64_t release_address; /* The holder writes here when it lets go. */
    uint64_t holder_state;    /* See `borrowed_state` in struct runtime_result. */
    uint64_t holder_pthread;
    uint64_t generation; /* Where two readings of this differ, the lock has been let go between them. */
};

/* A lock that a thread must hold to run interpreted code, such as the GIL. */
struct global_lock {
    bool (*is_on)(const struct runtime_instance *instance, pid_t tid);
    uint64_t (*size)(const struct runtime_instance *instance);
    struct global_lock_reading (*read)(const struct runtime_instance *instance, struct remote_cache *memory,
                                       uint64_t address);

    /* Whether a thread that sleeps on that futex is waiting for the lock. */
    bool (*has_futex)(const struct runtime_instance *instance, struct remote_cache *memory, uint64_t address,
                      uint64_t futex);
};

struct runtime {
    const char *name;
    enum jit jit; /* What is to be said of the code that it generates. */

    /* The backend's thread calls these. */

    /* Fills in the version and the details, if the file holds this runtime. It must be quick for one that does not. */
    bool (*recognise)(const struct elf_file *file, struct runtime_binary *binary);
    const char *(*supported_versions)(void);
    void (*describe_for_bpf)(const struct runtime_instance *instance, struct runtime_settings *settings);

    /* Adds the frames of a thread that stands still to its capture, which has its ids, registers and pthread_t.
     * `state` is for the runtime to keep between the captures of one thread, and starts as 0. */
    void (*read_thread)(const struct runtime_instance *instance, const struct runtime_reading *reading,
                        struct event *event, uint64_t stack_start, uint64_t *state);

    /* Reads, through any live thread, the code of the frames that BPF could not name because a page was absent. */
    void (*name_unread_code)(const struct runtime_instance *instance, const struct runtime_reading *reading,
                             struct event *event, pid_t tid);

    /* The main thread calls these. `frames` is the runtime's own, and lasts for one recording. */

    void *(*open_frames)(struct namer *namer, upkeep *clients);
    void (*close_frames)(void *frames);

    /* Takes the bytes out of `code`. */
    void (*add_code)(void *frames, struct copied_code *code, uint64_t now_ns);

    /* Pushes the capture's interpreted frames. Unless `native` is NULL, its frames go between them in their true order,
     * less those of the interpreter that only pass calls on. */
    void (*push_frames)(void *frames, const struct capture *capture, const struct native_stack *native,
                        struct stack_builder *builder);

    /* Appends what it can read while the process runs on. `tid` is any live thread. */
    void (*read_thread_names)(const struct runtime_instance *instance, pid_t tid, runtime_thread_name_list *names);

    /* Likewise adds its objects to the census. Or NULL. */
    struct error *(*take_census)(const struct runtime_instance *instance, pid_t tid, struct census *census);

    const struct object_locks *object_locks;   /* Or NULL. */
    const struct global_lock *global_lock;     /* Or NULL. Either thread may use it. */
    const struct event_loops *event_loops;     /* Or NULL. */
    const struct lock_namer *lock_namer;       /* Or NULL. See sampler/lock_namer.h. */
    const struct task_kind *const *task_kinds; /* Ends in NULL. See sampler/task.h. */
};

/* By enum runtime_id. RUNTIME_NONE's is NULL. */
extern const struct runtime *const runtimes[RUNTIME_COUNT];

/* What has been recognised in the files that processes map, so that each is read only once. All zeros is nothing. */
struct runtime_binaries {
    struct map found;  /* By a hash of the build id and size, or else of the file's identity. */
    struct map others; /* Files with no runtime, by a hash of their identity: the offset of Go's slot, plus one. */
};

void runtime_binaries_deinit(struct runtime_binaries *binaries);

/* The runtime in the mapped file, which may be a version that cannot be read; or none. It lasts as long as `binaries`.
 * Go has no such runtime, as its frames are native ones, but this also sets `code->go`. */
struct runtime_instance runtime_find(struct runtime_binaries *binaries, struct mapped_code *code);

/* NULL if the process has no runtime, or one that never has such a lock. */
static inline const struct global_lock *global_lock_of(const struct runtime_instance *instance)
{
    return instance->binary ? instance->binary->runtime->global_lock : NULL;
}

/* NULL if the process has no runtime, or one that never has such loops. */
static inline const struct event_loops *event_loops_of(const struct runtime_instance *instance)
{
    return instance->binary ? instance->binary->runtime->event_loops : NULL;
}

static inline const struct lock_namer *lock_namer_of(const struct runtime_instance *instance)
{
    return instance->binary ? instance->binary->runtime->lock_namer : NULL;
}

/* NULL if the process has no runtime, or one without such locks. */
static inline const struct object_locks *object_locks_of(const struct runtime_instance *instance)
{
    return instance->binary ? instance->binary->runtime->object_locks : NULL;
}

static inline bool global_lock_is_on(const struct runtime_instance *instance, pid_t tid)
{
    return global_lock_of(instance) && global_lock_of(instance)->is_on(instance, tid);
}
