/* Memory runs short during a recording. */
#include "support/cli.h"
#include "support/recording.h"

TestSuite(memory_limit, .init = enter_scratch);

#define ENDED_EARLY "the recording was ended early"

/* With no duration, and up to a million samples a second. */
static const char *const *record_sleepers(void)
{
    struct workload sleepers = workload_start("sleepers", "1000");
    const char *const *argv =
        ARGV(RECORD, "-i", "-r", "1000", "--json", "-o", "t.json", "-o", "t.folded", "-o", "t.perfspy");
    return command_join(argv, ARGV("-p", scratch_format("%d", sleepers.pid)));
}

static void assert_ended_whole(struct outcome outcome, const char *cause)
{
    assert_outcome(outcome, 1, ENDED_EARLY);
    assert_contains(outcome.err, cause);
    json_t *summary = parse_json(outcome.out);
    double samples = json_number_value(json_object_get(summary, "samples"));
    json_decref(summary);
    cr_assert_gt(samples, 0);
    cr_assert_eq(folded_parse(scratch_read("t.folded")).total, samples);
    json_decref(parse_json(scratch_read("t.json")));
    struct outcome later = run(perfspy_path(), "render", "t.perfspy", "-o", "-");
    assert_outcome(later, 0, "ended early");
    cr_assert_eq(folded_parse(later.out).total, samples);
}

Test(memory_limit, a_timeline_ends_at_its_bound_with_all_written, .timeout = 120)
{
    assert_ended_whole(process_run(command_join(record_sleepers(), ARGV("--max-memory", "2M"))), "reached 2 MB");
    assert_outcome(run(RECORD, "--max-memory", "500", "--", "true"), 2, "500M or 4G");
}

/* The limit is on the root, which is an ancestor of any cgroup. Of its 990 MB in use, 10 are cached files. */
Test(memory_limit, a_cgroups_limit_ends_it_before_the_kernel_would, .timeout = 120)
{
    if (run("unshare", "--mount", "true").status != 0)
        cr_skip_test("cannot make a mount namespace");
    static const char *const versions[][2] = {
        {"0::", "echo 1000000000 > memory.max; echo 990000000 > memory.current;"
                "printf 'anon 1\\ninactive_file 10000000\\n' > memory.stat"},
        {":memory:",
         "mkdir memory; cd memory; echo 1000000000 > memory.limit_in_bytes;"
         "echo 990000000 > memory.usage_in_bytes; printf 'rss 1\\ntotal_active_file 10000000\\n' > memory.stat"},
    };
    const char *const *argv = record_sleepers();
    size_t tried = 0;
    for (size_t i = 0; i < 2; i++) {
        if (!strstr(scratch_read("/proc/self/cgroup"), versions[i][0]))
            continue;
        const char *script = scratch_format(
            "mount -t tmpfs none /sys/fs/cgroup && (cd /sys/fs/cgroup && { %s; }) && exec \"$@\"", versions[i][1]);
        assert_ended_whole(process_run(command_join(ARGV("unshare", "--mount", "sh", "-c", script, "sh"), argv)),
                           "cgroup");
        tried++;
    }
    cr_assert_gt(tried, 0);
}

/* AddressSanitizer reserves terabytes of address space, so its programs cannot start under these limits. */
#ifndef __SANITIZE_ADDRESS__

Test(memory_limit, under_ulimit_what_was_sampled_is_written, .timeout = 120)
{
    assert_ended_whole(process_run(command_join(ARGV("prlimit", "--as=200000000"), record_sleepers())), "ulimit -v");
}

/* A full pipe holds up perfspy's first message, and with it the pipeline, while the backend samples on. */
Test(memory_limit, samples_that_wait_for_the_pipeline_do_not_use_it_up, .timeout = 120)
{
    const char *script = "{ head -c 65536 /dev/zero; prlimit --as=400000000 \"$@\"; } 2>&1 | { sleep 6; tr -d '\\0'; }";
    const char *said = command_run(command_join(ARGV("sh", "-c", script, "sh"), record_sleepers()));
    assert_contains(said, ENDED_EARLY);
    assert_contains(said, "wrote t.json");
}

Test(memory_limit, a_flood_of_spans_is_written_as_far_as_it_fitted, .timeout = 120)
{
    const char *script = "\"$0\" 600 & while [ ! -e t.pftrace ] && kill -0 $PPID; do sleep 0.1; done; kill $!";
    struct outcome outcome = run("prlimit", "--as=200000000", RECORD, "-s", "-o", "t.pftrace", "--", "sh", "-c", script,
                                 workload_path("span_cost"));
    assert_outcome(outcome, 1, ENDED_EARLY);
    assert_contains(outcome.err, "wrote t.pftrace");
}

Test(memory_limit, a_failed_allocation_is_an_error_with_a_message)
{
    assert_outcome(
        run("sh", "-c", "seq -f 'f%.0f 1' 100000000 | prlimit --data=30000000 \"$0\" report -", perfspy_path()), 1,
        "out of memory");
}

#endif
