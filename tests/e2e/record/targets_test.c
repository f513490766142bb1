/* Which processes and threads are sampled, and under which roots. */
#include <signal.h>
#include <unistd.h>

#include "support/cli.h"
#include "support/command.h"
#include "support/recording.h"
#include "support/scratch.h"

#define CHAIN_STACK "main;outer;middle;leaf"

TestEachBackend(targets, threads_get_a_root_each)
{
    struct workload competing = workload_start("competing");
    struct folded profile = record(&competing, "--threads");
    assert_nearly_all(&profile, "^;[thread * (*)]");
    assert_some(&profile, "^;[thread alone (*)];...;run_alone");
    assert_some(&profile, "^;[thread crowded (*)];...;run_crowded");
    assert_none(&profile, "[thread alone (*)];...;run_crowded");
}

TestEachBackend(targets, threads_can_be_chosen_by_name)
{
    struct workload competing = workload_start("competing");
    struct folded profile = record(&competing, "--thread", "crowd*");
    assert_nearly_all(&profile, "run_crowded");
    assert_none(&profile, "run_alone");
}

TestEachBackend(targets, children_are_left_out_unless_asked_for)
{
    struct workload family = workload_start("family");
    struct folded profile = record(&family);
    assert_nearly_all(&profile, "main;parent_work");
    assert_none(&profile, "elder_work");
}

TestEachBackend(targets, children_that_do_the_work_are_pointed_out)
{
    const char *note = "children used", *busy = "timeout 1 sh -c 'while :; do :; done'; true";
    assert_contains(record_command("--", "sh", "-c", busy).messages, note);
    assert_contains(record_command("--duration", "700ms", "--", "sh", "-c", busy).messages, note);
    assert_lacks(record_command("--subprocesses", "--", "sh", "-c", busy).messages, note);
    assert_lacks(record_command("--", "sh", "-c", "sleep 0.3; true").messages, note);
}

static void assert_process_runs(const struct folded *profile, pid_t pid, const char *function)
{
    assert_some(profile, scratch_format("^;[process family (%d)];...;main;...;%s", pid, function));
}

TestEachBackend(targets, subprocesses_include_existing_and_new_children)
{
    struct workload family = workload_start("family");
    struct recording recording = recording_start(&family, "--subprocesses", "--duration", "1s");
    kill(family.pid, SIGUSR1);
    struct folded profile = recording_finish(&recording);
    assert_process_runs(&profile, family.pid, "parent_work");
    assert_process_runs(&profile, (pid_t)workload_figure(&family, "elder"), "elder_work");
    assert_process_runs(&profile, (pid_t)workload_figure(&family, "younger"), "younger_work");
}

TestEachBackend(targets, threads_outlive_the_main_thread)
{
    struct workload headless = workload_start("headless");
    struct folded profile = record(&headless);
    assert_nearly_all(&profile, "survivor;survivor_burn");
    workload_finish(&headless);
}

TestEachBackend(targets, may_be_in_other_mount_and_pid_namespaces)
{
    require_root("making namespaces");
    require_program("unshare");
    /* The program's path leads to it only inside the namespace. */
    const char *script = "mkdir \"$1\" && mount -t tmpfs none \"$1\" && cp \"$0\" \"$1\" && exec \"$1/chain\" \"$2\"";
    struct workload chain =
        workload_start_command(ARGV("unshare", "--mount-proc", "--pid", "--kill-child", "sh", "-c", script,
                                    workload_path("chain"), scratch_path("inside"), WORKLOAD_UNTIL_FINISHED));
    chain.pid = atoi(scratch_read(scratch_format("/proc/%d/task/%d/children", chain.pid, chain.pid)));
    cr_assert_neq(access(scratch_path("inside/chain"), F_OK), 0);

    struct folded profile = record(&chain);
    assert_nearly_all(&profile, CHAIN_STACK);
    workload_finish(&chain);
}

Test(targets, of_ones_own_need_no_privilege_by_ptrace)
{
    /* The build folder may be closed to other users. */
    const char *program = PERFSPY_PROGRAM;
    command_run(ARGV("cp", program, workload_path("chain"), scratch_path("")));
    struct workload chain =
        workload_start_command(command_unprivileged(ARGV(scratch_path("chain"), WORKLOAD_UNTIL_FINISHED)));
    struct folded profile = folded_parse(command_run(command_unprivileged(
        ARGV(scratch_path("perfspy"), "record", "--backend", "ptrace", "--pid", scratch_format("%d", chain.pid),
             "--rate", "2000", "--duration", "500ms", "--format", "folded", "-o", "-"))));
    assert_nearly_all(&profile, CHAIN_STACK);
}
