/* `perfspy top` without a screen. */
#include <stdlib.h>

#include "support/python.h"
#include "tmux.h"

#define TOP perfspy_path(), "top"

TestSuite(piped, .init = enter_scratch);

Test(piped, prints_plain_tables_without_control_bytes)
{
    struct workload odd = python_start(python_system(), "py_odd_names.py");
    struct process top = process_start(ARGV(TOP, "--pid", scratch_format("%d", odd.pid), "--delay", "0.05"));
    process_await_output(&top, "s  spin (a\\x1b[2J\\xc2\\x9b\\u202e\\x0az)\n");
    workload_finish(&odd);
    struct outcome outcome = process_finish(&top);
    assert_outcome(outcome, 0, "");
    assert_matches(outcome.out, "sleeping  线程-e\u0301$");
    const char right_to_left_override[] = {'\xe2', '\x80', '\xae', 0};
    assert_lacks(outcome.out, "\x1b");
    assert_lacks(outcome.out, "\xc2\x9b");
    assert_lacks(outcome.out, right_to_left_override);
}

Test(piped, ends_quietly_when_its_reader_goes)
{
    struct outcome outcome =
        run("bash", "-o", "pipefail", "-c", "\"$0\" top --backend ptrace --pid $1 --interval 50ms | head -n 1",
            perfspy_path(), start_sleeper("idle"));
    cr_assert_eq(outcome.status, 0);
    assert_lacks(outcome.err, "stdout");
    assert_contains(outcome.out, " at 100 Hz");
}

Test(piped, prints_once_on_a_dumb_terminal_if_the_duration_is_short)
{
    tmux_start();
    type_command(scratch_format("TERM=dumb %s top --backend ptrace --pid %s --duration 100ms; echo status $?",
                                perfspy_path(), start_sleeper("idle")));
    assert_matches(await_screen("^status 0"), "STATE +THREAD\n.* sleeping ");
}

Test(piped, json_has_an_object_on_each_line_and_each_span_once)
{
    const char *program = "import time, perfspy\n"
                          "for pause in (0.06, 0.06, 0.06):\n"
                          "    with perfspy.span('nap'): time.sleep(pause)\n"
                          "raise SystemExit(5)";
    setenv("PYTHONPATH", SOURCE_DIR "/sdk/python", true);
    struct outcome outcome = run(TOP, "--json", "--idle", "--backend", "ptrace", "--interval", "50ms", "--",
                                 python_system()->path, "-B", "-c", program);
    assert_outcome(outcome, 5, "");
    size_t lines = 0, naps = 0;
    for (char *rest = scratch_own(strdup(outcome.out)); *rest; lines++) {
        json_t *object = parse_json(strsep(&rest, "\n")), *span;
        size_t i;
        json_array_foreach(json_object_get(object, "spans"), i, span)
        {
            cr_assert_str_eq(json_string_value(json_object_get(span, "name")), "nap");
            cr_assert_geq(json_real_value(json_object_get(span, "duration_ms")), 60);
            naps++;
        }
        json_decref(object);
    }
    cr_assert(lines >= 1 && naps == 3, "%s", outcome.out);
}
