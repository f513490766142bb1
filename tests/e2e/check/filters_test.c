/* --focus, --ignore and --span choose the part of a command that is judged. */
#include <unistd.h>

#include "support/cli.h"
#include "support/python.h"

#define BRIEFLY "--warm-up", "0", "--runs", "2"
#define SNAPSHOT perfspy_path(), "snapshot", BRIEFLY
#define CHECK perfspy_path(), "check", BRIEFLY
#define SUITE "--", SYSTEM_PYTHON, "suite.py"

static void write_suite(void)
{
    enter_scratch();
    python_system();
    scratch_write("suite.py",
                  "import time\n"
                  "def set_up():\n    for _ in range(400000): pass\n"
                  "def helper():\n    for _ in range(400000): pass\n"
                  "def test_total():\n    helper()\n    time.sleep(0.02)\n    for _ in range(400000): pass\n"
                  "set_up()\ntest_total()\n");
}

TestSuite(filters, .init = write_suite);

Test(filters, are_kept_in_a_snapshot_which_is_compared_only_with_the_same_ones)
{
    assert_outcome(run(SNAPSHOT, "--ignore", "helper", "--focus", "^test_", SUITE), 0, "wrote perf.snap");
    const char *snapshot = scratch_read("perf.snap");
    assert_contains(snapshot, "\noptions: --focus ^test_ --ignore helper\n");
    assert_contains(snapshot, "\nfunctions: 2\n");
    assert_contains(snapshot, "\ntest_total (./suite.py");
    assert_lacks(snapshot, "set_up");
    assert_lacks(snapshot, "helper (");

    assert_outcome(run(CHECK, "--baseline", "perf.snap", "--focus", "^test_", "--", "touch", "ran"), 1,
                   "the baseline has --focus ^test_ --ignore helper, and the new runs --focus ^test_\n");
    cr_assert_neq(access("ran", F_OK), 0);
    assert_outcome(run(CHECK, "--focus", "^test_", "perf.snap", "perf.snap"), 2, "which a snapshot lacks");
}

Test(filters, by_span_count_only_the_clock_that_was_asked_for)
{
    assert_outcome(run(SNAPSHOT, "--trace", "__main__.test_total", "--span", "*.test_*", SUITE), 0, "wrote perf.snap");
    const char *snapshot = scratch_read("perf.snap");
    assert_contains(snapshot, "\nhelper (./suite.py");
    assert_lacks(snapshot, "set_up");
    assert_lacks(snapshot, "off CPU");
}

Test(filters, make_a_budget_a_share_of_what_they_keep)
{
    struct outcome outcome = run(CHECK, "--focus", "helper", "--budget", "helper<=90%", SUITE);
    cr_assert_eq(outcome.status, 3, "%s%s", outcome.out, outcome.err);
}

Test(filters, that_keep_nothing_are_an_error_and_never_a_pass)
{
    assert_outcome(run(CHECK, "--focus", "renamed", "--against", "true", "--", "true"), 1, "no sample of true passed");
    assert_outcome(run(CHECK, "--focus", "renamed", "--budget", "hold:gil<=10ms", SUITE), 1, "passed --focus");
    assert_outcome(run(SNAPSHOT, "--span", "test", "--", "true"), 1, "the command made none");
    assert_outcome(run(SNAPSHOT, "--trace", "main", "--", "true"), 2, "Add --span 'main'");
    cr_assert_neq(access("perf.snap", F_OK), 0);
}
