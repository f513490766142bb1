#include "sampler/capture/promptness.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* The kernel's sched_attr, whose header clashes with the C library's. */
struct schedule_attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

void request_prompt_wakeups(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0)
        return;
    prctl(PR_SET_TIMERSLACK, 1);
    /* From Linux 6.12, a thread that asks for a short slice preempts those with longer ones. */
    struct schedule_attributes attributes = {
        .size = sizeof attributes,
        .policy = SCHED_OTHER,
        .nice = getpriority(PRIO_PROCESS, 0),
        .runtime_ns = 100 * NS_PER_US,
    };
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
