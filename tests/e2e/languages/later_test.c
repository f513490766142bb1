/* A recording of a stripped program gets its names afterwards. */
#include "support/cli.h"
#include "support/recording.h"

TestSuite(later, .init = enter_scratch);

/* Leaves only the recording, and the debug file in "symbols". */
static void record_stripped(void)
{
    command_run(ARGV("strip", "-o", "bare", workload_path("chain")));
    command_run(ARGV("mkdir", "symbols", "empty"));
    command_run(ARGV("objcopy", "--only-keep-debug", workload_path("chain"), "symbols/bare.debug"));
    assert_outcome(run(RECORD, "--rate", "1000", "-o", "bare.perfspy", "--", "./bare", "0.4"), 0, "unnamed frames in");
    command_run(ARGV("rm", "bare"));
}

static struct folded render(const char *const *options, const char **messages)
{
    struct outcome outcome =
        process_run(command_join(ARGV(perfspy_path(), "render", "bare.perfspy", "-f", "folded", "-o", "-"), options));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    *messages = outcome.err;
    return folded_parse(outcome.out);
}

Test(later, a_debug_file_gives_what_the_whole_program_would_have)
{
    record_stripped();
    struct workload chain = workload_start("chain");
    struct folded whole = record(&chain, "--lines");
    const char *messages, *pattern = "";
    for (const char *const *frame = folded_hottest(&whole)->frames; *frame; frame++)
        pattern = scratch_format("%s%s%s", pattern, *pattern ? ";" : "", *frame);

    struct folded profile = render(ARGV("--lines"), &messages);
    assert_nearly_all(&profile, "bare+0x*");
    profile = render(ARGV("--lines", "--debug-dir", "symbols"), &messages);
    assert_some(&profile, pattern);
    assert_none(&profile, "bare+0x*");
    assert_lacks(messages, "bare.");

    command_run(ARGV(perfspy_path(), "render", "bare.perfspy", "--debug-dir", "symbols", "--focus", "^main$", "-o",
                     "named.perfspy"));
    assert_contains(command_run(ARGV(perfspy_path(), "report", "named.perfspy")), " main\n");
}

Test(later, so_are_those_of_waits_and_holds)
{
    command_run(ARGV("strip", "-o", "bare", workload_path("lock_convoy")));
    command_run(ARGV("sh", "-c", "mkdir symbols && cp \"$0\" symbols/bare", workload_path("lock_convoy")));
    command_run(ARGV(perfspy_path(), "why", "-o", "why.perfspy", "--", "./bare", "1"));
    command_run(ARGV(perfspy_path(), "locks", "-o", "locks.perfspy", "--", "./bare", "1"));
    for (const char *const *command = ARGV("why", "locks"); *command; command++) {
        const char *saved = scratch_format("%s.perfspy", *command);
        assert_lacks(command_run(ARGV(perfspy_path(), *command, saved, "--json")), "lookup");
        assert_contains(command_run(ARGV(perfspy_path(), *command, saved, "--json", "--debug-dir", "symbols")),
                        "lookup");
    }
}

Test(later, the_debug_file_of_another_build_is_not_used)
{
    record_stripped();
    command_run(ARGV("objcopy", "--only-keep-debug", workload_path("deep"), "empty/bare.debug"));
    const char *messages;
    struct folded profile = render(ARGV("--debug-dir", "empty"), &messages);
    assert_nearly_all(&profile, "bare+0x*");
    assert_contains(messages, "/bare, whose build id is ");
}
