#include "sampler/ptrace/cpu_ticks.h"

#include <sys/param.h>

#include "sampler/x86_64.h"

#define MAX_SCHEDULER_TICK_NS (10 * NS_PER_MS)

/* A running thread's CPU time is stale, so its samples may run ahead by as long as it has been since that changed. */
bool cpu_tick_is_due(const struct watched_thread *thread, int64_t period_ns)
{
    int64_t staleness_ns = (int64_t)MIN(clock_now_ns() - thread->active_ns, MAX_SCHEDULER_TICK_NS);
    return thread->stat.state == 'R' && thread->owed_ns + staleness_ns > -period_ns / 2;
}

uint32_t cpu_tick_pay(struct watched_thread *thread, const struct capture *capture, int64_t period_ns)
{
    /* A thread that was preempted shows where it ran. One that was woken and has yet to run shows where it slept. */
    if (capture->state == THREAD_RUNNABLE &&
        (x86_64_call_blocks(capture->system_call) || thread->owed_ns < period_ns / 2))
        return 0;
    int64_t weight = MAX(1, (thread->owed_ns - period_ns / 2) / period_ns);
    thread->owed_ns -= weight * period_ns;
    return (uint32_t)weight;
}
