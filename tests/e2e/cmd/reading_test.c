#include <unistd.h>

#include "base/memory.h"
#include "support/cli.h"
#include "support/folded.h"
#include "support/workload.h"

TestSuite(reading, .init = enter_scratch);

#define RENDER perfspy_path(), "render"
#define REPORT perfspy_path(), "report"
#define shell(script) run("sh", "-c", script, perfspy_path())

#define STACKS "main;Cart.total (cart.py:3) 6\nmain;Cart.total (cart.py:4);round 3\nmain;Bill.total (bill.py:9) 1\n"

static double number_at(const json_t *object, const char *key)
{
    cr_assert(json_is_number(json_object_get(object, key)), "%s is not a number", key);
    return json_number_value(json_object_get(object, key));
}

Test(reading, render_makes_the_same_bytes_as_record)
{
    command_run(ARGV(RECORD, "-p", start_busy(), "-d", "200ms", "-r", "500", "-s", "-t", "-o", "a.perfspy", "-o",
                     "a.svg", "-o", "a.json", "-o", "a.folded", "-o", "a.pb.gz", "-o", "a.trace.json", "-o",
                     "a.pftrace"));
    command_run(ARGV(RENDER, "a.perfspy", "-t", "-o", "b.svg", "-o", "b.json", "-o", "b.folded", "-o", "b.pb.gz", "-o",
                     "b.trace.json", "-o", "b.pftrace"));
    assert_contains(scratch_read("b.folded"), "[process chain");
    struct outcome outcome = shell("for file in b.*; do cmp \"$file\" \"a.${file#b.}\" >&2 || exit; done");
    assert_outcome(outcome, 0, "");

    json_t *report = parse_json(command_run(ARGV(REPORT, "a.perfspy", "--json")));
    double samples = folded_parse(scratch_read("a.folded")).total;
    cr_assert_eq(number_at(report, "samples"), samples);
    cr_assert_eq(number_at(json_array_get(json_object_get(report, "threads"), 0), "total_ms"), 2 * samples);
    cr_assert_str_eq(json_string_value(json_object_get(report, "mode")), "cpu");
    json_decref(report);
}

Test(reading, one_recording_of_a_tracked_lock_shows_its_holders_and_its_waiters)
{
    const char *pid = scratch_format("%d", workload_start("deadlock").pid);
    command_run(ARGV(RECORD, "-p", pid, "-d", "300ms", "--track-lock", "g_*", "-o", "a.perfspy"));
    struct folded all = folded_parse(command_run(ARGV(RENDER, "a.perfspy", "-o", "-")));
    struct folded holders = folded_parse(command_run(ARGV(RENDER, "a.perfspy", "--lock-held", "-o", "-")));
    struct folded waiters = folded_parse(command_run(ARGV(RENDER, "a.perfspy", "--lock-waiting", "-o", "-")));
    cr_assert(holders.total > 0 && folded_count(&holders, "^;[lock *") == holders.total);
    cr_assert(waiters.total > 0 && waiters.total < all.total);
    cr_assert_eq(waiters.total, folded_count(&all, "[waiting for *"));
    assert_contains(command_run(ARGV(REPORT, "a.perfspy")), "WAITING ms");
    assert_outcome(run(RENDER, "a.perfspy", "--gil"), 1, "It tracked ");
}

Test(reading, files_and_a_pipe_are_filtered_and_added_up)
{
    scratch_write("a.folded", "main;parse 2\nmain;print 7\n");
    struct outcome outcome = shell("echo 'main;parse 3' | \"$0\" render a.folded - --ignore print -o -");
    cr_assert_str_eq(outcome.out, "main;parse 5\n", "%s", outcome.err);
    outcome = run(RENDER, "a.folded", "--focus", "absent", "-o", "-");
    assert_outcome(outcome, 0, "none passed the filters");
    cr_assert_str_empty(outcome.out);
}

Test(reading, no_thread_root_is_made_up_for_an_input_without_threads)
{
    struct outcome outcome = run(RENDER, scratch_write("a.folded", "main 1\n"), "--threads", "-o", "-");
    assert_outcome(outcome, 0, "does not tell its threads apart");
    cr_assert_str_eq(outcome.out, "main 1\n");
}

Test(reading, the_default_output_is_named_after_the_input_and_replaces_nothing)
{
    scratch_write("app.folded", STACKS);
    assert_outcome(run(RENDER, "app.folded"), 0, "wrote app.svg\n");
    scratch_write("app.svg", "older");
    assert_outcome(run(RENDER, "app.folded"), 0, "wrote app");
    cr_assert_str_eq(scratch_read("app.svg"), "older");
    assert_outcome(shell("cat app.folded | \"$0\" render"), 0, "wrote profile.svg\n");
    assert_outcome(shell("\"$0\" render < /dev/null"), 2, "no profile given");
    assert_outcome(shell("\"$0\" render --lock-held app.folded < /dev/null"), 2, "taken for the name of a lock");
}

Test(reading, an_input_is_never_an_output_by_any_name)
{
    scratch_write("a.folded", STACKS);
    cr_assert_eq(symlink("a.folded", "link.folded"), 0);
    assert_outcome(run(RENDER, "a.folded", "-o", "link.folded"), 2, "the same file");
    assert_outcome(shell("\"$0\" render -o a.folded < a.folded"), 2, "the same file");
    assert_outcome(shell("\"$0\" render a.folded -o - >> a.folded"), 2, "the same file");
    cr_assert_str_eq(scratch_read("a.folded"), STACKS);
}

Test(reading, a_failure_leaves_an_older_output_and_nothing_else)
{
    scratch_write("a.folded", STACKS);
    scratch_write("a.svg", "older");
    static const struct {
        const char *words[3], *message;
    } failures[] = {{{"absent"}, "No such file"},
                    {{"--from", "1"}, "need the times"},
                    {{"--flamechart"}, "needs the times"},
                    {{"--gil"}, "--track-lock gil"},
                    {{"-f", "perfetto"}, "no timeline"}};
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        assert_outcome(process_run(command_join(ARGV(RENDER, "a.folded", "-o", "a.svg"), failures[i].words)), 1,
                       failures[i].message);
    cr_assert_str_eq(scratch_read("a.svg"), "older");
    cr_assert_str_eq(list_scratch(), "a.folded\na.svg\n");
}

Test(reading, a_report_lists_functions_by_self_and_by_total)
{
    cr_assert_str_eq(command_run(ARGV(REPORT, scratch_write("a.folded", STACKS), "--limit", "1")),
                     "10 samples\n\n"
                     "   SELF     samples   TOTAL     samples  FUNCTION, by self\n"
                     "  60.0%           6   90.0%           9  Cart.total (cart.py)\n"
                     "... 2 more; --limit shows them\n\n"
                     "   SELF     samples   TOTAL     samples  FUNCTION, by total\n"
                     "   0.0%           0  100.0%          10  main\n"
                     "... 3 more; --limit shows them\n");
}

Test(reading, a_report_claims_no_time_for_weights_that_are_not_time)
{
    json_t *report = parse_json(command_run(ARGV(REPORT, scratch_write("a.folded", STACKS), "--function=round", "-j")));
    const json_t *hottest = json_array_get(json_object_get(report, "functions"), 0);
    cr_assert(json_is_null(json_object_get(hottest, "self_ms")) && json_is_null(json_object_get(hottest, "total_ms")));
    cr_assert(number_at(hottest, "self") == 6 && number_at(hottest, "total") == 9);
    cr_assert(json_is_array(json_object_get(report, "spans")) && number_at(report, "lost") == 0);
    const json_t *callers = json_object_get(json_object_get(report, "function"), "callers");
    cr_assert_eq(number_at(json_array_get(callers, 0), "total"), 3);
    json_decref(report);
}

Test(reading, a_function_is_found_without_its_file_or_else_the_nearest_are_listed)
{
    const char *path = scratch_write("a.folded", STACKS);
    const char *text = command_run(ARGV(REPORT, path, "--function", "Cart.total"));
    assert_contains(text, "CALLER\n  90.0%           9  main\n");
    assert_contains(text, "CALLEE\n  30.0%           3  round\n");
    assert_outcome(run(REPORT, path, "--function", "total"), 1, "Cart.total (cart.py)\n    Bill.total (bill.py)\n");
    assert_outcome(run(REPORT, path, "--function", "ruond"), 1, "nearest names are:\n    round\n");
}
