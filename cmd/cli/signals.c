#include "cmd/cli/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/signal_set.h"
#include "symbolize/names/debuginfod.h"

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void signals_init(struct signals *signals)
{
    *signals = (struct signals){.inherited_ignoring_sigchld = is_ignored(SIGCHLD), .fd = -1};
    /* Ignoring SIGCHLD would throw away our children's exit statuses. */
    signal(SIGCHLD, SIG_DFL);
    sigset_t set = SIGNAL_SET(SIGPIPE, SIGXFSZ, SIGTTOU, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, &signals->inherited_mask);
}

void signals_deinit(struct signals *signals)
{
    close_pointee(&signals->fd);
}

bool signals_is_request(int number)
{
    return number == SIGUSR1 || number == SIGUSR2 || number == SIGWINCH;
}

/* Whether its default action ends the process, and it does not report a fault in our own code. */
static bool is_fatal(int number)
{
    sigset_t fatal =
        SIGNAL_SET(SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGSTKFLT, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO, SIGPWR);
    return sigismember(&fatal, number) || number >= SIGRTMIN;
}

struct error *signals_catch(struct signals *signals)
{
    /* Even if they are ignored: a script's `perfspy record &` inherits that, and still expects `kill -INT` to work. */
    sigset_t set = SIGNAL_SET(SIGINT, SIGQUIT, SIGTERM, SIGTSTP);
    for (int number = 1; number <= SIGRTMAX; number++)
        if ((is_fatal(number) && !is_ignored(number)) || (signals->catches_requests && signals_is_request(number)))
            sigaddset(&set, number);
    signals->fd = signalfd(signals->fd, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals->fd < 0)
        return error_from_errno(errno, "cannot catch signals");
    sigprocmask(SIG_BLOCK, &set, NULL);
    return NULL;
}

bool signals_next(const struct signals *signals, struct signal_event *event)
{
    struct signalfd_siginfo info;
    if (read(signals->fd, &info, sizeof info) != sizeof info)
        return false;
    /* After a signal to end, writing the outputs must not wait for a debuginfod server. */
    if (info.ssi_signo != SIGTSTP && !(signals->catches_requests && signals_is_request((int)info.ssi_signo)))
        debuginfod_cancel();
    *event = (struct signal_event){
        .number = (int)info.ssi_signo,
        /* The kernel also sends SIGHUP, but perhaps only to the leader of the terminal's process groups. */
        .is_from_keyboard = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP,
        .sender = (pid_t)info.ssi_pid,
    };
    return true;
}

void signals_stop_self(void)
{
    sigset_t set = SIGNAL_SET(SIGTSTP);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}
