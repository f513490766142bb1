/* Signals, as events on a descriptor. No handler is installed, so a launched command can be given what we inherited. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct signals {
    sigset_t inherited_mask;
    bool inherited_ignoring_sigchld;
    bool catches_requests; /* Set before signals_catch(): see signals_is_request(). */
    int fd;                /* After signals_catch(), readable while one is pending. */
};

struct signal_event {
    int number;
    bool is_from_keyboard; /* Then the whole foreground process group got it. */
    pid_t sender;
};

/* Blocks those that should never stop or kill us: SIGPIPE, SIGXFSZ, SIGTTOU and SIGCHLD. */
void signals_init(struct signals *signals);

/* Leaves them blocked, so that a late one cannot change our exit status. */
void signals_deinit(struct signals *signals);

/* From now on SIGTSTP is an event, and so is each signal that would kill us, but for those of a crash. One that we
 * inherited as ignored, like SIGHUP under nohup, stays so, unless it is SIGINT, SIGQUIT or SIGTERM. Call it before
 * starting threads. */
MUST_CHECK struct error *signals_catch(struct signals *signals);

/* SIGUSR1, SIGUSR2 and SIGWINCH, which ask something of a command that catches requests, and are then not passed on. */
bool signals_is_request(int number);

/* Does not wait. */
bool signals_next(const struct signals *signals, struct signal_event *event);

/* Does what SIGTSTP would have done, and returns when we are continued. */
void signals_stop_self(void);
