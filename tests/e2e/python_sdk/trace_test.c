#include <signal.h>
#include <stdlib.h>

#include "sdk.h"

TestSuite(trace, .init = enter_with_sdk);

#define LIBRARY "py_traced_library."

Test(trace, times_each_kind_of_callable_in_a_program_without_the_sdk)
{
    scratch_write("sitecustomize.py", "import sys\nsys.customized = 'chained'\n");
    setenv("PYTHONPATH", scratch_path(""), true);
    setenv("TMPDIR", scratch_path(""), true);
    struct outcome outcome =
        run(RECORD, "-r", "1", "-o", PROFILE, "--trace", "__main__.work", "--trace", "py_traced.call_all", "--trace",
            "py_traced_library.Brush.draw", "--trace", "py_traced_library.*", "--trace", "py_traced_library.LIMIT",
            "--trace", "math.factorial", "--trace", "no.such", "--", python_system()->path,
            workload_source("py_traced.py"));
    assert_outcome(outcome, 0, "cannot trace " LIBRARY "LIMIT");
    assert_contains(outcome.err, "no.such");
    assert_lacks(outcome.err, "matched __main__.work");
    assert_contains(outcome.out, scratch_format("wrapped\nunwatched chained %s", scratch_path("")));
    assert_lacks(list_scratch(), "perfspy-python");
    assert_answer(COUNTS("category = 'function'"),
                  "__main__.work=2 math.factorial=1 py_traced.call_all=1 " LIBRARY "Brush.draw=1 " LIBRARY
                  "Canvas.blend=1 " LIBRARY "Canvas.create=1 " LIBRARY "Canvas.draw=1 " LIBRARY "Canvas.size=1 " LIBRARY
                  "cached=1 " LIBRARY "fetch=1 " LIBRARY "load=1");
}

Test(trace, times_a_module_that_a_later_import_hook_loads)
{
    scratch_write("hidden.txt", "def work(): pass\n");
    const char *program = "import sys, importlib.machinery as m, importlib.util as u\n"
                          "class Hook:\n"
                          "    def find_spec(self, name, *_):\n"
                          "        if name == 'hidden':\n"
                          "            return u.spec_from_loader(name, m.SourceFileLoader(name, 'hidden.txt'))\n"
                          "sys.meta_path.insert(0, Hook())\n"
                          "import colorsys, hidden\n"
                          "hidden.work()\n";
    assert_outcome(run(RECORD, "-r", "1", "-o", PROFILE, "--trace", "hidden.work", "--", SYSTEM_PYTHON, "-c", program),
                   0, "wrote");
    assert_answer(COUNTS("1"), "hidden.work=1");
}

Test(trace, says_why_an_isolated_python_is_not_traced)
{
    assert_outcome(run(RECORD, "-r", "1", "-o", PROFILE, "--trace", "a.b", "--", python_system()->path, "-W", "error",
                       "-BI", "-c", "0"),
                   0, "Python's -I");
}

Test(trace, wraps_a_running_program_only_while_it_is_recorded)
{
    struct workload program = python_start(python_system(), "py_traced.py", "attached");
    struct process recorder =
        start_sampling(ARGV(RECORD, "-r", "1", "-o", PROFILE, "-p", scratch_format("%d", program.pid), "--trace",
                            "__main__.work", "--trace", "py_traced_library.lo*"));
    process_await_output(&program.process, "patched");
    kill(program.pid, SIGUSR1);
    process_await_output(&program.process, "wrapped");
    kill(recorder.pid, SIGINT);
    struct outcome outcome = process_finish(&recorder);
    assert_outcome(outcome, 0, "wrote");
    assert_lacks(outcome.err, "not traced");
    assert_answer(COUNTS("1"), "__main__.work=2 " LIBRARY "load=1");
    kill(program.pid, SIGUSR1);
    process_await_output(&program.process, "bare");
}

Test(trace, times_qt_events_without_ebpf)
{
    if (run(python_system()->path, "-c", "import PyQt5").status)
        cr_skip_test("PyQt5 is not installed");
    unsetenv("PYTHONPATH");
    assert_outcome(run(RECORD, "--backend", "ptrace", "-r", "1", "-o", PROFILE, "--trace-qt-events", "--trace",
                       "__main__.work", "--", SYSTEM_PYTHON, workload_source("py_traced.py"), "qt"),
                   0, "wrote");
    assert_answer(COUNTS("name = 'Timer:QTimer' AND category = 'qt_event' OR category = 'function'"),
                  "Timer:QTimer=3 __main__.work=3");
}

Test(trace, says_that_a_running_program_lacks_the_sdk)
{
    struct workload program = python_start(python_system(), "py_callbacks.py");
    struct outcome outcome = run(RECORD, "-r", "1", "-d", "100ms", "-o", PROFILE, "-p",
                                 scratch_format("%d", program.pid), "--trace", "__main__.spin");
    assert_outcome(outcome, 0, "__main__.spin was not traced, as the SDK is not loaded");
    assert_lacks(outcome.err, "matched");
}

Test(trace, and_spans_nest_within_their_greenlet)
{
    if (run(python_system()->path, "-c", "import gevent").status)
        cr_skip_test("gevent is not installed");
    assert_outcome(run(RECORD, "-r", "1", "-o", PROFILE, "--trace", "__main__.pause", "--", SYSTEM_PYTHON,
                       workload_source("py_greenlets.py")),
                   0, "wrote");
    assert_answer(COUNTS("NOT is_open"), "__main__.pause=28 timed=28 truth=28 whole=1");
    assert_answer("SELECT count(*) FROM span truth JOIN args USING (arg_set_id), slice timed, slice pause "
                  "WHERE truth.name = 'truth' AND timed.name = 'timed' AND pause.name = '__main__.pause' "
                  "AND timed.task = truth.task AND pause.task = truth.task "
                  "AND truth.ts - value >= pause.ts AND truth.ts <= pause.ts + pause.dur "
                  "AND pause.ts >= timed.ts AND pause.ts + pause.dur <= timed.ts + timed.dur",
                  "28");
    assert_answer("SELECT count(DISTINCT task) FROM slice WHERE name = 'timed'", "4");
    assert_answer("SELECT count(*) FROM thread WHERE name LIKE 'Thread-%'", "0");
}
