/* The holds of a threading.Lock that threads take turns with. */
#include <math.h>

#include "support/why.h"

#define DB_LOCK "__main__.db_lock"
#define turns_start(...) python_start(python_system(), "py_lock_turns.py", __VA_ARGS__)

/* The truth times the inside of the block. A waiter has the lock from when it is woken. */
#define AROUND_THE_BLOCK_MS 3

TestSuite(python_lock, .init = enter_scratch, .timeout = 60);

static bool has_length(const json_t *hold, const struct true_hold *truth)
{
    double excess_ms = number_at(hold, "duration_ms") - truth->shortest_ms;
    bool is_at_least = json_is_true(json_object_get(hold, "began_earlier"));
    return (is_at_least ? excess_ms : fabs(excess_ms)) <= number_at(hold, "error_ms") + AROUND_THE_BLOCK_MS;
}

static void assert_is_listed(const struct listing *listing, const char *function, const char *evidence)
{
    int count = 0, listed = 0;
    ARRAY_EACH(truth, &listing->truth) {
        if (strcmp(truth->function, function) != 0 || !listing_covers(listing, truth))
            continue;
        const json_t *hold = listing_find(listing, truth);
        count++;
        listed += hold && strstr(joined_at(hold, "stack"), function) && strcmp(string_at(hold, "lock"), DB_LOCK) == 0 &&
                  strcmp(string_at(hold, "evidence"), evidence) == 0 && waited_ms(hold, "query") > 0 &&
                  has_length(hold, truth);
    }
    cr_assert(listing_has_enough(listing, listed, count, 0.5), "%d of %d by %s in\n%s", listed, count, function,
              show(listing->result));
    for (ITEMS(hold, listing->holds))
        cr_assert(strcmp(string_at(hold, "lock"), DB_LOCK) != 0 || !strstr(joined_at(hold, "stack"), "nap"), "%s",
                  show(hold));
}

TestEachBackend(python_lock, locks_with_no_name_lists_holders_that_sleep_or_run)
{
    struct workload turns = turns_start("migrate", "crunch");
    struct listing listing = list_holds(&turns, 0.6);
    assert_is_listed(&listing, "migrate", "owner");
    assert_is_listed(&listing, "crunch", "owner");
    cr_assert_str_eq(string_at(entry_named(listing.result, "locks", DB_LOCK), "kind"), "python");
    entry_named(listing.result, "locks", "gil");
}

Test(python_lock, a_bare_acquire_is_found_by_its_releaser_beside_the_with_blocks)
{
    backend_select("ebpf");
    struct workload turns = turns_start("migrate", "vacuum");
    struct listing listing = list_holds(&turns, 0.5, "--lock", DB_LOCK);
    assert_is_listed(&listing, "migrate", "owner");
    assert_is_listed(&listing, "vacuum", "releaser");
    cr_assert_leq(json_array_size(listing.holds), listing.truth.count, "some are listed twice");
}

Test(python_lock, a_semaphores_holder_is_found_by_its_releaser_with_no_name)
{
    backend_select("ebpf");
    struct workload turns = turns_start("migrate", "semaphore");
    struct listing listing = list_holds(&turns, 0.5);
    assert_is_listed(&listing, "migrate", "releaser");
}

Test(python_lock, that_of_an_rlock_needs_no_ebpf)
{
    backend_select("ptrace");
    struct workload turns = turns_start("vacuum", "rlock");
    struct listing listing = list_holds(&turns, 0.5);
    assert_is_listed(&listing, "vacuum", "owner");
}

Test(python_lock, ptrace_says_that_it_misses_a_bare_acquire_and_passes_no_budget)
{
    backend_select("ptrace");
    struct workload turns = turns_start("migrate", "vacuum");
    struct folded profile = record(&turns, "--lock-held", DB_LOCK, "--rate", "1000", "--duration", "300ms");
    assert_share_at_least(&profile, "migrate (*)", 70);
    assert_contains(profile.messages, "bare acquire(). Finding such a holder takes eBPF");

    struct outcome outcome = run(perfspy_path(), "check", "--backend=ptrace", "--runs=1", "--budget",
                                 scratch_format("hold:%s<=20ms", DB_LOCK), "--", SYSTEM_PYTHON, "-B",
                                 workload_source("py_lock_turns.py"), "0.3", "vacuum");
    cr_assert_eq(outcome.status, 4, "%s%s", outcome.out, outcome.err);
}

Test(python_lock, its_waiters_are_shown_and_ptrace_knows_why_they_wait)
{
    backend_select("ptrace");
    struct workload turns = turns_start("migrate");
    struct folded profile = record(&turns, "--lock-waiting", DB_LOCK, "--rate", "1000", "--duration", "200ms");
    assert_share_at_least(&profile, "^;[lock " DB_LOCK "];...;query (*)", 90);

    const json_t *cause = root_cause(first_cause(why(&turns, "--duration", "400ms")));
    cr_assert(has_frame(cause, "migrate *"), "%s", show(cause));
    cr_assert_str_eq(string_at(cause, "evidence"), "owner");
}

Test(python_lock, watch_fires_on_it_with_no_name)
{
    struct workload turns = turns_start("migrate");
    struct process watch = start_sampling(perfspy_command("watch", &turns, "--on-hold", "20ms", "--after", "50ms"));
    process_await_output(&watch, "migrate held " DB_LOCK " for ");
    kill(watch.pid, SIGTERM);
    cr_assert_eq(process_finish(&watch).status, 0);
}

Test(python_lock, an_idle_worker_of_gevents_pool_waits_for_no_lock)
{
    const char *script = "import gevent\n"
                         "for _ in range(6):\n"
                         "    gevent.get_hub().threadpool.apply(int)\n"
                         "    gevent.sleep(0.05)";
    if (run(SYSTEM_PYTHON, "-c", "import gevent").status != 0)
        cr_skip_test("needs gevent");
    const json_t *result =
        parse(command_run(ARGV(perfspy_path(), "locks", "--json", "--", SYSTEM_PYTHON, "-c", script)));
    double idle_ms = 0;
    for (ITEMS(lock, array_at(result, "locks")))
        idle_ms += strcmp(string_at(lock, "kind"), "other") == 0 ? number_at(lock, "wait_ms") : 0;
    cr_assert_gt(idle_ms, 100, "%s", show(result));
    cr_assert_null(strstr(show(result), "cookie"), "%s", show(result));
}
