/* A password in the target's arguments reaches no output. */
#include <unistd.h>

#include "support/cli.h"
#include "support/python.h"

#define SECRET "hunter2"
#define OUTPUTS \
    "-o", "out/a.svg", "-o", "out/a.perfspy", "-o", "out/a.json", "-o", "out/a.trace.json", "-o", "out/a.pftrace", \
        "-o", "out/a.pb.gz", "-o", "out/a.folded"

TestSuite(secrets, .init = enter_scratch);

/* The text of all that it prints, and of all that it writes in "out". */
static const char *all_from(const char *const *argv)
{
    command_run(ARGV("sh", "-c", "rm -rf out; mkdir out"));
    struct outcome outcome = process_run(argv);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    const char *files = command_run(ARGV("sh", "-c", "ls out; find out -type f -exec zcat -f {} + | tr -d '\\0'"));
    return scratch_format("%s%s%s", outcome.out, outcome.err, files);
}

static void assert_kept_out(const char *text, const char *kept)
{
    const char *found = strstr(text, SECRET);
    cr_assert_not(found, "the secret is there: %.60s", found);
    cr_assert(strstr(text, kept), "no \"%s\"", kept);
}

Test(secrets, a_launched_command_is_stored_without_its_arguments)
{
    scratch_write("app.py", "");
    const char *line = "KEY=" SECRET " " SYSTEM_PYTHON " app.py --password " SECRET;
    assert_kept_out(all_from(ARGV(RECORD, "--json", OUTPUTS, "--", "sh", "-c", line)),
                    "sh -c " SYSTEM_PYTHON " app.py");
    assert_kept_out(all_from(ARGV(perfspy_path(), "snapshot", "--runs", "3", "--warm-up", "0", "-o", "out/a.snap", "--",
                                  SYSTEM_PYTHON, "app.py", SECRET)),
                    "python3 app.py");
    all_from(ARGV(RECORD, "--command-line", "-o", "out/a.perfspy", "--", "sh", "-c", line));
    const char *sql = "SELECT command LIKE '%" SECRET "' AND options LIKE '%" SECRET "' AS whole FROM profile";
    assert_contains(command_run(ARGV(perfspy_path(), "query", "--csv", "out/a.perfspy", sql)), "\n1");
}

static void check_attached(const char *pattern, pid_t target, const char *kept)
{
    const char *pid = scratch_format("%d", target);
    assert_kept_out(all_from(ARGV(RECORD, "--pgrep", pattern, "-d", "200ms", "-i", "-t", "-s", "-j", OUTPUTS)), kept);
    assert_kept_out(all_from(ARGV(perfspy_path(), "dump", "-p", pid)), kept);
    assert_kept_out(all_from(ARGV(perfspy_path(), "dump", "-p", pid, "--json")), kept);
    assert_kept_out(all_from(ARGV(perfspy_path(), "top", "-p", pid, "-d", "200ms")), kept);
    assert_kept_out(all_from(ARGV(perfspy_path(), "watch", "-p", pid, "-i", "-d", "200ms", "--dir", "out")), kept);
    assert_contains(all_from(ARGV(perfspy_path(), "dump", "-p", pid, "--command-line")), SECRET);
}

Test(secrets, so_is_a_running_process)
{
    require_root("attaching");
    scratch_write("app.py", "import time\nprint('ready', flush=True)\ntime.sleep(600)\n");
    const char *key = scratch_format("--key=" SECRET "-%d", getpid());
    pid_t pid = workload_start_command(ARGV(SYSTEM_PYTHON, "-u", "app.py", key)).pid;
    check_attached(scratch_format("app.py %s$", key), pid, "python3 app.py");
}

Test(secrets, so_is_a_pattern_with_no_blank_or_with_no_match)
{
    const char *key = scratch_format(SECRET "-%d", getpid()), *pattern = scratch_format("python3.*%s$", key);
    struct outcome outcome = run(RECORD, "--pgrep", pattern, "-o", "a.svg");
    assert_outcome(outcome, 1, "no process matches 'python3'");
    assert_lacks(outcome.err, SECRET);
    workload_start_command(ARGV(SYSTEM_PYTHON, "-uc", "import time; print('ready'); time.sleep(600)", key));
    assert_outcome(run(RECORD, "--pgrep", pattern, "-d", "50ms", "-o", "a.perfspy"), 0, "wrote");
    assert_lacks(run(perfspy_path(), "query", "a.perfspy", "SELECT options FROM profile").out, SECRET);
}

Test(secrets, and_one_that_has_put_them_in_its_title)
{
    require_root("attaching");
    require_program("perl");
    /* Perl copies the title into the kernel's name of the thread too. */
    const char *title = scratch_format("shop " SECRET " %d", getpid());
    const char *code = "$0 = $ARGV[0]; $| = 1; print qq(ready\\n); sleep 600";
    check_attached(scratch_format("^%s", title), workload_start_command(ARGV("perl", "-e", code, title)).pid, "shop");
}
