/* One recording, from launching or attaching to letting go, for every command that samples:
 * recording_start(), recording_run(), whatever the command does with the profile, recording_finish(). */
#pragma once

#include "cmd/cli/signals.h"
#include "cmd/session/launch_environment.h"
#include "cmd/session/outputs.h"
#include "cmd/session/progress.h"
#include "cmd/session/recording_settings.h"
#include "sampler/target/launch.h"

/* Whatever this points to must outlive the recording. */
struct recording_plan {
    const struct recording_settings *settings;
    const struct target *target;
    struct signals *signals;
    struct outputs *outputs;         /* Its .perfspy files are saved as the recording goes. */
    struct recorder_cache *cache;    /* Or NULL. */
    struct calibration *calibration; /* Or NULL. eBPF fills in the loops that it times during the run. */
    const struct view_options *view; /* Or NULL. The profile remembers whether it merges programs. */
    const char *title;               /* For the profile, or NULL. */
    bool is_quiet;
    bool keep_threads_apart;
    bool explains_waits; /* As in struct lock_options. */
    bool owns_stdout;    /* A launched command's stdout goes to stderr. */
    bool owns_terminal;  /* A launched command reads /dev/null in place of the terminal. */
    int output_fd;       /* With owns_terminal: what the command writes to in place of the terminal. */
    bool shows_progress;
    bool is_endless; /* The caller takes the place of recording_run(), and cuts segments: see recorder_cut(). */

    /* If set, called whenever the profile may have grown, and several times a second. Returns whether to go on. */
    bool (*on_wake)(void *context);

    /* If set, called once when a launched command has ended, before sampling stops and before `pid` is reaped. */
    void (*on_exit)(pid_t pid, void *context);

    /* If set, long holds are listed in place of samples, and this is told of each. */
    void (*on_hold)(void *context, const struct profile *profile, const struct hold *hold,
                    const struct waiter *waiters);
    void *context;
};

struct recording {
    struct recording_plan plan;
    struct profile *profile;
    pid_list pids;                   /* The processes to sample. It does not own its items. */
    struct recorder_options options; /* The recorder points to these. */
    struct recorder *recorder;
    struct launch launch; /* Its pid is 0 if we attached. */
    struct launch_environment environment;
    char sdk_address[64];     /* Where the SDK announces itself; empty without a timeline. */
    char heap_invitation[64]; /* See preload/wire.h. Empty in other modes. */
    struct progress progress;
    uint64_t saved_ns;                               /* When the .perfspy files were last saved. */
    size_t saved_spans, saved_flows, saved_counters; /* How many of each those files have. */
    struct signal_event stop_signal;                 /* Its number is 0 unless a signal ended the recording. */
    struct error *early_end;                         /* Set if the recording was ended for lack of memory. */
};

/* Sampling has begun when this succeeds, and `recording` must not move. After a failure, no command has run. */
MUST_CHECK struct error *recording_start(struct recording *recording, const struct recording_plan *plan,
                                         struct profile *profile);

/* Samples until the duration is over, the target exits, a signal comes, saving fails, memory runs short or on_wake says
 * no. Completes the profile. Fails if a lock's name turned out to stand for none; recording_finish() must be called all
 * the same. */
MUST_CHECK struct error *recording_run(struct recording *recording);

bool recording_has_target_ended(const struct recording *recording);

/* Ends an endless recording as recording_run() would, and gives its last segment if there is one. */
MUST_CHECK struct error *recording_stop_and_cut(struct recording *recording, struct profile *segment,
                                                bool *has_segment);

/* Waits for a launched command and sets `status` to its exit status; otherwise does nothing. We stand in for the
 * command: a signal that was sent to us alone is passed on, and its exit is ours. Fails if memory ended the recording
 * early. */
MUST_CHECK struct error *recording_finish(struct recording *recording, int *status);
