/* Time adds up for targets, and in surroundings, that make sampling hard. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounts.h"
#include "support/cli.h"

#define WALL "--mode", "wall", "--rate", "100"

/* Runs `perfspy record` on the workload under another command. */
static struct folded record_under(const char *const *wrapper, const struct workload *workload,
                                  const char *const *options)
{
    const char *path = scratch_path("wrapped.folded");
    const char *const *command = ARGV(RECORD, "--json", "--backend", backend_selected(), "-o", path, "--pid",
                                      scratch_format("%d", workload->pid));
    struct recording recording = {process_start(command_join(command_join(wrapper, command), options)), path};
    return recording_finish(&recording);
}

TestEachBackend(totals, a_pause_is_lost_and_explained)
{
    struct workload crowd = workload_start("crowd", "2", "waking");
    struct recording recording = recording_start(&crowd, WALL, "--duration", "1s");
    pause_perfspy(&recording);
    usleep(500000);
    kill(recording.process.pid, SIGCONT);
    struct folded profile = recording_finish(&recording);
    assert_accounts_for_threads(&profile, 3);
    cr_assert_geq(lost_s(&profile), 3 * 0.45);
    assert_contains(profile.messages, "perfspy was stopped");
}

TestEachBackend(totals, a_pause_past_the_end_adds_up)
{
    static const char *const modes[] = {"wall", "cpu"};
    struct workload chain = workload_start("chain");
    for (size_t i = 0; i < 2; i++) {
        struct recording recording =
            recording_start(&chain, "--mode", modes[i], "--rate", "500", "--duration", "300ms");
        pause_perfspy(&recording);
        usleep(600000);
        kill(recording.process.pid, SIGCONT);
        struct folded profile = recording_finish(&recording);
        double duration_s = recording_figure(&profile, "duration_s");
        cr_assert_leq(sampled_s(&profile, "*") + lost_s(&profile), duration_s * 1.1, "%s", profile.summary);
        if (i == 0)
            assert_accounts_for_threads(&profile, 1);
    }
}

TestEachBackend(totals, thousands_of_waking_threads_add_up)
{
    struct workload crowd = workload_start("crowd", "5000", "waking");
    struct folded profile = record(&crowd, WALL, "--duration", "2s");
    assert_accounts_for_threads(&profile, 5001);
    assert_nearly_all(&profile, "doze");
}

/* At a low priority, or perfspy's own start would take seconds beside them. */
static struct workload start_busy_crowd(void)
{
    return workload_start_command(
        ARGV("nice", "-n", "15", workload_path("crowd"), WORKLOAD_UNTIL_FINISHED, "64", "busy"));
}

TestEachBackend(totals, many_busy_threads_are_sampled_on_the_cpu_clock)
{
    struct workload crowd = start_busy_crowd();
    struct folded profile = record(&crowd, "--rate", "500", "--duration", "1500ms");
    assert_accounts_for_cpu_time(&profile, 64);
    cr_assert_lt(lost_s(&profile), sampled_s(&profile, "spin") / 5, "%s", profile.summary);
    workload_finish(&crowd);
}

TestEachBackend(totals, many_busy_threads_are_sampled_on_the_wall_clock)
{
    struct workload crowd = start_busy_crowd();
    struct folded profile = record(&crowd, WALL, "--duration", "1500ms");
    assert_accounts_for_threads(&profile, 65);
    cr_assert_lt(lost_s(&profile), sampled_s(&profile, "spin") / 5, "%s", profile.summary);
    double cpu_count = (double)sysconf(_SC_NPROCESSORS_ONLN);
    cr_assert_leq(sampled_s(&profile, "spin;$"), 1.5 * cpu_count * 1.5, "more were running than there are CPUs");
    workload_finish(&crowd);
}

/* An exec waits for perfspy to reap the threads that it kills, while attaching to another waits for the exec. */
TestEachBackend(totals, execs_among_busy_threads_add_up_and_are_not_held_up)
{
    struct workload crowd = workload_start("crowd", "8", "busy", "exec");
    struct folded profile = record(&crowd, "--rate", "2000", "--duration", "1s");
    assert_some(&profile, "spin");
    assert_accounts_for_cpu_time(&profile, 10);
    profile = record(&crowd, "--mode", "wall", "--rate", "2000", "--duration", "1s");
    assert_some(&profile, "spin");
    cr_assert_geq(workload_figure(&crowd, "execs"), 4);
    cr_assert_lt(workload_figure(&crowd, "longest_exec_s"), 1);
}

TestEachBackend(totals, an_exec_by_a_second_thread_is_followed_and_leaves_it_running)
{
    struct workload loop = workload_start("exec_loop");
    struct folded profile =
        record(&loop, "--rate", scratch_format("%.0f", 5000 / working_s(1)), "--duration", WORKING_TIME(1));
    cr_assert_gt(sampled_s(&profile, "between_execs"), lost_s(&profile) / 2, "%s", profile.summary);
    cr_assert_gt(workload_figure(&loop, "execs"), 50);
}

static struct folded record_children(const char *kind)
{
    struct workload parent = workload_start("odd_children", kind);
    struct recording recording = recording_start(&parent, "--subprocesses", "--rate", "500", "--duration", "10m");
    usleep((useconds_t)(working_s(0.1) * 1e6)); /* Totals are not read while the binaries are. */
    kill(parent.pid, SIGUSR1);
    return recording_finish(&recording);
}

TestEachBackend(totals, have_the_cpu_time_of_children_that_nobody_waits_for)
{
    struct folded profile = record_children("ignored");
    cr_assert_float_eq(recording_figure(&profile, "target_cpu_ms"), 550, 100, "%s", profile.summary);
}

TestEachBackend(totals, lack_the_cpu_time_of_a_child_that_ended_before)
{
    struct folded profile = record_children("zombie");
    cr_assert_lt(recording_figure(&profile, "target_cpu_ms"), 50, "%s", profile.summary);
    cr_assert_eq(recording_figure(&profile, "lost"), 0);
}

TestEachBackend(totals, an_exec_adds_up_on_the_wall_clock)
{
    struct workload loop = workload_start_command(ARGV("sh", "-c", "echo ready; sleep 0.4; exec sleep 600"));
    struct folded profile = record(&loop, WALL, "--duration", "1s");
    assert_accounts_for_threads(&profile, 1);
    cr_assert_gt(sampled_s(&profile, "*nanosleep"), 0.4);
}

TestEachBackend(totals, more_threads_than_descriptors_are_all_sampled)
{
    struct workload crowd = workload_start("crowd", "300", "waking");
    struct folded profile = record_under(ARGV("prlimit", "--nofile=100"), &crowd, ARGV(WALL, "--duration", "1s"));
    assert_accounts_for_threads(&profile, 301);
    cr_assert_lt(lost_s(&profile), sampled_s(&profile, "doze") / 5, "%s", profile.summary);
}

TestEachBackend(totals, a_time_namespace_changes_nothing)
{
    require_root("making a time namespace");
    static const char *const offsets[] = {"--monotonic=1000", "--monotonic=-5"};
    struct workload chain = workload_start("chain");
    for (size_t i = 0; i < 2; i++) {
        const char *file = scratch_path("timeline.perfspy");
        struct folded profile = record_under(ARGV("unshare", "--time", offsets[i], "--fork"), &chain,
                                             ARGV("--rate", "1000", "--duration", "300ms", "-o", file));
        assert_nearly_all(&profile, "main;outer;middle;leaf");
        const char *strays = "SELECT count(*) FROM sample, profile WHERE abs(sample.ts - profile.ts) > 2e9";
        assert_contains(command_run(ARGV(perfspy_path(), "query", "--json", file, strays)), ": 0");
    }
}

Test(totals, a_frozen_thread_is_stopped_by_ebpf)
{
    backend_select("ebpf");
    const char *root = scratch_path("freezer"), *group = scratch_format("%s/perfspy-test-%d", root, getpid());
    struct workload chain = workload_start("chain");
    /* Version 1's freezer can be mounted privately, whatever the machine itself uses. */
    const char *script = "mount -t cgroup -o freezer none \"$0\" && mkdir \"$1\" || exit\n"
                         "group=$1 pid=$2; shift 2; echo $pid > \"$group/cgroup.procs\"\n"
                         "echo FROZEN > \"$group/freezer.state\"\n"
                         "until grep -q FROZEN \"$group/freezer.state\"; do :; done\n"
                         "\"$@\"; status=$?\n"
                         "echo THAWED > \"$group/freezer.state\"; echo $pid > \"$0/cgroup.procs\"; rmdir \"$group\"\n"
                         "exit $status";
    mkdir(root, 0700);
    if (run("unshare", "--mount", "mount", "-t", "cgroup", "-o", "freezer", "none", root).status)
        cr_skip_test("needs version 1 of the cgroup freezer");
    struct folded profile =
        record_under(ARGV("unshare", "--mount", "sh", "-c", script, root, group, scratch_format("%d", chain.pid)),
                     &chain, ARGV("--mode", "wall", "--rate", "1000", "--duration", "200ms"));
    assert_nearly_all(&profile, "main;...;[stopped];$");
}
