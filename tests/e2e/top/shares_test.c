/* The denominators of top's percentages. */
#include "support/cli.h"
#include "support/workload.h"

TestSuite(shares, .init = enter_scratch);

Test(shares, a_thread_that_holds_two_locks_at_once_holds_for_that_time_once)
{
    struct workload nested = workload_start("nested_locks");
    struct outcome outcome =
        run(perfspy_path(), "top", "--json", "--pid", scratch_format("%d", nested.pid), "--lock-held", "g_outer",
            "--lock-held", "g_inner", "--duration", "1500ms", "--interval", "10s");
    assert_outcome(outcome, 0, "");
    json_t *board = parse_json(outcome.out), *thread = json_array_get(json_object_get(board, "threads"), 0);
    cr_assert_float_eq(100 * json_number_value(json_object_get(thread, "holding_fraction")),
                       workload_figure(&nested, "held_pct"), 15, "%s", outcome.out);
    json_decref(board);
}
