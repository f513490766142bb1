#include <signal.h>
#include <stdlib.h>

#include "sdk.h"

TestSuite(events, .init = enter_with_sdk);

#define ARGUMENT(span, key) \
    "(SELECT value FROM span JOIN args USING (arg_set_id) WHERE name = '" span "' AND key = '" key "')"

/* How many pairs of spans there are, of which the first has the second inside it. */
#define NESTED(outer, inner) \
    "(SELECT count(*) FROM slice a, slice b WHERE a.name = '" outer "' AND b.name IN (" inner ") AND a.utid = b.utid " \
    "AND a.task = b.task AND a.ts <= b.ts AND b.ts + b.dur <= a.ts + a.dur)"

static void record_every_kind(const struct python *python)
{
    struct outcome outcome =
        run(RECORD, "-s", "-r", "1", "-o", PROFILE, "--", python->path, workload_source("py_spans.py"));
    cr_assert_eq(outcome.status, 128 + SIGKILL, "Python %s: %s", python->version, outcome.err);
    assert_answer(COUNTS("name != 'alarm' AND NOT is_open"),
                  "Shapes.method=2 child=1 consume=1 crowd=6000 first=1 generator=2 grow=1 inner=1 manual=1 outer=1 "
                  "request=2 second=1 stream=1 truth of inner=1");
    assert_answer(COUNTS("is_open"), "doomed=1");
}

Test(events, agree_with_the_programs_own_clock_across_tasks_threads_a_fork_and_a_crash)
{
    record_every_kind(python_system());
    assert_answer("SELECT dur BETWEEN " ARGUMENT("truth of inner", "inner") " AND " ARGUMENT(
                      "truth of inner", "outer") " FROM slice WHERE name = 'inner' AND category = 'ui'",
                  "1");
    assert_answer("SELECT " NESTED("outer", "'inner', 'Shapes.method'") " || " NESTED("request", "'first', 'second'"),
                  "32");
    assert_answer("SELECT a.ts < b.ts AND a.ts + a.dur BETWEEN b.ts AND b.ts + b.dur AND a.task != b.task "
                  "FROM slice a, slice b WHERE a.name = 'first' AND b.name = 'second'",
                  "1");
    assert_answer("SELECT (" ARGUMENT("manual", "answer") " + " ARGUMENT("inner", "ratio") ") || substr(" ARGUMENT(
                      "inner", "text") ", -2)",
                  "42.5é…");
    assert_answer(
        "SELECT group_concat(phase || ':' || thread.name, ' ') FROM flow JOIN thread USING (utid) GROUP BY flow_id",
        "start:MainThread step:consumer end:consumer");
    assert_answer("SELECT abs(memory_bytes - value) < value / 10 FROM span, counter WHERE span.name = 'grow' AND "
                  "counter.name = 'bytes'",
                  "1");
    assert_answer("SELECT count(DISTINCT pid) || count(DISTINCT tid) FROM span WHERE name IN ('child', 'doomed')",
                  "22");
}

/* Each writes in a way of its own. */
Test(events, are_recorded_by_the_oldest_the_newest_and_a_free_threaded_python)
{
    /* A version manager's shims are slow to ask. */
    setenv("PATH", "/usr/local/bin:/usr/bin", true);
    struct criterion_test_params all = python_parameters();
    const struct python *pythons = all.params, *oldest = pythons, *newest = pythons, *free_threaded = NULL;
    for (const struct python *python = pythons; python < pythons + all.length; python++) {
        if (python->is_free_threaded)
            free_threaded = python;
        else if (python->minor < oldest->minor)
            oldest = python;
        else if (python->minor > newest->minor)
            newest = python;
    }
    if (oldest == newest)
        cr_skip_test("there is only one Python: see PERFSPY_PYTHONS");
    record_every_kind(oldest);
    record_every_kind(newest);
    if (free_threaded)
        record_every_kind(free_threaded);
}

Test(events, that_do_not_fit_are_counted_and_never_block)
{
    require_real_cpu("to fill a buffer within its lease");
    const char *flood = "import os, signal, perfspy\n"
                        "os.kill(os.getppid(), signal.SIGSTOP)\n"
                        "text = 'x' * 1000\n"
                        "for _ in range(24000): perfspy.instant('flood', a=text, b=text, c=text)\n"
                        "os.kill(os.getppid(), signal.SIGCONT)\n";
    assert_outcome(run(RECORD, "-r", "1", "-o", PROFILE, "--", python_system()->path, "-c", flood), 0, "wrote");
    assert_answer("SELECT (lost_events > 0) || ' ' || (lost_events + (SELECT count(*) FROM span)) FROM profile",
                  "1 24000");
}

/* The program outlasts its lease while perfspy is stopped, and has ended when perfspy goes on. */
static struct process start_lapsing(const char *beginning)
{
    const char *program = scratch_format("import os, signal, subprocess, time\n"
                                         "%s\n"
                                         "os.kill(os.getppid(), signal.SIGSTOP)\n"
                                         "import perfspy\n"
                                         "perfspy.instant('early'); time.sleep(5.2)\n"
                                         "for _ in range(500): perfspy.instant('late', a='x' * 1000)\n"
                                         "subprocess.Popen(f'sleep %g; kill -CONT {os.getppid()}', shell=True)\n",
                                         beginning, working_s(0.3));
    return process_start(ARGV(RECORD, "--backend", "ebpf", "-o", scratch_format("%zu.perfspy", strlen(beginning)), "--",
                              python_system()->path, "-c", program));
}

Test(events, that_are_missing_as_perfspy_was_stopped_for_long_get_a_note, .timeout = 60)
{
    require_root("eBPF");
    struct process unseen = start_lapsing(""),
                   seen = start_lapsing("import perfspy; perfspy.instant('first'); time.sleep(0.3)");
    assert_outcome(process_finish(&unseen), 0, "Some spans are missing");
    assert_outcome(process_finish(&seen), 0, "Some spans are missing");
}

Test(events, lead_from_late_frames_to_the_holder_of_the_gil)
{
    struct workload stutter = python_start(python_system(), "gil_stutter.py", "0.05", "--spans");
    const char *pid = scratch_format("%d", stutter.pid);
    assert_outcome(run(RECORD, "--track-lock", "gil", "-r", "500", "-d", "0.7", "-p", pid, "-o", PROFILE), 0, "wrote");
    const char *holders = command_run(
        ARGV(perfspy_path(), "render", PROFILE, "--span", "frame", "--slower-than", "25ms", "--gil", "-o", "-"));
    double culprits = 0, all = 0;
    for (const char *line = holders; *line; line = strchr(line, '\n') + 1) {
        size_t length = strcspn(line, "\n");
        double count = strtod(memrchr(line, ' ', length), NULL);
        all += count;
        culprits += memmem(line, length, ";hold (", strlen(";hold (")) ? count : 0;
    }
    cr_assert_gt(culprits, all / 2, "the long holds do not stand out in:\n%s", holders);
}
