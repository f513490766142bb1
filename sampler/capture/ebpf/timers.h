/* A cpu-clock perf event on each CPU that runs the BPF program, kept out of step with whatever the target does.
 * Per-thread events would miss short-lived threads, and many virtual machines have no hardware counters. */
#pragma once

#include "sampler/capture/perf_events.h"

struct timers {
    fd_list fds;
    uint32_t rate_hz;
    uint64_t random;
    double detuning; /* The share by which the rate is off at present. */
    uint64_t retune_ns;
};

/* They start disabled. Whether or not this fails, timers_close() releases what there is. */
MUST_CHECK struct error *timers_open(struct timers *timers, int program_fd, uint32_t rate_hz);
void timers_close(struct timers *timers);

void timers_enable(struct timers *timers);
void timers_disable(struct timers *timers);

/* To be called when `retune_ns` has come. */
void timers_retune(struct timers *timers);
