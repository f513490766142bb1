/* Which process `watch --pgrep` takes for the program, when others match too. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "saves.h"
#include "support/python.h"

#define SLEEPER "import time\nprint('ready', flush=True)\ntime.sleep(600)\n"

TestSuite(restart, .init = enter_scratch, .timeout = 60);

static void await_verdict(const struct process *watch, const struct workload *match, const char *verdict)
{
    process_await_output(watch, scratch_format("(pid %d)%s", match->pid, verdict));
}

Test(restart, only_the_same_program_is_taken_for_it)
{
    require_root("attaching");
    const char *script = scratch_format("app%d.py", getpid()), *log = scratch_format("%s.log", script);
    cr_assert_eq(mkdir("release-2", 0755), 0);
    scratch_write(script, SLEEPER);
    scratch_write(scratch_format("release-2/%s", script), SLEEPER);
    scratch_write("lint.py", SLEEPER);
    scratch_write(log, "ready\n");

    struct workload tail = workload_start_command(ARGV("tail", "-f", log));
    struct process watch = process_start(ARGV(WATCH, "--pgrep", script, "--backend", "ptrace", "-f", "folded"));
    await_verdict(&watch, &tail, ": it matches, but is another program");
    struct workload first = workload_start_command(ARGV(SYSTEM_PYTHON, script));
    await_verdict(&watch, &first, " at");

    struct workload lint = workload_start_command(ARGV(SYSTEM_PYTHON, "lint.py", script));
    kill(first.pid, SIGKILL);
    await_verdict(&watch, &lint, ": it matches, but is another program");
    struct workload second = workload_start_command(ARGV(SYSTEM_PYTHON, "-u", scratch_format("release-2/%s", script)));
    await_verdict(&watch, &second, " at");
}

Test(restart, a_match_in_the_arguments_does_not_keep_the_program_itself_out)
{
    require_root("attaching");
    const char *script = scratch_format("app%d.py", getpid());
    scratch_write(script, SLEEPER);
    scratch_write("lint.py", SLEEPER);
    struct workload lint = workload_start_command(ARGV(SYSTEM_PYTHON, "lint.py", script));
    struct process watch = start_sampling(ARGV(WATCH, "--pgrep", script, "--backend", "ptrace", "-f", "folded"));
    kill(lint.pid, SIGKILL);
    struct workload program = workload_start_command(ARGV(SYSTEM_PYTHON, script));
    await_verdict(&watch, &program, " at");
}
