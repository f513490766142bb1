/* What a recording is asked to do. Each module is given only the groups that it reads. */
#pragma once

#include "profile/profile.h"
#include "sampler/target/scope.h"
#include "symbolize/names/names.h"

enum backend_choice {
    BACKEND_AUTO,
    BACKEND_EBPF,
    BACKEND_PTRACE
};

/* When samples are taken. */
struct sampling {
    enum mode mode;
    uint32_t rate_hz;
    uint64_t duration_ns; /* 0 for no limit. */
    bool has_timeline;    /* Samples keep their times. It must agree with the profile. */
    bool is_endless;      /* The recording is cut into segments, which needs a timeline. */
    uint64_t recall_ns; /* In an endless recording, what has been out of use for a few times this long is forgotten. */
    const char *invitation; /* For a mode of the heap: see preload/wire.h. */
    bool is_single_sweep;   /* Captures each thread once, running or not, and is then finished. */
};

/* What a stack holds. */
struct stack_choices {
    bool kernel;
    bool native;       /* Interpreted stacks have their native frames too. */
    bool reads_locals; /* Reads interpreted frames' variables. This needs ptrace, to hold the thread still. */
};

/* Which threads are kept, and under which names. */
struct thread_options {
    bool keeps_apart;         /* Otherwise each process's threads are merged, which bounds memory. */
    const char *const *globs; /* If there are any, only threads whose name or tid matches one are kept. */
    size_t glob_count;
    bool keeps_command_line; /* Otherwise the target's arguments are left out, also from its threads' names. */
};

/* Watching locks needs the wall clock. */
struct lock_options {
    bool is_wanted;
    enum lock_role role; /* Only these threads' samples are kept. */
    /* With no names: a runtime's global lock and its objects if it has such a lock, or else every lock that is found.
     */
    const char *const *names;
    size_t name_count;

    /* With no names, watches the global lock and every contended lock too. Each lock-like wait gets its `waits_for`. */
    bool explains_waits;

    /* Lists holds in place of samples. The rate is then how often the locks are looked at. */
    bool lists_holds;
    bool lists_uncontended; /* Also lists holds that kept no thread waiting. */
    bool times_holds;       /* Takes samples, and finds the long holds too. */
    uint64_t threshold_ns;

    /* If set, told of each hold as it ends, and of an open one after a second and then at ever longer intervals. */
    void (*on_hold)(void *context, const struct profile *profile, const struct hold *hold,
                    const struct waiter *waiters);
    void *context;
};

/* Tasks are as in sampler/task.h. They need the wall clock. */
struct task_options {
    bool are_sampled;     /* Suspended ones get samples, and a running one's stack starts at the tasks that await it. */
    bool are_named;       /* A capture that holds an event loop says which task its thread is running. */
    bool are_pointed_out; /* Unless they are sampled, a note says that the target has some. */
};

/* For a profile with a timeline. */
struct trace_options {
    const char *address; /* Where the SDK announces itself: see sdk/perfspy/wire.h. NULL to leave the SDK off. */
    const char *const *patterns; /* Globs for functions, native or interpreted, each call of which is a span. */
    size_t pattern_count;
    size_t strict_count; /* This many come first and are from the command line: one that cannot match is an error. */
    bool qt_events;
};

struct event;

struct observer {
    /* If set, sees each event once it is in the profile. `sample` is NULL unless the event made one. */
    void (*observe)(void *context, struct event *event, const struct sample *sample);
    void *context;
};

struct advice_listener {
    /* If set, told at once of what would spoil the recording, and what to do. The text is untrusted. */
    void (*advise)(void *context, const char *problem, const char *remedy);
    void *context;
};

/* Whatever this points to must outlive the recorder. */
struct recorder_options {
    struct scope scope;
    enum backend_choice backend;
    struct sampling sampling;
    struct stack_choices stacks;
    struct thread_options threads;
    struct lock_options locks;
    struct task_options tasks;
    struct trace_options trace;
    struct debug_search debug_search;
    struct observer observer;
    struct advice_listener advice_listener;
    struct recorder_cache *cache;    /* Or NULL. */
    struct calibration *calibration; /* If set, eBPF fills in the loops that it times during a run on the CPU clock. */
};
