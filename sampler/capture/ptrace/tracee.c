#include "sampler/capture/ptrace/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "sampler/arch/system_calls.h"

int tracee_interrupt(struct tracee *tracee)
{
    if (ptrace(PTRACE_SEIZE, tracee->tid, NULL, NULL) != 0)
        return errno;
    /* This fails if the thread has just died, and then there is its exit to collect; or if attaching waited for its
     * exec, in which it took over the main thread's id. */
    if (ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) != 0 &&
        ptrace(PTRACE_INTERRUPT, tracee->pid, NULL, NULL) == 0)
        tracee->tid = tracee->pid;
    tracee->state = TRACEE_STOPPING;
    return 0;
}

/* Without WNOWAIT the kernel would forget the signal that the thread stopped for, and our death would lose it. */
static int peek(pid_t tid, siginfo_t *info)
{
    info->si_pid = 0;
    return waitid(P_PID, (id_t)tid, info, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD);
}

static void collect_exit(struct tracee *tracee)
{
    siginfo_t info;
    if (!tracee->is_our_child || tracee->tid != tracee->pid)
        waitid(P_PID, (id_t)tracee->tid, &info, WEXITED | WNOHANG | __WALL | __WNOTHREAD);
    tracee->state = TRACEE_FREE;
}

void tracee_reap(struct tracee *tracee)
{
    siginfo_t info;
    if (tracee->state != TRACEE_FREE && peek(tracee->tid, &info) == 0 && info.si_pid && info.si_code != CLD_TRAPPED)
        collect_exit(tracee);
}

enum tracee_state tracee_poll(struct tracee *tracee)
{
    if (tracee->state != TRACEE_STOPPING)
        return tracee->state;
    siginfo_t info;
    if (peek(tracee->tid, &info) != 0) {
        /* A thread that execs takes over the main thread's id. */
        tracee->tid = tracee->pid;
        if (peek(tracee->tid, &info) != 0)
            return tracee->state = TRACEE_FREE;
    }
    if (!info.si_pid)
        return TRACEE_STOPPING;
    if (info.si_code != CLD_TRAPPED) {
        collect_exit(tracee);
        return TRACEE_FREE;
    }
    tracee->stop_status = info.si_status;
    if (arch_read_stopped(tracee->tid, &tracee->stopped))
        tracee->state = TRACEE_STOPPED;
    return tracee->state;
}

enum resumption tracee_resume(struct tracee *tracee)
{
    /* A signal that came first is handed on. In a group stop the thread stays stopped, and any EINTR is not ours. */
    bool is_event = tracee->stop_status >> 8 == PTRACE_EVENT_STOP;
    long signal = tracee->stop_status & 0xff;
    bool is_group_stop = is_event && signal != SIGTRAP;
    bool needs_restart = !is_group_stop && system_call_needs_restart(&tracee->stopped);
    bool was_restarted = needs_restart && arch_restart_call(tracee->tid);
    bool is_detached = ptrace(PTRACE_DETACH, tracee->tid, NULL, is_event ? 0 : signal) == 0;
    tracee->state = is_detached ? TRACEE_FREE : TRACEE_STOPPING;
    return was_restarted ? RESUMED_WITH_RESTART : needs_restart && is_detached ? RESUMED_WITH_EINTR : RESUMED;
}
