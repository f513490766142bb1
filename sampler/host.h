/* The clock and /proc, for code that a test runs on stored or scripted readings. Each member does what the function of
 * that name in base/clock.h or sampler/target/ does. */
#pragma once

#include "base/clock.h"
#include "sampler/target/proc.h"

struct host {
    uint64_t (*clock_read_ns)(clockid_t clock);
    __typeof__(proc_live_thread) *proc_live_thread;
    __typeof__(proc_list_threads) *proc_list_threads;
    __typeof__(proc_read_stat) *proc_read_stat;
    __typeof__(proc_read_status) *proc_read_status;
    void (*process_command_trim_name)(pid_t pid, char *name);

    __typeof__(proc_open_root) *open_root;
};

extern const struct host real_host;

static inline uint64_t host_now_ns(const struct host *host)
{
    return host->clock_read_ns(CLOCK_MONOTONIC);
}
