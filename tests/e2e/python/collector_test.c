/* The garbage collector is a frame of its own, in the thread that runs it and above the code that set it off. */
#include <math.h>

#include "support/locks.h"

static void assert_collector_is_in_place(const struct python *python)
{
    struct workload collector = python_start(python, "py_collector.py");
    struct folded profile = record(&collector, "--rate", "5000", "--duration", "200ms");
    /* On a busy machine, it may not have got through a round in that time. */
    if (folded_count(&profile, "bystander (*)") < 10 || folded_count(&profile, "hoard (*)") < 400)
        profile = record(&collector, "--duration", "3s");
    double seen_pct = 100 * folded_count(&profile, "hoard (*);[gc]") / folded_count(&profile, "hoard (*)");
    double true_pct = workload_figure(&collector, "gc_pct");
    cr_assert_lt(fabs(seen_pct - true_pct), 15, "%.1f%% of hoard is [gc], not %.1f%%", seen_pct, true_pct);
    assert_some(&profile, "sweep (*);[gc];*__del__ (*);spin (*);$");
    assert_none(&profile, "sweep (*);*__del__ (*)");
    assert_some(&profile, "stand_by (*);bystander (*)");
    assert_none(&profile, "stand_by (*);...;[gc]");
    assert_none(&profile, "[gc];...;hoard (*)");
}

TestEachPython(collector, has_its_share_and_calls_finalizers_and_is_in_no_other_thread)
{
    assert_collector_is_in_place(python);
}

Test(collector, is_found_by_ptrace_too)
{
    backend_select("ptrace");
    assert_collector_is_in_place(python_system());
}

Test(collector, stays_below_a_finalizer_that_sleeps_among_native_frames)
{
    struct workload collector = python_start(python_system(), "py_collector.py");
    struct folded profile = record(&collector, "--native", "--idle", "--rate", "1000");
    assert_some(&profile, "sweep (*);...;[gc];...;*__del__ (*);*acquire (*);...;[sleeping]");
    cr_assert_eq(folded_count(&profile, "sweep (*);...;[gc];...;*__del__ (*)"), folded_count(&profile, "*__del__ (*)"));
    assert_none(&profile, "stand_by (*);...;[gc]");
}

TestEachBackend(collector, ends_the_stack_of_a_long_hold_of_the_gil)
{
    struct workload pauses = python_start(python_system(), "py_collector_pause.py");
    const json_t *culprit = NULL;
    /* On a busy machine, a short look may have no whole hold in it. */
    for (int duration_ms = 200; !culprit && duration_ms < 5000; duration_ms *= 4) {
        const json_t *result = parse(command_run(perfspy_command("locks", &pauses, "--gil", "--json", "--threshold",
                                                                 "3ms", "-d", scratch_format("%dms", duration_ms))));
        for (ITEMS(each, array_at(result, "culprits")))
            if (!culprit && strstr(joined_at(each, "stack"), "tidy ("))
                culprit = each;
    }
    cr_assert_not_null(culprit);
    assert_contains(joined_at(culprit, "stack"), "tidy (py_collector_pause.py);[gc]");
}
