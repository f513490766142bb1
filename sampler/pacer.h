/* Keeps a chore whose cost grows with the target, such as reading its mappings, to a small share of our time. */
#pragma once

#include "sampler/host.h"

struct pacer {
    uint64_t next_ns, started_cpu_ns;
};

static inline bool pacer_is_due(const struct pacer *pacer, const struct host *host)
{
    return host_now_ns(host) >= pacer->next_ns;
}

static inline void pacer_begin(struct pacer *pacer, const struct host *host)
{
    pacer->started_cpu_ns = host->clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* For a chore that has just ended, and took that much CPU time. */
static inline void pacer_charge(struct pacer *pacer, const struct host *host, uint64_t cpu_ns)
{
    const uint64_t rest_per_work = 20;
    pacer->next_ns = host_now_ns(host) + cpu_ns * rest_per_work;
}

static inline void pacer_end(struct pacer *pacer, const struct host *host)
{
    pacer_charge(pacer, host, host->clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - pacer->started_cpu_ns);
}
