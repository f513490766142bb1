/* Records running processes into a profile. A backend captures on a thread of its own; the caller's thread interprets.
 * The caller blocks SIGCHLD, and every signal that it handles, before it starts a recorder. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/profile.h"
#include "symbolize/module.h"

enum backend_choice {
    BACKEND_AUTO,
    BACKEND_EBPF,
    BACKEND_PTRACE
};

struct calibration;
struct event;

/* Keeps what was read of binaries, and the loaded BPF programs, from one recording to the next. All that use it must
 * sample alike, and search for debug files alike. */
struct recorder_cache {
    struct module_set modules;
    struct program *program; /* Loaded for CPU time, and not in use; or NULL. */
};
struct recorder_cache *recorder_cache_new(void);
void recorder_cache_free(struct recorder_cache *cache);

/* Any of this takes the wall clock. */
struct lock_options {
    bool is_wanted;
    enum lock_role role; /* Only these threads' samples are kept. */
    const char *const
        *names; /* With none: the GIL in a process that has one, and otherwise every lock that is found. */
    size_t name_count;

    /* Lists holds in place of samples. The rate is then how often the locks are looked at. */
    bool lists_holds;
    bool lists_uncontended; /* Also those that kept no thread waiting. */
    bool times_holds;       /* Also finds the long holds, while it samples. */
    uint64_t threshold_ns;

    /* If set, told of each hold as it ends, and of an open one after a second and then at ever longer intervals. */
    void (*on_hold)(void *context, const struct profile *profile, const struct hold *hold,
                    const struct waiter *waiters);
    void *context;
};

/* For a profile with a timeline. */
struct trace_options {
    const char *address; /* Where the SDK announces itself: see sdk/perfspy/wire.h. NULL to leave the SDK off. */
    const char *const *patterns; /* Globs for native functions and Python callables, each call of which is a span. */
    size_t pattern_count;
    size_t strict_count; /* The first so many were typed, and fail the recording if they can match nothing. */
    bool qt_events;
};

/* Whatever this points to must outlive the recorder. */
struct recorder_options {
    const pid_t *pids;
    size_t pid_count;
    bool is_launched; /* The one pid is our child, and has yet to exec: sample it from then on. */
    enum backend_choice backend;
    enum mode mode;
    uint32_t rate_hz;
    uint64_t duration_ns; /* 0 for no limit. */
    bool has_timeline;    /* As the profile has. */
    bool is_endless;      /* It is cut into segments. That takes a timeline. */
    uint64_t recall_ns;   /* If it is: what has been out of use for a few times this long is forgotten. */
    bool subprocesses;
    bool kernel;
    bool native;                     /* Python stacks have their native frames too. */
    bool reads_locals;               /* Of Python frames. It takes ptrace, as the thread must stand still meanwhile. */
    bool keeps_command_line;         /* Otherwise the target's arguments are left out, also from its names. */
    bool is_single_sweep;            /* Captures each thread once, running or not, and is then finished. */
    bool keep_threads_apart;         /* Otherwise each process's threads are merged, which bounds memory. */
    const char *const *thread_globs; /* If there are any, only threads whose name or tid matches one. */
    size_t thread_glob_count;
    struct debug_search debug_search;
    struct recorder_cache *cache;    /* Or NULL. */
    struct calibration *calibration; /* If set, eBPF fills in the loops that it times during a run on the CPU clock. */
    struct lock_options locks;
    struct trace_options trace;

    /* If set, sees each event once it is in the profile. `sample` is NULL unless the event made one. */
    void (*observe)(void *context, struct event *event, const struct sample *sample);
    void *observer_context;
};

struct recorder;

/* Sampling has begun when this returns. Sets the profile's backend, rate and start. If `auto` had to settle for ptrace,
 * a note in the profile says why. */
MUST_CHECK struct error *recorder_start(const struct recorder_options *options, struct profile *profile,
                                        struct recorder **recorder);

/* Becomes readable when recorder_work() has something to do. */
int recorder_fd(const struct recorder *recorder);

/* Adds what has been captured to the profile. Does not wait. */
void recorder_work(struct recorder *recorder);

/* Whether every process that we follow has exited. */
bool recorder_is_finished(const struct recorder *recorder);

/* In a running process, a wrong lock name fails recorder_start(), with the code ENOLCK. In a launched one the lock may
 * be yet to be loaded, so this gives the error if a name has stood for no lock so far. To be called just before
 * recorder_stop(). */
MUST_CHECK struct error *recorder_check_locks(struct recorder *recorder);

/* No thread of the target is stopped between these two calls, so perfspy itself may be. */
void recorder_suspend(struct recorder *recorder);
void recorder_resume(struct recorder *recorder);

/* Lets go of the target, completes the profile (duration, tallies, notes) and frees the recorder. */
void recorder_stop(struct recorder *recorder);

/* For an endless recording. Moves what has been recorded since the last cut into `segment`, which it initialises, up to
 * the last instant of which the backend has told all. False if no time has passed. A suspended recording must be cut
 * before it resumes. The ids in the recorder's own profile may change. */
bool recorder_cut(struct recorder *recorder, struct profile *segment);

/* Waits, for a fraction of a second, until a cut would reach the present. */
void recorder_catch_up(struct recorder *recorder);

/* recorder_stop(), with a last cut. */
bool recorder_stop_and_cut(struct recorder *recorder, struct profile *segment);

/* Whether the process runs a Python that we can read, and that has a GIL. */
bool recorder_finds_gil(pid_t pid);

/* Tries the backend on this machine without a target, for `perfspy doctor`. */
MUST_CHECK struct error *recorder_probe_ebpf(void);
