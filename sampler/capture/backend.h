/* The one interface of the backends. They only capture: what they see goes into the queue, in time order. */
#pragma once

#include "base/clock.h"
#include "sampler/capture/followed.h"
#include "sampler/capture/wait_kinds.h"
#include "sampler/event_queue.h"
#include "sampler/options.h"
#include "sampler/register_requests.h"

/* How long a backend may sit on events. Fewer wake-ups cost less; a file must be opened before its process is gone. */
#define BACKEND_BATCH_NS (25 * NS_PER_MS)

/* The backend's thread owns all of this while it runs, except for the queue's far end, the atomics and the last two. */
struct backend_context {
    const struct scope *scope;
    const struct sampling *sampling;
    const struct stack_choices *stacks;
    const struct lock_options *locks;
    struct calibration *calibration;          /* Or NULL. See struct recorder_options. */
    struct program **kept_program;            /* Where loaded BPF programs wait for the next recording, or NULL. */
    struct runtime_binaries runtime_binaries; /* The pipeline's images point into these. */
    struct task_options tasks;
    struct event_queue queue;
    struct followed followed;
    struct wait_kinds wait_kinds;
    bool has_wakes;           /* The backend reports them. Set by open(). */
    int stop_fd;              /* Readable when run() should return. */
    _Atomic uint64_t stop_ns; /* When that is, or UINT64_MAX. */
    uint64_t file_limit;
    int vdso_fd; /* The one copy that stands for every process's, once `has_vdso`. */
    bool has_vdso;
    atomic_bool is_finished;
    atomic_bool lacks_heap_library; /* No process has had it yet. */
    uint64_t tallies[TALLY_COUNT];
    uint64_t swept_weight, passed_over_weight, pending_weight; /* As in a backend_progress. */
    uint64_t stopped_ns;                                       /* When run() last stopped sampling. */
    struct register_requests register_requests;
    struct lock_mailbox lock_mailbox;
};

struct backend {
    const char *name;

    /* Attaches to the processes in `followed`, but takes no sample yet. */
    struct error *(*open)(struct backend_context *context, void **self);

    /* Sampling begins at start() and ends when run(), on a thread of its own, returns. They may be called again. */
    void (*start)(void *self);
    void (*run)(void *self);

    /* Completes the tallies. */
    void (*close)(void *self);
};

/* Whether it is a launched command that is still running our own code. */
static inline bool backend_awaits_exec(const struct backend_context *context, const struct followed_process *process)
{
    return context->scope->is_launched && process->is_root && (process->stat.flags & PF_FORKNOEXEC);
}

/* Whether captures get a `wait_kind`, and wakes are wanted. */
static inline bool backend_explains_waits(const struct backend_context *context)
{
    const struct sampling *sampling = context->sampling;
    return mode_trigger(sampling->mode) == TRIGGER_SWEEP && !sampling->is_single_sweep &&
           (sampling->has_timeline || context->locks->is_wanted);
}

extern const struct backend ebpf_backend, ptrace_backend, heap_backend;

/* Queues an EVENT_MAPPING or EVENT_PROGRAM, having opened the file and learnt what the backend itself must know at
 * once: which runtime the process runs. Returns whether that changed. */
bool backend_report_code(struct backend_context *context, struct event *event);

/* Looks at each process's resident memory now, however recent the last report is. For the two ends of a run. */
void backend_measure_resident(struct backend_context *context);

/* Tells the pipeline that nothing more will come. */
void backend_finish(struct backend_context *context);

/* Hands over the events so far, which are all there are from before `settled_ns`, and what has been counted. */
void backend_report_progress(struct backend_context *context, uint64_t settled_ns);

/* Ends a batch: counts CPU time and memory, reports progress, and tells the pipeline when nothing is left to follow. */
void backend_publish(struct backend_context *context, uint64_t settled_ns);

/* Asks the scheduler to run the calling thread as soon as its timers fire, as far as our privileges allow. On busy CPUs
 * an ordinary thread runs mostly when the target blocks, which is not a fair moment to sample it. */
void backend_request_prompt_wakeups(void);

/* Moves the calling thread to another CPU, if it may use one. */
void backend_leave_cpu(void);
