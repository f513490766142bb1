/* The target dies, execs, is replaced or is corrupt. */
#include <signal.h>
#include <unistd.h>

#include "base/hash.h"
#include "support/cli.h"
#include "support/recording.h"

TestSuite(target, .init = enter_scratch);

TestEachBackend(target, may_die_at_any_moment)
{
    uint64_t random = 1;
    for (int round = 0; round < 10; round++) {
        struct workload chain = workload_start("chain");
        struct process perfspy =
            process_start(ARGV(RECORD, "--backend", backend_selected(), "--mode", round % 2 ? "wall" : "cpu", "--rate",
                               "5000", "-f", "folded", "-o", "-", "--pid", scratch_format("%d", chain.pid)));
        /* Most die during the start-up, which has the most steps to be caught between. */
        usleep(random_next(&random) % (1000 << round * 8 / 9));
        kill(chain.pid, SIGKILL);
        cr_assert_eq(process_finish(&chain.process).status, 128 + SIGKILL);
        struct outcome outcome = process_finish(&perfspy);
        struct folded profile = folded_parse(outcome.out);
        if (outcome.status == 0)
            cr_assert_leq(profile.total - folded_count(&profile, "_start;...;main") - folded_count(&profile, "[exit]"),
                          folded_count(&profile, "[truncated]"), "%s", outcome.out);
        else
            cr_assert(outcome.status == 1 && (strstr(outcome.err, "no such process") || strstr(outcome.err, "exited")),
                      "%d: %s", outcome.status, outcome.err);
    }
}

TestEachBackend(target, may_exec_at_any_moment)
{
    struct workload loop = workload_start("exec_loop");
    static const char *const modes[] = {"cpu", "wall"};
    for (size_t i = 0; i < 2; i++) {
        struct folded profile = record(&loop, "--mode", modes[i]);
        assert_some(&profile, "^;_start;...;main;between_execs");
        cr_assert_eq(folded_count(&profile, "main;between_execs"), folded_count(&profile, "between_execs"));
    }
    cr_assert_gt(workload_figure(&loop, "execs"), 20);
}

/* perfspy is frozen meanwhile, so that it never sees the pid unused. */
TestEachBackend(target, is_not_confused_with_the_next_owner_of_its_pid)
{
    require_root("choosing a pid");
    const char *script = "mkfifo said; \"$2\" 60 > said & first=$!; read line < said;"
                         "\"$0\" record --backend $1 -r 2000 -p $first -f folded -o out 2> log & perfspy=$!;"
                         "until grep -q sampling log; do sleep 0.01; done; sleep 0.2;"
                         "while kill -STOP $perfspy; sleep 0.02; ! grep -q 'TracerPid:.0' /proc/$first/status; do"
                         "  kill -CONT $perfspy; sleep 0.01; done; kill -KILL $first; wait $first;"
                         "echo $((first - 1)) > /proc/sys/kernel/ns_last_pid; \"$3\" 60 > said & second=$!;"
                         "read line < said; sleep 0.2; kill -CONT $perfspy; wait $perfspy && [ $first = $second ] &&"
                         "kill $second && cat out";
    struct folded profile = folded_parse(
        command_run(ARGV("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script,
                         perfspy_path(), backend_selected(), workload_path("chain"), workload_path("deep"))));
    assert_some(&profile, "main;outer");
    assert_none(&profile, "deep_leaf");
    assert_none(&profile, "[unknown]");
}

TestEachBackend(target, whose_python_frames_form_a_cycle_gets_truncated_samples)
{
    struct workload cycle = workload_start_command(ARGV("/usr/bin/python3", workload_source("py_cycle.py")));
    struct folded profile = record(&cycle, "--rate", "200");
    assert_some(&profile, "^;[truncated];spin *;spin *");
    cr_assert_gt(recording_figure(&profile, "truncated"), 0);
    workload_finish(&cycle);
}
