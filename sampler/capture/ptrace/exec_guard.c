#include "sampler/capture/ptrace/exec_guard.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/signal_set.h"

/* This signal is ignored by default, so handling it changes nothing for whoever else sends it. */
#define GUARD_SIGNAL SIGURG

/* Longer than a scheduler tick, so that setting the timer seldom has to reprogram the hardware. */
#define REAP_INTERVAL_NS (5 * NS_PER_MS)

/* The guard that this thread has begun, or NULL. The signal's own value cannot carry it: whoever may signal us can
 * forge that, and SI_TIMER too. */
static _Thread_local const struct exec_guard *volatile begun_guard;

static void on_timer(int number)
{
    (void)number;
    int interrupted_errno = errno;
    const struct exec_guard *guard = begun_guard;
    if (guard)
        guard->reap(guard->context);
    errno = interrupted_errno;
}

void exec_guard_open(struct exec_guard *guard)
{
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = GUARD_SIGNAL};
    event._sigev_un._tid = gettid();
    sigset_t signals = SIGNAL_SET(GUARD_SIGNAL);
    guard->is_open = sigaction(GUARD_SIGNAL, &action, NULL) == 0 && pthread_sigmask(SIG_UNBLOCK, &signals, NULL) == 0 &&
                     timer_create(CLOCK_MONOTONIC, &event, &guard->timer) == 0;
}

void exec_guard_close(struct exec_guard *guard)
{
    if (TAKE_VALUE(guard->is_open, false))
        timer_delete(guard->timer);
}

static void set_interval(struct exec_guard *guard, uint64_t interval_ns)
{
    struct timespec interval = timespec_from_ns(interval_ns);
    timer_settime(guard->timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

void exec_guard_begin(struct exec_guard *guard, void (*reap)(void *context), void *context)
{
    guard->reap = reap;
    guard->context = context;
    atomic_signal_fence(memory_order_release);
    begun_guard = guard;
    set_interval(guard, REAP_INTERVAL_NS);
}

void exec_guard_end(struct exec_guard *guard)
{
    set_interval(guard, 0);
    begun_guard = NULL;
}
