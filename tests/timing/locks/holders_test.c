/* `record --lock-held` blames the thread that holds a lock, and `--lock-waiting` shows those that it blocks. */
#include <math.h>
#include <unistd.h>

#include "support/locks.h"

#define CONVOY_RUN "--lock-held", "g_cache", "--duration", "1.5s"

static void assert_only_holders(const struct folded *profile)
{
    cr_assert_eq(folded_count(profile, "^;[lock g_cache]"), profile->total);
    assert_none(profile, "parse");
    assert_none(profile, "read_conf");
    assert_none(profile, "count");
    assert_none(profile, "reload");
    assert_none(profile, "maintain;usleep");
    assert_none(profile, "main");
    assert_none(profile, "[waiting for g_cache]");
}

static void assert_convoy(const struct folded *profile, struct workload *convoy)
{
    assert_only_holders(profile);
    assert_share(profile, "maintain;flush", workload_figure(convoy, "flush_pct"));
    assert_share(profile, "maintain;compact", workload_figure(convoy, "compact_pct"));
    assert_share(profile, "serve;lookup", workload_figure(convoy, "lookup_pct"));
    assert_some(profile, "flush;...;[sleeping];$");

    double held_pct = 100 * number_at(entry_named(parse(profile->summary), "locks", "g_cache"), "held_fraction");
    double true_pct = workload_figure(convoy, "held_pct");
    double sweeps = recording_figure(profile, "duration_s") * recording_figure(profile, "rate_hz");
    cr_assert_leq(fabs(held_pct - true_pct), 5 * sqrt(true_pct * (100 - true_pct) / sweeps) + 3,
                  "held for %.1f%% of the time, not %.1f%%", held_pct, true_pct);
}

TestEachBackend(holders, of_a_convoy_have_their_true_shares)
{
    struct workload convoy = workload_start("lock_convoy");
    struct folded profile = record(&convoy, CONVOY_RUN);
    assert_convoy(&profile, &convoy);
}

TestEachBackend(holders, have_their_true_shares_in_a_pid_namespace)
{
    struct workload convoy = workload_start_in_namespace(ARGV(workload_path("lock_convoy"), WORKLOAD_UNTIL_FINISHED));
    struct folded profile = record(&convoy, CONVOY_RUN);
    assert_convoy(&profile, &convoy);
}

TestEachBackend(holders, are_found_in_a_launched_command)
{
    struct folded profile = record_command("--lock-held=g_cache", "--", workload_path("lock_convoy"), "0.5");
    assert_only_holders(&profile);
    assert_some(&profile, "maintain;flush");
    assert_some(&profile, "maintain;compact");
}

Test(holders, in_ones_own_process_need_no_privilege_by_ptrace)
{
    const char *program = PERFSPY_PROGRAM;
    command_run(ARGV("cp", program, workload_path("lock_convoy"), scratch_path("")));
    struct workload convoy =
        workload_start_command(command_unprivileged(ARGV(scratch_path("lock_convoy"), WORKLOAD_UNTIL_FINISHED)));
    struct folded profile = folded_parse(command_run(command_unprivileged(
        ARGV(scratch_path("perfspy"), "record", "--backend", "ptrace", "--pid", scratch_format("%d", convoy.pid),
             "--lock-held", "g_cache", "--rate", "2000", "--duration", "500ms", "--format", "folded", "-o", "-"))));
    assert_only_holders(&profile);
    assert_some(&profile, "maintain;flush");
}

TestEachBackend(holders, are_under_their_lock_and_then_their_thread)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, BRIEFLY, "--threads", "--lock-held", "g_std");
    assert_nearly_all(&profile, scratch_format("^;[lock g_std];[thread std (%d)]", workload_tid(&kinds, "std")));
}

TestEachBackend(holders, of_a_lock_that_is_never_held_make_an_empty_profile_that_says_so)
{
    struct workload kinds = start_kinds();
    struct outcome outcome = process_run(
        perfspy_command("record", &kinds, BRIEFLY, "--lock-held", "g_free", "-o", scratch_path("free.folded")));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    assert_contains(outcome.err, "g_free was never held");
    cr_assert_str_empty(scratch_read(scratch_path("free.folded")));
}

TestEachBackend(holders, of_a_lock_that_is_never_held_are_not_said_to_be_lost_in_a_pause)
{
    struct workload kinds = start_kinds();
    struct recording recording = recording_start(&kinds, "--duration", "600ms", "--lock-held", "g_free");
    usleep(100000);
    kill(recording.process.pid, SIGSTOP);
    usleep(200000);
    kill(recording.process.pid, SIGCONT);
    const char *messages = recording_finish(&recording).messages;
    assert_contains(messages, "counted as lost");
    assert_contains(messages, "g_free was never held");
}

TestEachBackend(holders, of_a_read_lock_are_not_guessed)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, BRIEFLY, "--lock-held", "g_read");
    cr_assert_eq(profile.total, 0);
    assert_contains(profile.messages, "reader");
}

TestEachBackend(holders, of_a_mutex_inside_sqlite_are_found_with_no_name)
{
    if (access(workload_path("sqlite_threads"), X_OK) != 0)
        cr_skip_test("SQLite's headers are not installed");
    struct workload sqlite = workload_start("sqlite_threads");
    const char *root = "^;[lock lock@sqlite3_*]";
    struct folded profile = record(&sqlite, "--lock-held", "--duration", "700ms");
    double held = folded_count(&profile, root);
    double by_report = folded_count(&profile, scratch_format("%s;...;monthly_report;...;sqlite3_step", root));
    cr_assert(held >= 20 && by_report >= 0.8 * held, "%.0f of %.0f:\n%s", by_report, held, profile.summary);
}

TestEachBackend(waiters, are_the_threads_that_are_blocked_on_the_lock)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, BRIEFLY, "--lock-waiting", "g_normal");
    cr_assert_eq(folded_count(&profile, "^;[lock g_normal];...;wait_normal"), profile.total);
    assert_nearly_all(&profile, "[waiting for g_normal];$");

    double wait_ms = number_at(entry_named(parse(profile.summary), "locks", "g_normal"), "wait_ms");
    double elapsed_ms = recording_figure(&profile, "duration_s") * 1e3;
    cr_assert_leq(fabs(wait_ms - elapsed_ms), 0.1 * elapsed_ms, "%s", profile.summary);
}

TestEachBackend(waiters, of_every_lock_are_found_with_no_name)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, "--lock-waiting", BRIEFLY);
    assert_some(&profile, "^;[lock g_normal];...;wait_normal");
    assert_some(&profile, "^;[lock g_robust];...;wait_robust");
    assert_some(&profile, "^;[lock g_inherit];...;wait_inherit");
    assert_some(&profile, "^;[lock g_written];...;wait_written");
    assert_some(&profile, "^;[lock g_read];...;wait_read");
    assert_some(&profile, "^;[lock lock@wait_heap];...;wait_heap");
    assert_some(&profile, "wait_semaphore");
    assert_none(&profile, "hold_*");
}

TestEachBackend(waiters, of_a_convoy_are_its_victims)
{
    struct workload convoy = workload_start("lock_convoy");
    struct folded profile = record(&convoy, "--lock-waiting", "g_cache");
    assert_share_at_least(&profile, "serve;lookup", 70);
    assert_none(&profile, "burn");
    assert_none(&profile, "usleep");
}
