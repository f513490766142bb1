/* Records running processes into a profile. A backend captures on a thread of its own; the caller's thread interprets.
 * The caller blocks SIGCHLD, and every signal that it handles, before it starts a recorder. */
#pragma once

#include "base/error.h"
#include "sampler/options.h"

/* Keeps what was read of binaries, and the loaded BPF programs, from one recording to the next. All that use it must
 * sample alike, and search for debug files alike. */
struct recorder_cache;
struct recorder_cache *recorder_cache_new(void);
void recorder_cache_free(struct recorder_cache *cache);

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
 * be yet to be loaded, so this gives the error if a name has stood for no lock so far, or if a heap cannot be seen. To
 * be called just before recorder_stop(). */
MUST_CHECK struct error *recorder_check_target(struct recorder *recorder);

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

/* Whether the process runs an interpreter that we can read. */
bool recorder_finds_runtime(pid_t pid);

/* Tries the backend on this machine without a target, for `perfspy doctor`. */
MUST_CHECK struct error *recorder_probe_ebpf(void);
