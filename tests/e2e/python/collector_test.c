/* The garbage collector is a frame of its own, in the thread that runs it and above the code that set it off. */
#include <math.h>

#include "base/memory.h"
#include "support/locks.h"

static void collect(const struct workload *collector)
{
    kill(collector->pid, SIGUSR1);
    process_await_output(&collector->process, "collected");
}

static struct folded stop(struct recording *recording)
{
    kill(recording->process.pid, SIGINT);
    return recording_finish(recording);
}

static double count_in(const struct folded *profile, const struct workload *workload, const char *pattern)
{
    return folded_count(profile, scratch_format("[process * (%d)];...;%s", workload->pid, pattern));
}

static void assert_collector_is_in_place(const struct folded *profile, struct workload *collector, const char *path)
{
    double total = count_in(profile, collector, "hoard (*)"), true_pct = workload_figure(collector, "gc_pct");
    double seen_pct = 100 * count_in(profile, collector, "hoard (*);[gc]") / total;
    cr_expect(fabs(seen_pct - true_pct) < 10 + 200 / sqrt(total),
              "%s: %.1f%% of the %.0f samples of hoard are [gc], not %.1f%%", path, seen_pct, total, true_pct);
    cr_expect(count_in(profile, collector, "stand_by (*);bystander (*)") > 0, "%s: no bystander", path);
    cr_expect(count_in(profile, collector, "sweep (*);[gc];*__del__ (*);spin (*);$") > 0, "%s: no finalizer", path);
}

/* One recording of all the Pythons takes a third of the time of one for each. */
Test(collector, has_its_share_and_calls_finalizers_and_is_in_no_other_thread_in_every_python)
{
    backend_select("ebpf");
    python_system();
    struct criterion_test_params found = python_parameters();
    const struct python *pythons = found.params;
    struct workload *collectors = scratch_own(must_zalloc(found.length * sizeof *collectors));
    const char *const *options = ARGV("--subprocesses", "--rate", "10000", "--duration", "unlimited");
    for (size_t i = 0; i < found.length; i++) {
        collectors[i] = python_start(&pythons[i], "py_collector.py");
        options = command_join(options, ARGV("--pid", scratch_format("%d", collectors[i].pid)));
    }
    struct recording recording = recording_start_with(NULL, options);
    for (size_t i = 0; i < found.length; i++)
        collect(&collectors[i]);
    struct folded profile = stop(&recording);
    for (size_t i = 0; i < found.length; i++)
        assert_collector_is_in_place(&profile, &collectors[i], pythons[i].path);
    /* Other threads go on while eBPF reads, so a sample can miss the collector now and then. */
    cr_assert_leq(folded_count(&profile, "sweep (*);*__del__ (*)"), 0.01 * folded_count(&profile, "*__del__ (*)"));
    assert_none(&profile, "stand_by (*);...;[gc]");
    assert_none(&profile, "[gc];...;hoard (*)");
}

TestEachBackend(collector, stays_below_a_finalizer_that_sleeps_among_native_frames)
{
    struct workload collector = python_start(python_system(), "py_collector.py", "stay");
    collect(&collector);
    struct folded profile = record(&collector, "--native", "--idle", "--rate", "1000", "--duration", "100ms");
    assert_some(&profile, "sweep (*);...;[gc];...;*__del__ (*);*acquire (*);...;[sleeping]");
    cr_assert_eq(folded_count(&profile, "[gc]"), folded_count(&profile, "sweep (*);...;[gc];...;*__del__ (*)"));
    cr_assert_eq(folded_count(&profile, "[gc]"), folded_count(&profile, "*__del__ (*)"));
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
