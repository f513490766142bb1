/* Keeps the probes right, from a thread of its own, as processes fork, load code and exceed their budgets of hits. The
 * pipeline hears of the same changes, but may be too busy to act on them for seconds. */
#pragma once

#include <stdatomic.h>

#include "sampler/capture/ebpf/sideband.h"
#include "sampler/sources/probes/probed_process.h"

/* A child that we do not follow. */
struct stray {
    pid_t pid, parent;
    uint64_t born_ns;
};

/* Other threads may look at a watcher only while its own thread is not running. */
struct watcher {
    const struct scope *scope;
    struct uprobes uprobes;
    struct inbox inbox;
    struct catalog catalog;
    struct sideband sideband;
    struct map processes; /* By pid. */
    ARRAY(struct stray) strays;
    uint64_t tidied_ns;
    uint64_t longest_delay_ns; /* From when code was mapped to when it had its probes. */
    pthread_t thread;
    bool is_attached, is_running;
    atomic_bool should_stop;
};

/* It must not move. Whether or not this fails, watcher_close() releases what there is. */
MUST_CHECK struct error *watcher_open(struct watcher *watcher, const struct scope *scope,
                                      const struct trace_options *trace, const struct debug_search *debug_search);
void watcher_close(struct watcher *watcher);

/* Probes what the targets have mapped, or, given a `command_line`, what the one target is about to.
 * The first time, it fails if a pattern matches too much. */
MUST_CHECK struct error *watcher_attach(struct watcher *watcher, const char *command_line);

MUST_CHECK struct error *watcher_start(struct watcher *watcher);

/* Ends the thread, and returns when no probe is left. */
void watcher_detach(struct watcher *watcher);
