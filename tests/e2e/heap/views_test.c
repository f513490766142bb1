/* What the other commands make of a recording of the heap. */
#include <signal.h>
#include <unistd.h>

#include "heap.h"

#define OUT "-o", "out.folded"

TestSuite(views, .init = enter_heap_scratch, .timeout = 60);

/* The total of one of Go's types, by Go's own tool. */
static double pprof_total(const char *path, const char *type)
{
    require_program("go");
    const char *top = command_run(ARGV("go", "tool", "pprof", "-top", "-unit=B", "-symbolize=none",
                                       scratch_format("-sample_index=%s", type), path));
    assert_contains(top, "% of ");
    return strtod(strstr(top, "% of ") + strlen("% of "), NULL);
}

Test(views, one_recording_has_the_end_the_peak_and_all_that_was_allocated)
{
    struct folded end =
        fold(ARGV(HEAP, OUT, "-o", "all.perfspy", "-o", "all.pb.gz", "--", workload_path("heap_calls")));
    assert_bytes(&end, "scratch", 0, 0);
    struct folded peak = fold(ARGV(perfspy_path(), "render", "all.perfspy", "--mode", "heap-peak", OUT));
    assert_bytes(&peak, "scratch", 8 * BLOCK_BYTES, 0.001);
    assert_bytes(&peak, "by_malloc", BLOCK_BYTES, 0.001);
    struct folded all = fold(ARGV(perfspy_path(), "render", "all.perfspy", "--mode", "heap-allocated", OUT));
    assert_bytes(&all, "by_malloc", 3 * BLOCK_BYTES, 0.001);
    cr_assert_float_eq(pprof_total("all.pb.gz", "inuse_space"), end.total, 1);
    cr_assert_float_eq(pprof_total("all.pb.gz", "alloc_space"), all.total, 1);
    cr_assert_gt(pprof_total("all.pb.gz", "alloc_objects"), pprof_total("all.pb.gz", "inuse_objects"));

    peak = fold(ARGV(perfspy_path(), "record", "--mode", "heap-peak", OUT, "--", workload_path("heap_calls")));
    assert_bytes(&peak, "scratch", 8 * BLOCK_BYTES, 0.001);
}

Test(views, diff_ranks_what_grew)
{
    command_run(ARGV(HEAP, "-o", "short.perfspy", "--", workload_path("heap_leak"), "0.1"));
    command_run(ARGV(HEAP, "-o", "long.perfspy", "--", workload_path("heap_leak"), "0.6"));
    const char *text = command_run(ARGV(perfspy_path(), "diff", "short.perfspy", "long.perfspy"));
    assert_contains(text, "keeps");
    assert_lacks(text, "churns");
    command_run(ARGV(RECORD, "-o", "time.perfspy", "--", "true"));
    assert_outcome(run(perfspy_path(), "report", "time.perfspy", "--mode", "heap-peak"), 1,
                   "needs a recording of the heap");
}

#define CHECK(mode, ...) \
    run(perfspy_path(), "check", "--mode", mode, "--runs", "2", __VA_ARGS__, "--", workload_path("heap_calls"))

Test(views, a_budget_limits_bytes)
{
    cr_assert_eq(CHECK("heap", "--budget", "by_malloc<=257MiB", "--budget", "by_new<=8%").status, 0);
    struct outcome outcome = CHECK("heap-peak", "--budget", "scratch<=2GB");
    cr_assert_eq(outcome.status, 3);
    assert_contains(outcome.out, "scratch takes 2147.5 MB of the heap at its peak, over its budget of 2000 MB.");
    assert_outcome(CHECK("cpu", "--budget", "scratch<=2GB"), 2, "A size needs");
    assert_outcome(CHECK("heap", "--budget", "scratch<=2s"), 2, "is a time");
    assert_outcome(CHECK("heap", "--against", "true"), 2, "baselines measure time");
}

Test(views, watch_keeps_what_is_live_beyond_its_window)
{
    require_program("curl");
    struct process watch = start_sampling(ARGV(perfspy_path(), "watch", "--mode", "heap", "--window", "400ms",
                                               "--listen", scratch_path("socket"), "-f", "perfspy", "--dir", "saves",
                                               "--", workload_path("heap_family"), WORKLOAD_UNTIL_FINISHED));
    process_await_output(&watch, "ready");
    usleep(1200000);
    command_run(
        ARGV("curl", "-fsS", "--unix-socket", "socket", "-o", "heap.pb.gz", "http://localhost/debug/pprof/heap?gc=1"));
    command_run(ARGV("curl", "-fsS", "--unix-socket", "socket", "-o", "next.pb.gz",
                     "http://localhost/debug/pprof/heap?seconds=0.2"));
    kill(watch.pid, SIGUSR2);
    process_await_output(&watch, "SIGUSR2: saved");
    command_run(ARGV("sh", "-c", "cp saves/*.perfspy saved.perfspy"));
    kill(watch.pid, SIGTERM);
    process_finish(&watch);

    struct folded saved = fold(ARGV(perfspy_path(), "render", "saved.perfspy", OUT));
    assert_bytes(&saved, "in_parent", BLOCK_BYTES, 0.001);
    assert_bytes(&saved, "*", BLOCK_BYTES, 0.001);
    const char *counter = command_run(ARGV(perfspy_path(), "query", "saved.perfspy", "--csv",
                                           "SELECT round(max(value) / 1048576) FROM counter WHERE name = 'live heap'"));
    assert_contains(counter, "\n256");
    cr_assert_float_eq(pprof_total("heap.pb.gz", "inuse_space"), BLOCK_BYTES, 0.001 * BLOCK_BYTES);
    cr_assert_float_eq(pprof_total("heap.pb.gz", "alloc_space"), 2 * BLOCK_BYTES, 0.002 * BLOCK_BYTES);
    cr_assert_eq(fold(ARGV(perfspy_path(), "render", "next.pb.gz", OUT)).total, 0);
}
