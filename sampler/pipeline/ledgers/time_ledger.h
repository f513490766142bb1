/* Makes time add up: before any filter, samples plus lost equal a total that does not come from the samples. On the CPU
 * clock that is the CPU time that the kernel charged the target, and on the wall clock its threads times the elapsed
 * time. Whatever a backend neither delivers nor owns up to is counted as lost here, whatever the cause. */
#pragma once

#include "sampler/event_queue.h"
#include "sampler/options.h"

/* Amounts are in samples. */
struct time_ledger {
    const struct sampling *sampling;
    struct profile *profile;
    bool is_ebpf;
    uint64_t received;    /* The weight of all captures and repeats so far. */
    double written_off;   /* What has been counted as lost here, or put down to chance. */
    double closed_due;    /* What was due when `written_off` last changed. */
    double earlier_short; /* The shortfall at `judged_ns`. */
    uint64_t judged_ns;
    double paused_weight; /* What was due while the backend did not run, since `judged_ns`. */
};

/* Every event must go through this. */
void time_ledger_add(struct time_ledger *ledger, const struct event *event);

/* Adds what is missing to the profile's lost samples, with a note on the cause if it is much. All the events up to
 * `progress` must have been added. Unless it `is_last`, what may only be on its way is left for a later call. */
void time_ledger_settle(struct time_ledger *ledger, const struct backend_progress *progress, bool is_last);
