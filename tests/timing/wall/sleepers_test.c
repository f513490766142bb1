/* A sleeping thread gives its whole stack, and does not notice. */
#include <string.h>

#include "support/command.h"
#include "support/recording.h"
#include "support/scratch.h"

#define WALL "--mode", "wall", "--rate", "1000", "--duration", WORKING_TIME(0.3)

static struct workload start_sleepers(void)
{
    struct workload sleepers = workload_start("sleepers");
    workload_await_sleepers(&sleepers, 3);
    return sleepers;
}

static void assert_stacks_are_whole(const struct folded *profile)
{
    assert_share(profile, "sleeper;with_alloca;with_array;in_futex;...;[sleeping];$", 100.0 / 3);
    assert_share(profile, "sleeper;with_alloca;with_array;in_epoll;...;[sleeping];$", 100.0 / 3);
    assert_none(profile, "[truncated];...;in_futex");
    assert_none(profile, "[truncated];...;in_epoll");
}

static long count_sleeps(const struct workload *workload, const char *thread)
{
    const char *label = "\nvoluntary_ctxt_switches:";
    const char *path = scratch_format("/proc/%d/task/%d/status", workload->pid, workload_tid(workload, thread));
    const char *line = strstr(scratch_read(path), label);
    cr_assert_not_null(line);
    return strtol(line + strlen(label), NULL, 10);
}

TestEachBackend(sleepers, have_whole_stacks_where_callers_need_the_frame_pointer)
{
    struct workload sleepers = start_sleepers();
    struct folded profile = record(&sleepers, WALL);
    assert_stacks_are_whole(&profile);
    workload_finish(&sleepers);
}

TestEachBackend(sleepers, are_not_woken_but_for_one_ptrace_stop_in_a_call_that_restarts)
{
    struct workload sleepers = start_sleepers();
    long in_futex = count_sleeps(&sleepers, "futex"), in_epoll = count_sleeps(&sleepers, "epoll");
    struct folded profile = record(&sleepers, WALL);
    assert_some(&profile, "in_futex");
    assert_some(&profile, "in_epoll");
    /* Its callers need the frame pointer, which /proc lacks. It sleeps once in the stop, and once after it. */
    long sleeps_per_stop = strcmp(backend_selected(), "ptrace") == 0 ? 2 : 0;
    cr_assert_eq(count_sleeps(&sleepers, "futex"), in_futex + sleeps_per_stop);
    cr_assert_eq(count_sleeps(&sleepers, "epoll"), in_epoll);
    workload_finish(&sleepers);
}

TestEachBackend(sleepers, see_no_eintr_and_keep_their_timeouts)
{
    struct workload eintr = workload_start("eintr");
    struct folded profile = record(&eintr, "--mode", "wall", "--duration", "1s");
    assert_share(&profile, "wait_repeatedly;block_once", 100.0 * 7 / 8);
    double calls = workload_figure(&eintr, "calls"), late = workload_figure(&eintr, "late");
    cr_assert_leq(late, calls / 10, "%.0f of %.0f calls woke late", late, calls);
}

TestEachBackend(sleepers, may_be_in_a_pid_namespace)
{
    struct workload sleepers = workload_start_in_namespace(ARGV(workload_path("sleepers"), WORKLOAD_UNTIL_FINISHED));
    workload_await_sleepers(&sleepers, 3);
    struct folded profile = record(&sleepers, WALL);
    assert_stacks_are_whole(&profile);
}

Test(sleepers, of_ones_own_need_no_privilege_by_ptrace)
{
    const char *program = PERFSPY_PROGRAM;
    command_run(ARGV("cp", program, workload_path("sleepers"), scratch_path("")));
    struct workload sleepers =
        workload_start_command(command_unprivileged(ARGV(scratch_path("sleepers"), WORKLOAD_UNTIL_FINISHED)));
    workload_await_sleepers(&sleepers, 3);
    struct folded profile = folded_parse(command_run(
        command_unprivileged(ARGV(scratch_path("perfspy"), "record", "--backend", "ptrace", "--pid",
                                  scratch_format("%d", sleepers.pid), WALL, "--format", "folded", "-o", "-"))));
    assert_stacks_are_whole(&profile);
    workload_finish(&sleepers);
}
