/* The garbage collector is a frame of its own, in the thread that runs it and above the code that set it off. */
#include <math.h>

#include "support/cli.h"
#include "support/python.h"

#define BRIEFLY "--rate", "4000", "--duration", "350ms"

static void assert_collector_is_in_place(const struct python *python)
{
    struct workload collector = python_start(python, "py_collector.py");
    struct folded profile = record(&collector, BRIEFLY);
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
