/* One brief ptrace stop of one thread. Nothing stays attached in between, and if perfspy dies during one, the kernel
 * lets the thread go on, with any signal that it had stopped for. Only the thread that interrupts may resume. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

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
    struct user_regs_struct registers; /* While it is stopped. */
};

/* Returns 0 or an errno. A process must have only one tracee at a time: attaching blocks during an exec, and an exec
 * blocks until we have reaped the tracees that it kills. */
int tracee_interrupt(struct tracee *tracee);

/* Updates and returns the state, without waiting. */
enum tracee_state tracee_poll(struct tracee *tracee);

/* Polls until it is no longer STOPPING, or until the deadline. It busy-waits for the first `spin_ns`, which spares a
 * thread on another CPU the time that we would take to wake. SIGCHLD must be blocked in every thread. */
enum tracee_state tracee_wait(struct tracee *tracee, uint64_t spin_ns, uint64_t deadline_ns);

/* Lets a stopped thread go, and says whether a system call had to be restarted. If the thread was killed meanwhile,
 * it is STOPPING again, and must be polled until it is FREE. */
bool tracee_resume(struct tracee *tracee);
