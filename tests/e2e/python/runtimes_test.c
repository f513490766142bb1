/* Frames and the GIL, in the less usual ways in which Python runs. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/cli.h"
#include "support/old_glibc.h"
#include "support/python.h"

#define IN_SUB "host (py_subinterpreters.py);<module> (<*>);in_sub (<*>)"

TestEachPython(runtimes, a_forked_child_has_names_that_are_not_paged_in)
{
    backend_select("ebpf");
    struct folded profile = record_command("--subprocesses", "--nolineno", "--", python->path, "-B",
                                           workload_source("py_paged_out.py"), "0.15");
    double named = folded_count(&profile, "<module> (*);main (*);child (*);cold (py_paged_out.py)");
    cr_assert_gt(named, 200, "of 300");
    assert_none(&profile, "child (*);[unknown]");
}

TestEachPythonAndBackend(runtimes, a_subinterpreters_frames_and_gil_go_to_the_thread_that_runs_it)
{
    struct workload hosts = python_start(python, "py_subinterpreters.py");
    struct folded profile = record(&hosts, "--idle", "--threads", "--nolineno", "--duration", "100ms");
    double seen = folded_count(&profile, "^;[thread second (*)];...;" IN_SUB);
    cr_assert_gt(seen, 0);
    cr_assert_eq(seen, folded_count(&profile, "^;[thread second (*)]"));
    cr_assert_eq(seen, folded_count(&profile, "in_sub (*)"), "another thread has its frames");
    assert_some(&profile, "^;[thread first (*)];...;rest (*)");
    if (python->is_free_threaded)
        return;
    profile = record(&hosts, "--gil", "--threads", "--nolineno", "--duration", "100ms");
    cr_assert_gt(profile.total, 0);
    cr_assert_eq(folded_count(&profile, "[thread second (*)];...;" IN_SUB), profile.total);
}

static void assert_generated_code_is_passed(const struct python *python, const char *variable)
{
    struct workload loop = workload_start_command(
        ARGV("env", variable, python->path, "-B", workload_source("py_hot_loop.py"), WORKLOAD_UNTIL_FINISHED));
    struct folded profile = record(&loop, "--native", "--nolineno", "--rate", "5000", "--duration", "200ms");
    unlink(scratch_format("/tmp/perf-%d.map", loop.pid));
    assert_share_at_least(&profile, "^;_start;...;main (py_hot_loop.py);outer (*);*sorted;...;key (py_hot_loop.py)",
                          97);
    assert_none(&profile, "py::*");
    assert_none(&profile, "[unknown]");
    kill(loop.pid, SIGKILL);
}

/* What is tested here is the same for both backends, so the versions take them in turn. */
static void select_backend_for(const struct python *python)
{
    backend_select(python->minor % 2 ? "ebpf" : "ptrace");
}

TestEachPython(runtimes, native_stacks_are_whole_under_perf_trampolines_and_the_jit)
{
    select_backend_for(python);
    if (python->minor >= 12)
        assert_generated_code_is_passed(python, "PYTHONPERFSUPPORT=1");
    if (python->minor >= 13 && !python->is_free_threaded)
        assert_generated_code_is_passed(python, "PYTHON_JIT=1");
}

static const char *const *holder_command(const struct python *python, const char *seconds, const char *argument)
{
    return command_join(ARGV(python->path, "-B", workload_source("py_gil_holder.py")), ARGV(seconds, argument));
}

/* `target` is the end of the command line. */
static void assert_holds_are_listed(const char *const *target)
{
    const char *text = command_run(
        command_join(ARGV(perfspy_path(), "locks", "--backend", backend_selected(), "--threshold", "30ms"), target));
    int count = 0;
    for (const char *rest = text; (rest = strstr(rest, " by holder (tid ")); rest++)
        count++;
    cr_assert_geq(count, 2, "%s", text);
    assert_contains(text, "kept ticker waiting");
    assert_contains(text, "\n  hold (");
}

static struct workload assert_holds_are_listed_in(const char *const *command)
{
    struct workload holder = workload_start_command(command);
    assert_holds_are_listed(ARGV("--gil", "--duration", "400ms", "--pid", scratch_format("%d", holder.pid)));
    return holder;
}

TestEachPython(runtimes, a_free_threaded_build_has_holds_once_its_gil_is_on)
{
    if (!python->is_free_threaded)
        return;
    select_backend_for(python);
    struct workload holder = assert_holds_are_listed_in(
        command_join(ARGV("env", "PYTHON_GIL=1"), holder_command(python, WORKLOAD_UNTIL_FINISHED, "")));
    const char *dump = command_run(ARGV(perfspy_path(), "dump", "--pid", scratch_format("%d", holder.pid)));
    assert_lacks(dump, "without a GIL");
    workload_finish(&holder);
    assert_holds_are_listed(command_join(ARGV("--gil", "--"), holder_command(python, "0.6", "import")));
}

TestEachPython(runtimes, holds_of_the_gil_are_listed_under_an_old_glibc)
{
    /* Only conda-forge's builds need nothing newer, and a version for each backend will do. */
    if ((python->minor != 8 && python->minor != 13) || python->is_free_threaded ||
        !strstr(command_run(ARGV(python->path, "-VV")), "conda-forge"))
        return;
    select_backend_for(python);
    assert_holds_are_listed_in(old_glibc_command(holder_command(python, WORKLOAD_UNTIL_FINISHED, "")));
}

TestEachBackend(runtimes, a_hold_in_a_subinterpreter_is_not_blamed_on_its_maker)
{
    if (python_system()->minor != 11)
        cr_skip_test(SYSTEM_PYTHON " is not 3.11");
    assert_holds_are_listed_in(holder_command(python_system(), WORKLOAD_UNTIL_FINISHED, "lend"));
}
