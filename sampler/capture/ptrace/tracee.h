/* One brief ptrace stop of one thread. Nothing stays attached in between, and if perfspy dies during one, the kernel
 * lets the thread go on, with any signal that it had stopped for. Only the thread that interrupts may resume. */
#pragma once

#include "sampler/arch/system.h"

enum tracee_state {
    TRACEE_FREE,     /* Not attached. */
    TRACEE_STOPPING, /* It cannot run another instruction of its own, but has yet to stop. */
    TRACEE_STOPPED,
};

struct tracee {
    pid_t pid, tid;
    bool is_our_child; /* Its exit status is for whoever launched it to collect. */
    enum tracee_state state;
    int stop_status;
    struct stopped_thread stopped; /* Valid in TRACEE_STOPPED. */
};

/* Returns 0 or an errno. If the process has other tracees, see exec_guard.h. */
int tracee_interrupt(struct tracee *tracee);

/* Updates and returns the state, without waiting. */
enum tracee_state tracee_poll(struct tracee *tracee);

/* Frees it if it has died. A signal handler may call this. */
void tracee_reap(struct tracee *tracee);

enum resumption {
    RESUMED,
    RESUMED_WITH_RESTART, /* Of a system call that the stop made fail. */
    RESUMED_WITH_EINTR,   /* That call could not be restarted. */
};

/* Lets a stopped thread go. If it was killed meanwhile, it is STOPPING again, and must be polled until it is FREE. */
enum resumption tracee_resume(struct tracee *tracee);
