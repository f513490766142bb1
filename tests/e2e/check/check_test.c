/* snapshot and check on real commands. The changes are gross and the tolerance wide, as tests share their machine. */
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/cli.h"
#include "support/python.h"

#define BRIEFLY "--warm-up", "0", "--runs", "4"
#define CHECK perfspy_path(), "check", BRIEFLY, "--max-runs", "30", "--tolerance", "40%"
#define SNAPSHOT perfspy_path(), "snapshot", BRIEFLY

TestSuite(check, .init = enter_scratch);

static void assert_blames(struct outcome outcome, const char *function)
{
    cr_assert_eq(outcome.status, 3, "%s%s", outcome.out, outcome.err);
    json_t *result = parse_json(outcome.out);
    const char *verdict, *blamed;
    double change_pct;
    cr_assert_eq(json_unpack(result, "{s:s, s:[{s:s, s:F}!]}", "verdict", &verdict, "regressions", "function", &blamed,
                             "change_pct", &change_pct),
                 0, "%s", outcome.out);
    cr_assert_str_eq(verdict, "fail");
    cr_assert_str_eq(blamed, function);
    cr_assert(change_pct > 100 && change_pct < 350, "%s", outcome.out);
    json_decref(result);
}

static void assert_rebuild_passes(const char *before, const char *after)
{
    struct outcome outcome = run(CHECK, "--against", workload_path(before), "--", workload_path(after));
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
    assert_contains(outcome.out, "encode -> encode_block");
    assert_contains(outcome.out, "main::{lambda()}::operator()");
    assert_lacks(outcome.out, "done");
}

Test(check, a_rename_a_renumbered_lambda_and_changed_inlining_pass)
{
    assert_rebuild_passes("rebuilt", "rebuilt_again");
}

Test(check, they_pass_without_debug_information_too)
{
    assert_rebuild_passes("rebuilt_plain", "rebuilt_again_plain");
}

Test(check, a_user_without_privileges_gets_the_culprit_and_the_files_for_ci)
{
    const char *perfspy = perfspy_for_stranger();
    command_run(ARGV("cp", workload_path("rebuilt"), "."));
    struct outcome outcome =
        run(AS_STRANGER, perfspy, "check", BRIEFLY, "--max-runs", "30", "--tolerance", "40", "--json", "-o", "sum.md",
            "-o", "junit.xml", "-o", "diff.svg", "--against", "./rebuilt '100'", "--", "./rebuilt", "300");
    assert_blames(outcome, "encode");
    assert_contains(scratch_read("sum.md"), "encode");
    assert_contains(scratch_read("junit.xml"), "<failure");
    assert_contains(scratch_read("diff.svg"), "encode");
}

Test(check, a_python_baseline_catches_a_regression_until_it_is_updated)
{
    require_real_cpu("to run a benchmark dozens of times");
    const char *python = python_system()->path, *script = workload_source("py_regression.py");
    assert_outcome(run(SNAPSHOT, "--runs=8", "--", python, "-S", script, "30", "100"), 0, "wrote perf.snap");
    const char *baseline = scratch_read("perf.snap");
    assert_lacks(baseline, " /");
    assert_lacks(baseline, "(/");
    assert_lacks(baseline, SOURCE_DIR);
    assert_lacks(baseline, "0x");
    assert_blames(run(CHECK, "--json", "--baseline", "perf.snap", "--", python, "-S", script, "30", "300"),
                  "encode (py_regression.py)");
    cr_assert_str_eq(scratch_read("perf.snap"), baseline);

    scratch_write("old.snap", baseline);
    cr_assert_eq(run(CHECK, "--baseline", "perf.snap", "--update", "--", python, "-S", script, "30", "300").status, 0);
    assert_blames(run(perfspy_path(), "check", "--json", "--tolerance=40", "old.snap", "perf.snap"),
                  "encode (py_regression.py)");
    assert_outcome(run(CHECK, "--gil", "--baseline", "perf.snap", "--", "touch", "ran"), 1, "different clock modes");
    cr_assert_neq(access("ran", F_OK), 0);
}

Test(check, more_work_in_every_function_fails_against_a_baseline_and_never_passes_against_an_old_one)
{
    require_real_cpu("to run a benchmark dozens of times");
    const char *program = workload_path("regression");
    assert_outcome(run(SNAPSHOT, "--runs=6", "-o", "old.snap", "--", program, "40"), 0, "wrote old.snap");
    assert_outcome(run(SNAPSHOT, "--runs=6", "-o", "new.snap", "--", program, "200"), 0, "wrote new.snap");
    if (geteuid() == 0)
        assert_contains(scratch_read("old.snap"), "\nmixed-during: ");
    struct outcome outcome = run(perfspy_path(), "check", "--tolerance=100", "old.snap", "new.snap");
    cr_assert_eq(outcome.status, 3, "%s%s", outcome.out, outcome.err);

    command_run(ARGV("sed", "-i", "/^loops:/,/^$/c loops: 0", "old.snap"));
    outcome = run(perfspy_path(), "check", "--tolerance=100", "old.snap", "new.snap");
    cr_assert(outcome.status == 4 || outcome.status == 3, "%s%s", outcome.out, outcome.err);
}

static void write_checkout(const char *folder)
{
    static const char *const packages[] = {"users", "orders"};
    for (size_t i = 0; i < COUNT_OF(packages); i++) {
        command_run(ARGV("mkdir", "-p", scratch_format("%s/%s", folder, packages[i])));
        scratch_write(scratch_format("%s/%s/views.py", folder, packages[i]),
                      "def index(steps):\n    while steps:\n        steps -= 1\n");
    }
    scratch_write(scratch_format("%s/main.py", folder), "import sys, orders.views, users.views\n"
                                                        "for _ in range(20):\n"
                                                        "    users.views.index(int(sys.argv[1]))\n"
                                                        "    orders.views.index(150000)\n");
}

Test(check, namesakes_stay_apart_between_two_checkouts)
{
    require_real_cpu("to run a benchmark dozens of times");
    const char *python = python_system()->path;
    write_checkout("old");
    write_checkout("moved/new");
    assert_outcome(
        run("env", "-C", "old", SNAPSHOT, "--runs=12", "-o", "../perf.snap", "--", python, "-S", "main.py", "20000"), 0,
        "wrote");
    assert_contains(scratch_read("perf.snap"), "\nindex (./users/views.py):");
    assert_blames(run(CHECK, "--json", "--max-runs=15", "--baseline", "perf.snap", "--", python, "-S",
                      "moved/new/main.py", "60000"),
                  "index (users/views.py)");
}

static void write_lambdas(const char *path, const char *top, int small_count)
{
    scratch_write(path, scratch_format("%ssmall = lambda: sum(range(%d))\n"
                                       "big = lambda: sum(range(30000))\n"
                                       "def other(): sum(range(10000))\n"
                                       "for _ in range(250): small(), big(), other()\n",
                                       top, small_count));
}

Test(check, namesakes_of_one_script_stay_apart_when_lines_are_added_above)
{
    require_real_cpu("to run a benchmark dozens of times");
    const char *python = python_system()->path;
    write_lambdas("app.py", "", 10000);
    /* On a busy machine, four runs can differ so much that nothing is certain. */
    assert_outcome(run(SNAPSHOT, "--runs=12", "--", python, "-S", "app.py"), 0, "wrote");
    write_lambdas("app.py", "\n\n\n", 30000);
    assert_blames(run(CHECK, "--json", "--max-runs=15", "--baseline", "perf.snap", "--", python, "-S", "app.py"),
                  "<lambda> (app.py:4)");
}

Test(check, a_snapshot_keeps_the_arguments_only_if_asked)
{
    assert_outcome(run(SNAPSHOT, "--runs=1", "--", "true", "--password=hunter2"), 0, "wrote");
    assert_contains(scratch_read("perf.snap"), "\ncommand: true\n");
    struct outcome outcome =
        run(CHECK, "-f", "flamegraph", "--max-runs=4", "--against", "true hunter2", "--", "true", "hunter2");
    assert_contains(outcome.out, "<svg");
    assert_lacks(outcome.out, "hunter2");
    assert_outcome(run(SNAPSHOT, "--runs=1", "--command-line", "--", "true", "--password=hunter2"), 0, "wrote");
    assert_contains(scratch_read("perf.snap"), "\ncommand: true --password=hunter2\n");
}

/* The step's script as the manual has it, with a stand-in for perfspy that exits with `status`. */
static int run_github_example(int status)
{
    const char *start = strstr(scratch_read(SOURCE_DIR "/docs/ci-gate.md"), "- run: |\n");
    cr_assert_not_null(start);
    start = strchr(start, '\n');
    const char *script =
        scratch_format("perfspy() { return %d; }%.*s", status, (int)(strstr(start, "- uses:") - start), start);
    return run("bash", "-e", "-c", script).status;
}

Test(check, the_examples_for_ci_let_only_a_pass_through)
{
    cr_assert(run_github_example(0) == 0 && run_github_example(3) != 0 && run_github_example(4) != 0);
    assert_lacks(scratch_read(SOURCE_DIR "/docs/ci-gate.md"), "allow_failure:");
}

Test(check, budgets_need_no_baseline_and_a_wrong_name_never_passes)
{
    const char *program = workload_path("rebuilt");
    cr_assert_eq(run(SNAPSHOT, "--runs=1", "--", program).status, 0);
    cr_assert_eq(run(perfspy_path(), "check", "--budget", "encode<=45%", "perf.snap").status, 0);
    cr_assert_eq(run(perfspy_path(), "check", "--budget", "encoed<=45%", "perf.snap").status, 4);
    struct outcome outcome = run(CHECK, "--runs=1", "--budget", "encode<=45%", "--", program, "900");
    cr_assert_eq(outcome.status, 3);
    assert_contains(outcome.out, "encode takes");
}

Test(check, a_lock_has_a_snapshot_of_its_holders_and_a_budget_for_its_holds)
{
    const char *program = workload_path("lock_holds");
    assert_outcome(run(SNAPSHOT, "--runs=1", "--lock-held", "g_lock", "--", program, "0.4", "long"), 0,
                   "time holding g_lock");
    assert_contains(scratch_read("perf.snap"), "hold_asleep");
    struct outcome outcome =
        run(CHECK, "--runs=1", "--budget", "hold:g_lock<=10ms", "--", program, "0.4", "long", "waiter");
    cr_assert_eq(outcome.status, 3, "%s%s", outcome.out, outcome.err);
    assert_contains(outcome.out, "hold_");
}

Test(check, a_run_that_fails_is_an_error_and_leaves_the_baseline_alone)
{
    scratch_write("perf.snap", "precious");
    assert_outcome(run(SNAPSHOT, "--", "sh", "-c", "test ! -e again && touch again"), 1, "exited with status 1");
    assert_outcome(run(CHECK, "--against", "true && kill -SEGV $$", "--", "true"), 1, "SIGSEGV");
    cr_assert_eq(run(CHECK, "--update", "--baseline", "perf.snap", "--", "true").status, 1);
    cr_assert_str_eq(scratch_read("perf.snap"), "precious");
}

Test(check, an_interrupted_snapshot_keeps_its_runs_beside_the_old_one)
{
    scratch_write("perf.snap", "precious");
    struct process process = process_start(
        ARGV(SNAPSHOT, "--", "sh", "-c", "test -e again && echo second run && exec sleep 60; touch again"));
    process_await_output(&process, "second run");
    kill(process.pid, SIGTERM);
    assert_outcome(process_finish(&process), 1, "perf.snap.partial");
    assert_contains(scratch_read("perf.snap.partial"), "perfspy snapshot 2");
    cr_assert_str_eq(scratch_read("perf.snap"), "precious");
}

Test(check, every_run_gets_the_same_input_and_limits)
{
    scratch_write("input", "line\n");
    const char *script = "ulimit -Sn 500; \"$0\" snapshot --runs 2 --warm-up 0 -- sh -c 'cat; ulimit -Sn' <input";
    struct outcome outcome = run("sh", "-c", script, perfspy_path());
    const char *first = strstr(outcome.err, "line\n500\n");
    cr_assert(first && strstr(first + 1, "line\n500\n"), "%s", outcome.err);
}

Test(check, wrong_usage_says_what_to_give)
{
    assert_outcome(run(perfspy_path(), "check", "--", "true"), 2, "nothing to check against");
    assert_outcome(run(perfspy_path(), "check", "--against", "a", "--baseline", "b", "--", "true"), 2, "exclude");
    assert_outcome(run(perfspy_path(), "check", "--against", "'a", "--", "true"), 2, "quotes");
    assert_outcome(run(perfspy_path(), "check", "--baseline", "none.snap", "--", "true"), 1, "none.snap");
    assert_outcome(run(perfspy_path(), "snapshot", "-o", "a.svg", "--", "true"), 2, "perf.snap");
    assert_outcome(run(perfspy_path(), "snapshot"), 2, "no command");
}
