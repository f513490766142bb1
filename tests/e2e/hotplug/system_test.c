/* --system samples processes that are not the test's, so it runs only where all are. */
#include "support/cgroup.h"
#include "support/cli.h"
#include "support/locks.h"
#include "support/recording.h"

TestSuite(system, .init = enter_scratch);

static struct folded record_system(const char *const *wrapper, const char *const *options)
{
    if (!getenv("PERFSPY_DISPOSABLE_MACHINE"))
        cr_skip_test("it samples the whole machine: use scripts/old-kernel");
    backend_select("ebpf");
    workload_start_command(cgroup_command("app", ARGV(workload_path("chain"), WORKLOAD_UNTIL_FINISHED)));
    /* A kernel thread on each CPU refreshes the statistics. */
    process_start(ARGV("sh", "-c", "while :; do /bin/true; echo 1 > /proc/sys/vm/stat_refresh; done"));
    const char *const *command =
        ARGV(RECORD, "--system", "--duration", "8s", "--json", "-o", "out.folded", "-o", "out.perfspy");
    struct outcome outcome = process_run(command_join(command_join(wrapper, command), options));
    assert_outcome(outcome, 0, "sampling the whole system");
    struct folded profile = folded_parse(scratch_read("out.folded"));
    profile.messages = outcome.err;
    return profile;
}

Test(system, has_old_processes_brief_ones_and_kernel_threads_by_ebpf)
{
    struct folded profile = record_system(ARGV("env"), ARGV("--rate", "250", "--kernel"));
    assert_some(&profile, "^;[program chain];_start*;...;main*");
    assert_some(&profile, "^;[program true]");
    cr_assert_gt(folded_count(&profile, "^;[program *];[kernel thread];ret_from_fork_[k];kthread_[k]"), 0);
    assert_none(&profile, "[program swapper*]");
    assert_none(&profile, "[program kworker/*]");
    const json_t *report = parse(command_run(ARGV(perfspy_path(), "report", "out.perfspy", "--json")));
    cr_assert_geq(number_at(entry_named(report, "cgroups", cgroup_proc_path("app")), "total"),
                  folded_count(&profile, "[program chain]"));
}

Test(system, has_sleepers_on_the_wall_clock_by_ebpf)
{
    struct folded profile = record_system(ARGV("env"), ARGV("--rate", "20", "--idle"));
    assert_some(&profile, "^;[program chain];_start*;...;main*");
    assert_some(&profile, "^;[program bash];...;[sleeping]");
}

Test(system, from_inside_a_container_the_rest_is_counted_and_not_named_by_ebpf)
{
    struct folded profile = record_system(ARGV("unshare", "--pid", "--fork", "--mount-proc"), ARGV("--rate", "100"));
    assert_share_at_least(&profile, "^;[program outside];[outside our PID namespace]", 50);
    assert_none(&profile, "[program chain]");
}
