/* What the tests of --cgroup and --system share. */
#pragma once

#include <signal.h>

#include "support/cgroup.h"
#include "support/cli.h"
#include "support/locks.h"
#include "support/recording.h"

/* Samples the test's cgroup, until crowd_finish(). */
static inline struct process crowd_start(const char *const *options)
{
    backend_select("ebpf");
    return start_sampling(command_join(
        ARGV(RECORD, "--cgroup", cgroup_folder(""), "--json", "-o", "out.folded", "-o", "out.perfspy"), options));
}

static inline struct folded crowd_finish(struct process *perfspy)
{
    kill(perfspy->pid, SIGINT);
    struct outcome outcome = process_finish(perfspy);
    assert_outcome(outcome, 0, "wrote");
    struct folded profile = folded_parse(scratch_read("out.folded"));
    profile.summary = outcome.out;
    profile.messages = outcome.err;
    return profile;
}

static inline struct workload start_in(const char *cgroup, const char *const *argv)
{
    return workload_start_command(cgroup_command(cgroup, argv));
}
