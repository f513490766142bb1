/* Contended locks that record no owner, whose holder is known by its releaser. */
#include "support/locks.h"

static void begin(void)
{
    enter_scratch();
    backend_select("ebpf");
}

TestSuite(releaser, .init = begin, .timeout = 60);

static struct workload start_convoy(void)
{
    const char *path = workload_compile("rustc", "ownerless_convoy.rs", "-O", "-g");
    return workload_start_command(ARGV(path, "30"));
}

static double caused_ms(const json_t *result, const char *function)
{
    double sum_ms = 0;
    for (ITEMS(culprit, array_at(result, "culprits")))
        sum_ms += strstr(joined_at(culprit, "stack"), function) ? number_at(culprit, "waited_ms") : 0;
    return sum_ms;
}

Test(releaser, the_slow_holders_of_a_hot_rust_mutex_are_blamed_and_a_bystander_is_not)
{
    struct workload convoy = start_convoy();
    struct folded profile = record(&convoy, "--lock-held", "--rate", "1000", "--duration", "1500ms");
    assert_some(&profile, "ownerless_convoy::flush");
    cr_assert_lt(folded_count(&profile, "ownerless_convoy::parse"), 0.05 * profile.total);
    assert_some(&profile, "ownerless_convoy::compact");
    /* The busier the CPUs, the more of the time is nobody's hold. */
    assert_contains(profile.messages, " were [handing over]");
    double held = profile.total - folded_count(&profile, "[handing over]");
    cr_assert_gt(folded_count(&profile, "ownerless_convoy::flush"), 0.35 * held);

    /* Where sweeps are skipped to spare the CPUs, a short run can miss every hold of 4 ms. */
    const json_t *result = NULL;
    for (int tries = 0; tries < 3 && !(result && caused_ms(result, "::compact") > 0); tries++)
        result = parse(
            command_run(perfspy_command("locks", &convoy, "--json", "--threshold", "2ms", "--duration", "1500ms")));
    cr_assert_gt(caused_ms(result, "::compact"), 0);
    cr_assert_gt(caused_ms(result, "::flush"), caused_ms(result, "::lookup"));
    cr_assert_lt(caused_ms(result, "::parse"), 0.1 * caused_ms(result, "::flush"));
    cr_assert_str_eq(string_at(json_array_get(array_at(result, "locks"), 0), "kind"), "ownerless");
}

static void assert_slow_holder_is_listed(const char *lock, const char *kind)
{
    struct workload turns = workload_start("lock_turns", lock);
    const json_t *result = parse(command_run(perfspy_command("locks", &turns, "--json", "-s", "--duration", "600ms")));
    const json_t *culprit = json_array_get(array_at(result, "culprits"), 0);
    cr_assert(culprit, "%s", show(result));
    assert_contains(joined_at(culprit, "stack"), "hold_slowly");
    cr_assert_geq(number_at(culprit, "count"), 3);
    cr_assert_geq(number_at(culprit, "median_ms"), 25);
    cr_assert_str_eq(string_at(entry_named(result, "locks", string_at(culprit, "lock")), "kind"), kind);
    double longest_ms = workload_figure(&turns, "longest_ms");
    for (ITEMS(hold, array_at(result, "holds"))) {
        if (!strstr(joined_at(hold, "stack"), "hold_slowly"))
            continue;
        cr_assert_str_eq(string_at(hold, "evidence"), "releaser");
        cr_assert_gt(waited_ms(hold, "victim"), 0, "%s", show(hold));
        /* The lock is the holder's from the moment that it is woken, which is before it can time that. */
        cr_assert_leq(number_at(hold, "duration_ms") - number_at(hold, "error_ms"), longest_ms + 5, "%s", show(hold));
    }
}

Test(releaser, a_semaphores_slow_holder_is_listed)
{
    assert_slow_holder_is_listed("semaphore", "semaphore");
}

Test(releaser, so_is_that_of_a_file_lock_in_another_process)
{
    assert_slow_holder_is_listed("flock", "file");
}

Test(releaser, so_is_a_rwlocks_reader)
{
    assert_slow_holder_is_listed("readers", "rwlock");
}

Test(releaser, a_tracked_semaphore_gives_its_holders_from_the_file)
{
    struct workload turns = workload_start("lock_turns", "semaphore");
    command_run(perfspy_command("record", &turns, "--track-lock", "g_turns", "--rate", "500", "--duration", "600ms",
                                "-o", "turns.perfspy"));
    struct folded profile = folded_parse(command_run(
        ARGV(perfspy_path(), "render", "turns.perfspy", "--lock-held", "g_turns", "-f", "folded", "-o", "-")));
    assert_share_at_least(&profile, "^;[lock g_turns];...;hold_slowly", 80);
}

Test(releaser, a_budget_on_its_holds_fails)
{
    struct outcome outcome = run(perfspy_path(), "check", "--runs=1", "--budget", "hold:g_turns<=10ms", "--",
                                 workload_path("lock_turns"), "0.6", "semaphore");
    cr_assert_eq(outcome.status, 3, "%s%s", outcome.out, outcome.err);
    assert_contains(outcome.out, "by sleep_until, over the budget");
}

static void assert_watch_fires(struct workload turns, const char *limit, const char *message)
{
    struct process watch =
        start_sampling(perfspy_command("watch", &turns, "-s", "--on-hold", limit, "--after", "50ms"));
    process_await_output(&watch, message);
    kill(watch.pid, SIGTERM);
    cr_assert_eq(process_finish(&watch).status, 0);
}

Test(releaser, watch_fires_on_a_long_hold)
{
    assert_watch_fires(workload_start("lock_turns", "semaphore"), "20ms", "lock_turns held g_turns for ");
}

Test(releaser, watch_fires_on_a_hold_that_never_ends)
{
    assert_watch_fires(workload_start("lock_turns", "flock", "stuck"), "400ms", "turns.lock for at least ");
}

Test(releaser, ptrace_says_that_it_takes_ebpf)
{
    backend_select("ptrace");
    struct workload turns = workload_start("lock_turns", "semaphore");
    const json_t *result = parse(command_run(perfspy_command("locks", &turns, "--json", "--duration", "300ms")));
    assert_contains(show(array_at(result, "notes")), "eBPF");
    cr_assert(json_is_null(json_object_get(entry_named(result, "locks", "g_turns"), "held_fraction")));
}
