#include "sampler/capture/ptrace/cpu_ticks.h"

#include <sys/param.h>

#include "sampler/arch/system_calls.h"
#include "sampler/capture/backend.h"

/* A thread that works in bursts is missed by some ticks, by chance, and its next sample makes up for them. */
enum {
    MAX_MISSED_PERIODS = 3
};

/* What a thread that every tick catches can be owed. */
static int64_t max_regular_debt_ns(int64_t period_ns)
{
    return 2 * period_ns + (int64_t)BACKEND_MIN_GAP_NS;
}

void cpu_tick_write_off(struct watched_thread *thread, int64_t period_ns, bool follows_gap)
{
    int64_t limit_ns = follows_gap ? period_ns : max_regular_debt_ns(period_ns) + MAX_MISSED_PERIODS * period_ns;
    thread->owed_ns = MIN(thread->owed_ns, limit_ns);
}

bool cpu_tick_may_be_running(const struct watched_thread *thread)
{
    return thread->schedule.slices != thread->stopped_slices &&
           clock_now_ns() - thread->active_ns < MAX_SCHEDULER_TICK_NS;
}

/* A running thread's CPU time is stale, so its samples may run ahead by as long as it has been since that changed. */
bool cpu_tick_is_due(const struct watched_thread *thread, int64_t period_ns)
{
    if (thread->stat.state != 'R')
        return false;
    if (!cpu_tick_may_be_running(thread))
        return thread->owed_ns >= period_ns;
    return thread->owed_ns + (int64_t)(clock_now_ns() - thread->active_ns) > -period_ns / 2;
}

void cpu_tick_pay(struct watched_thread *thread, const struct stop *stop, struct capture *capture, int64_t period_ns)
{
    /* Its CPU time jumps when another thread execs and takes over its id. */
    thread->owed_ns =
        MIN(thread->owed_ns, stop->owed_ns + (int64_t)(clock_now_ns() - stop->asked_ns + MAX_SCHEDULER_TICK_NS));
    /* A thread that was preempted shows where it ran. One that was woken and has yet to run shows where it slept. */
    if (capture->state == THREAD_RUNNABLE && (system_call_blocks(capture->system_call) || thread->owed_ns < period_ns))
        return;
    /* Its CPU time is exact now, and may show that its samples are ahead already. After a slow stop it is not sure that
     * it was running at the tick, so they may not get ahead at all. */
    bool was_slow = clock_now_ns() - stop->asked_ns > MAX_SCHEDULER_TICK_NS;
    if (thread->owed_ns < (was_slow ? period_ns : -period_ns) / 2)
        return;
    int64_t weight = MAX(1, (thread->owed_ns - period_ns / 2) / period_ns);
    int64_t missed_periods = (stop->owed_ns - max_regular_debt_ns(period_ns)) / period_ns;
    thread->owed_ns -= weight * period_ns;
    capture->weight = (uint64_t)weight;
    capture->guessed_weight = (uint64_t)MIN(MAX(missed_periods, 0), weight - 1);
}
