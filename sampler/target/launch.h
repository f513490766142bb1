/* Runs a command in two steps, so that sampling can begin between its fork and its exec.
 * Under sudo, it runs as the caller. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

enum {
    STATUS_SIGNAL_BASE = 128
};

struct launch_options {
    char *const *argv;
    char *const *variables; /* "NAME=VALUE" to add to its environment, and then NULL; or NULL. */
    sigset_t signal_mask;   /* As we inherited it. */
    bool ignores_sigchld;   /* Likewise. */
    bool stdout_to_stderr;
    bool shuns_terminal; /* Where a standard stream is a terminal, it reads /dev/null, */
    int output_fd;       /* and writes to this. */
};

struct launch {
    const char *program;
    pid_t pid;
    int exit_fd;    /* Becomes readable when it exits; -1 on a kernel without pidfds. */
    int control_fd; /* Until it is released. */
};

/* Forks a child that has its final ids, and waits. Call it before starting threads or changing resource limits.
 * After success, end with launch_reap() or launch_abandon(). If we die first, the command never runs. */
MUST_CHECK struct error *launch_prepare(const struct launch_options *options, struct launch *launch);

/* Returns once the child has become the command, or has failed to. */
MUST_CHECK struct error *launch_release(struct launch *launch);

/* Does not wait, and takes no event from a thread that is tracing the child. */
bool launch_has_exited(const struct launch *launch);

/* Waits for its exit. The status is as a shell gives it: STATUS_SIGNAL_BASE plus the signal, if one killed it. */
MUST_CHECK struct error *launch_reap(struct launch *launch, int *status);

/* Ends a child that has not become the command. */
void launch_abandon(struct launch *launch);
