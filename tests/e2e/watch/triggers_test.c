#include <signal.h>
#include <unistd.h>

#include "saves.h"
#include "support/python.h"

TestSuite(triggers, .init = enter_scratch, .timeout = 30);

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

Test(triggers, the_flamegraph_of_a_long_gil_hold_shows_the_culprit_and_not_the_busiest_holder)
{
    require_root("attaching");
    struct workload stutter = python_start(python_system(), "gil_stutter.py", "0.15");
    struct process watch = start_sampling(
        ARGV(WATCH, "-p", scratch_format("%d", stutter.pid), "--gil", "--on-hold", "12ms", "--after", "300ms", "-t"));
    process_await_output(&watch, " held the GIL for ");
    kill(watch.pid, SIGTERM);
    struct outcome outcome = process_finish(&watch);
    assert_outcome(outcome, 0, "watching has ended: saved");

    json_t *saves = saves_parse(outcome.out, "hold");
    const json_t *save = json_array_get(saves, 0), *trigger = json_object_get(save, "trigger");
    const char *svg = scratch_read(save_path(save, ".svg"));
    assert_contains(svg, "long hold");
    cr_assert(strstr(svg, "parse_json") || strstr(svg, "sort_rows") || strstr(svg, "scan_regex"), "%s", svg);
    /* On a busy machine `chatty` may be preempted into a long hold of its own. Otherwise it has no place there. */
    if (!save_query(save, "count(*)", "FROM hold WHERE thread = 'chatty' AND duration_ms >= 12"))
        assert_lacks(svg, "chatty");
    cr_assert_gt(save_query(save, "count(*)", "FROM thread_sample WHERE thread = 'chatty'"), 0);
    double end_ns = save_number(trigger, "ts_ns") + 1e6 * save_number(trigger, "duration_ms");
    cr_assert_geq(save_number(trigger, "duration_ms"), 12);
    cr_assert_gt(save_number(save, "ts_ns") + 1e9 * save_number(save, "duration_s"), end_ns);
    json_decref(saves);
}

Test(triggers, the_worst_span_of_a_pause_is_saved_at_the_exit_though_it_has_left_the_window)
{
    setenv("PYTHONPATH", SOURCE_DIR "/sdk/python", true);
    setenv("PYTHONDONTWRITEBYTECODE", "1", true);
    struct outcome outcome =
        run(WATCH, "--on-span", "ui::*:100ms", "--on-span", "typo:1s", "--window", "400ms", "--after", "50ms",
            "--pause", "1h", "--", python_system()->path, workload_source("py_slow_frames.py"), ".");
    assert_outcome(outcome, 7, "of them during the pause");
    assert_contains(outcome.err, "no span called 'typo'");
    assert_lacks(outcome.err, "no span called 'ui");

    json_t *saves = saves_parse(outcome.out, NULL);
    cr_assert_eq(json_array_size(saves), 3, "%s", outcome.err);
    const json_t *first = json_array_get(saves, 0), *second = json_array_get(saves, 1),
                 *last = json_array_get(saves, 2);
    cr_assert_str_eq(text_of(json_object_get(first, "trigger"), "name"), "ui::frame");
    assert_contains(scratch_read(save_path(first, ".svg")), "slow (");
    cr_assert_gt(save_query(first, "count(*)", "FROM thread_sample WHERE leaf = 'quick'"), 0);

    cr_assert_geq(save_number(json_object_get(second, "trigger"), "in_pause"), 3);
    cr_assert_geq(save_number(json_object_get(second, "trigger"), "duration_ms"), 250);
    const char *svg = scratch_read(save_path(second, ".svg"));
    assert_contains(svg, "slowest (");
    if (!save_query(second, "count(*)", "FROM span WHERE duration_ms BETWEEN 100 AND 110"))
        assert_lacks(svg, "quick (");

    cr_assert_str_eq(text_of(last, "cause"), "exit");
    assert_lacks(scratch_read(save_path(last, ".svg")), "slowest (");
    json_decref(saves);
}

static void assert_a_deadlock_triggers_once(const char *backend)
{
    struct workload workload = workload_start("lock_holds", "forever", "waiter");
    struct process watch = start_sampling(ARGV(WATCH, "-p", scratch_format("%d", workload.pid), "--backend", backend,
                                               "--on-hold", "100ms", "--after", "200ms", "--pause", "1ms"));
    kill(workload.pid, SIGUSR1);
    process_await_output(&watch, "holder held g_lock for at least ");
    /* Long enough for several more segments to have the hold. */
    usleep(800000);
    kill(watch.pid, SIGTERM);
    struct outcome outcome = process_finish(&watch);

    json_t *saves = saves_parse(outcome.out, NULL);
    cr_assert_eq(json_array_size(saves), 2, "%s", outcome.err);
    const json_t *save = json_array_get(saves, 0), *trigger = json_object_get(save, "trigger");
    cr_assert_str_eq(text_of(save, "cause"), "hold");
    cr_assert_leq(save_number(save, "ts_ns"), save_number(trigger, "ts_ns") + 5e6, "the onset is missing");
    assert_contains(scratch_read(save_path(save, ".svg")), "hold_forever");
    for (size_t i = 0; i < json_array_size(saves); i++)
        cr_assert_eq(save_query(json_array_get(saves, i), "count(*)", "FROM hold WHERE duration_ms >= 100"), 1);
    cr_assert_gt(save_query(json_array_get(saves, 1), "max(duration_ms)", "FROM hold"), 800);
    json_decref(saves);
}

Test(triggers, a_hold_that_never_ends_triggers_once_by_ebpf)
{
    require_root("eBPF");
    assert_a_deadlock_triggers_once("ebpf");
}

Test(triggers, a_hold_that_never_ends_triggers_once_by_ptrace)
{
    require_root("attaching");
    assert_a_deadlock_triggers_once("ptrace");
}
