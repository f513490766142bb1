#include <stdlib.h>

#include "sdk.h"

TestSuite(self, .init = enter_with_sdk);

#define WORKLOAD python_system()->path, workload_source("py_self_profile.py")

Test(self, a_program_records_saves_and_reads_its_own_profile)
{
    struct outcome outcome = run(WORKLOAD, "calls");
    assert_outcome(outcome, 0, "");
    assert_contains(outcome.out, "keep_totals()");
    assert_contains(scratch_read("self.svg"), "A title of our own");
}

Test(self, the_environment_asks_for_a_trace_a_log_and_totals)
{
    struct process process = process_start(
        ARGV("env", "PERFSPY=1", "PERFSPY_THRESHOLD_MS=20", "PERFSPY_LOG_FILE=slow.log", WORKLOAD, "environment"));
    const char *trace = scratch_format("perfspy-py_self_profile-%d.trace.json", process.pid);
    struct outcome outcome = process_finish(&process);
    assert_outcome(outcome, 0, "");
    assert_contains(outcome.out, "  whole\n        1 ");
    assert_contains(scratch_read("slow.log"), "slow took ");
    assert_contains(scratch_read("slow.log"), ")\n  slow_step (");
    assert_contains(scratch_read(trace), "\"whole\"");
}

Test(self, a_config_traces_from_the_import_and_its_errors_are_shown)
{
    scratch_write("good.json", "{\"trace_file_on_start\": \"out.perfspy\", \"trace_callables\": [\"steps\"],"
                               " \"callable_lists\": {\"steps\": [\"__main__.slow_step\"]}}");
    assert_outcome(run("env", "PERFSPY=good.json", WORKLOAD, "environment"), 0, "");
    assert_answer(COUNTS("1"), "__main__.slow_step=1 slow=1 whole=1");
    scratch_write("bad.json", "{\n]");
    struct outcome outcome = run("env", "PERFSPY=bad.json", WORKLOAD, "environment");
    assert_outcome(outcome, 0, "PERFSPY=bad.json is ignored");
    assert_contains(outcome.err, "line 2");
}

Test(self, signals_dump_the_stacks_and_record_a_flamegraph)
{
    struct outcome outcome = run(WORKLOAD, "signals");
    assert_outcome(outcome, 0, "in signals\n");
    assert_contains(outcome.out, "signals (py_self_profile.py");
}
