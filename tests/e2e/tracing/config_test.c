#include "support/cli.h"

TestSuite(config, .init = enter_scratch);

Test(config, a_napari_file_from_windows_gets_its_chrome_trace_beside_other_outputs)
{
    scratch_write("perfmon.json",
                  "\xef\xbb\xbf{\"trace_qt_events\": true, \"trace_file_on_start\": \"latest.json\",\r\n"
                  "\"comment\": 1, \"trace_callables\": [\"on\"],\r\n"
                  "\"callable_lists\": {\"on\": [\"app.Dims.step\"], \"off\": [\"app.unused\"]}}\r\n");
    struct outcome outcome =
        run(RECORD, "--backend", "ptrace", "--config", "perfmon.json", "-o", "out.folded", "--", "sleep", "0.05");
    assert_outcome(outcome, 0, "ignoring the unknown key \"comment\"");
    assert_contains(outcome.err, "matched app.Dims.step");
    assert_contains(outcome.err, "never loaded the QtCore");
    assert_lacks(outcome.err, "app.unused");
    assert_contains(scratch_read("latest.json"), "\"traceEvents\"");
    assert_contains(list_scratch(), "out.folded");
}

Test(config, each_mistake_is_named_before_anything_runs)
{
    static const char *const cases[][2] = {
        {"{\n\"trace_qt_events\": true,\n}", "line 3"},
        {"[]", "the whole file must be an object, but is an array"},
        {"{\"trace_callable\": []}", "unknown key \"trace_callable\"\n  Did you mean \"trace_callables\"?"},
        {"{\"trace_callables\": [\"slicng\"], \"callable_lists\": {\"slicing\": []}}", "Did you mean \"slicing\"?"},
        {"{\"trace_callables\": [\"slicing\"]}", "unknown list \"slicing\""},
        {"{\"trace_qt_events\": \"yes\"}", "\"trace_qt_events\" must be true or false, but is a string"},
        {"{\"callable_lists\": {\"a\": [\"f\", 2]}}", "item 2 of \"a\" must be a string"},
        {"{\"trace_file_on_start\": \"missing/t.json\"}", "\"trace_file_on_start\" of c.json"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        scratch_write("c.json", cases[i][0]);
        assert_outcome(run(RECORD, "--config", "c.json", "--", "touch", "ran"), 1, cases[i][1]);
    }
    cr_assert_str_eq(list_scratch(), "c.json\n");
}

Test(config, the_default_output_can_show_spans_and_one_that_cannot_is_pointed_out)
{
    assert_outcome(run(RECORD, "--backend", "ptrace", "--trace-qt-events", "--", "true"), 0, ".trace.json");
    assert_outcome(run(RECORD, "--backend", "ptrace", "--trace-qt-events", "-o", "out.svg", "--", "true"), 0,
                   "no output can show the traced spans");
}
