/* `perfspy locks` lists single long holds, with honest durations. */
#include "support/locks.h"

/* The truth is printed to a microsecond, and perfspy rounds too. */
#define ROUNDING_MS 0.06

/* Each listed hold is one true hold. Those at the ends of the recording, and those that say that they began earlier,
 * may have been longer than listed. */
static void assert_none_is_invented(const struct listing *listing)
{
    for (ITEMS(hold, listing->holds)) {
        const struct true_hold *truth = listing_truth_of(listing, hold);
        cr_assert_not_null(truth, "there was no such hold: %s", show(hold));
        double duration_ms = number_at(hold, "duration_ms"), error_ms = number_at(hold, "error_ms") + ROUNDING_MS;
        bool is_too_long = duration_ms - error_ms > truth->longest_ms;
        bool is_too_short = duration_ms + error_ms < truth->shortest_ms && listing_covers(listing, truth) &&
                            !json_is_true(json_object_get(hold, "began_earlier"));
        cr_assert_not(is_too_long || is_too_short, "%s held it for %.3f to %.3f ms from %.3f: %s", truth->function,
                      truth->shortest_ms, truth->longest_ms, truth->start_ms, show(hold));
    }
}

/* A loaded machine can keep perfspy from looking during a hold, so a few may be missed. */
static void assert_most_are_listed(const struct listing *listing, const char *function)
{
    int count = 0, listed = 0;
    ARRAY_EACH(truth, &listing->truth) {
        if (strcmp(truth->function, function) != 0 || !listing_covers(listing, truth))
            continue;
        const json_t *hold = listing_find(listing, truth);
        count++;
        listed += hold && strstr(joined_at(hold, "stack"), function);
    }
    cr_assert(listing_has_enough(listing, listed, count, 0.7), "%d of %d holds by %s are in %s", listed, count,
              function, show(listing->holds));
}

TestEachBackend(holds, are_listed_with_durations_within_their_error_bounds)
{
    struct workload workload = workload_start("lock_holds", "long", "waiter");
    struct listing listing = list_holds(&workload, 1.2, "--lock", "g_lock");
    assert_none_is_invented(&listing);
    assert_most_are_listed(&listing, "hold_asleep");
    assert_most_are_listed(&listing, "hold_spinning");

    const json_t *lock = entry_named(listing.result, "locks", "g_lock");
    cr_assert(number_at(lock, "held_fraction") > 0.3 && number_at(lock, "held_fraction") < 0.95, "%s", show(lock));
    cr_assert_gt(number_at(lock, "wait_ms"), 300, "%s", show(lock));
}

static void assert_names_its_threads(struct workload *workload)
{
    pid_t holder = workload_tid(workload, "holder"), waiter = workload_tid(workload, "waiter");
    struct listing listing = list_holds(workload, 0.5, "--lock", "g_lock");
    int count = 0;
    for (ITEMS(hold, listing.holds)) {
        /* The waiter has a long hold of its own if it loses the CPU. */
        if (number_at(hold, "tid") == waiter)
            continue;
        count++;
        cr_assert_str_eq(string_at(hold, "lock"), "g_lock");
        cr_assert_str_eq(string_at(hold, "thread"), "holder");
        cr_assert_eq(number_at(hold, "tid"), holder);
        const json_t *waiters = array_at(hold, "waiters");
        cr_assert_eq(json_array_size(waiters), 1, "%s", show(hold));
        cr_assert_eq(number_at(json_array_get(waiters, 0), "tid"), waiter);
        double wait_ms = waited_ms(hold, "waiter");
        cr_assert(wait_ms > 0 && wait_ms <= number_at(hold, "duration_ms") + number_at(hold, "error_ms") + ROUNDING_MS,
                  "%s", show(hold));
    }
    cr_assert_gt(count, 0);
}

TestEachBackend(holds, name_their_holder_and_their_waiters)
{
    struct workload workload = workload_start("lock_holds", "long", "waiter");
    assert_names_its_threads(&workload);
}

TestEachBackend(holds, name_threads_by_our_ids_in_a_pid_namespace)
{
    struct workload workload =
        workload_start_in_namespace(ARGV(workload_path("lock_holds"), WORKLOAD_UNTIL_FINISHED, "long", "waiter"));
    assert_names_its_threads(&workload);
}

TestEachBackend(holds, under_the_threshold_are_left_out)
{
    struct workload workload = workload_start("lock_holds", "long", "waiter");
    struct listing listing = list_holds(&workload, 0.8, "--lock", "g_lock", "--threshold", "25ms");
    assert_most_are_listed(&listing, "hold_asleep");
    for (ITEMS(hold, listing.holds))
        cr_assert_geq(number_at(hold, "duration_ms"), 25, "%s", show(hold));
}

TestEachBackend(holds, that_kept_nobody_waiting_are_left_out)
{
    struct workload workload = workload_start("lock_holds", "long");
    struct listing listing = list_holds(&workload, 0.3, "--lock", "g_lock");
    cr_assert_eq(json_array_size(listing.holds), 0, "%s", show(listing.holds));
    cr_assert_gt(number_at(entry_named(listing.result, "locks", "g_lock"), "held_fraction"), 0.3);
}

TestEachBackend(holds, that_kept_nobody_waiting_can_be_asked_for)
{
    struct workload workload = workload_start("lock_holds", "long");
    struct listing listing = list_holds(&workload, 0.8, "--lock", "g_lock", "--uncontended");
    assert_none_is_invented(&listing);
    assert_most_are_listed(&listing, "hold_asleep");
    /* Polling cannot tell a running thread's one hold from many. */
    if (strcmp(backend_selected(), "ebpf") == 0)
        assert_most_are_listed(&listing, "hold_spinning");
}

static void assert_bursts_are_not_joined(struct workload *workload)
{
    struct listing listing = list_holds(workload, 0.7, "--lock", "g_lock", "--uncontended");
    cr_assert_gt(number_at(entry_named(listing.result, "locks", "g_lock"), "held_fraction"), 0.3);
    assert_none_is_invented(&listing);
}

TestEachBackend(holds, that_are_short_and_in_a_row_are_not_one_long_one)
{
    struct workload workload = workload_start("lock_holds", "bursts");
    assert_bursts_are_not_joined(&workload);
}

TestEachBackend(holds, that_are_short_and_starve_a_waiter_are_not_one_long_one)
{
    struct workload workload = workload_start("lock_holds", "bursts", "waiter");
    assert_bursts_are_not_joined(&workload);
}

TestEachBackend(holds, that_never_end_are_reported_while_they_last)
{
    struct workload workload = workload_start("lock_holds", "forever", "waiter");
    struct process perfspy = start_sampling(perfspy_command("locks", &workload, "--lock", "g_lock"));
    kill(workload.pid, SIGUSR1);
    process_await_output(&perfspy, "hold_forever");
    kill(perfspy.pid, SIGINT);
    struct outcome outcome = process_finish(&perfspy);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    assert_contains(outcome.out, scratch_format("by holder (tid %d)", workload_tid(&workload, "holder")));
}

TestEachBackend(holds, that_outlast_the_recording_are_listed)
{
    struct workload deadlock = start_deadlock(2);
    struct listing listing = list_holds(&deadlock, 0.3);
    cr_assert_eq(json_array_size(listing.holds), 2, "%s", show(listing.holds));
    for (ITEMS(hold, listing.holds)) {
        bool is_first = strcmp(string_at(hold, "lock"), "g_first") == 0;
        cr_assert_str_eq(string_at(hold, "thread"), is_first ? "diner 1" : "diner 2");
        cr_assert_gt(waited_ms(hold, is_first ? "diner 2" : "diner 1"), 100, "%s", show(hold));
    }
}

TestEachBackend(holds, go_to_a_log_and_end_with_a_table_of_culprits)
{
    struct workload workload = workload_start("lock_holds", "long", "waiter");
    const char *path = scratch_path("holds.log");
    const char *out =
        command_run(perfspy_command("locks", &workload, "--lock", "g_lock", "--duration", "500ms", "--log", path));
    const char *log = scratch_read(path);
    assert_contains(log, "g_lock held for ");
    assert_contains(log, "ms (±");
    assert_contains(log, "; kept waiter waiting ");
    assert_contains(log, "hold_asleep");
    assert_lacks(out, "; kept waiter waiting ");
    assert_contains(out, "hold_asleep");
    cr_assert(strcasestr(out, "median") && strcasestr(out, "p99") && strcasestr(out, "longest"), "%s", out);
}

TestEachBackend(holds, are_found_in_a_launched_command)
{
    const char *program = PERFSPY_PROGRAM;
    const json_t *result = parse(command_run(ARGV(program, "locks", "--backend", backend_selected(), "--json", "--",
                                                  workload_path("lock_holds"), "0.4", "long", "waiter")));
    assert_contains(show(array_at(result, "holds")), "hold_asleep");
    cr_assert_gt(number_at(entry_named(result, "locks", "g_lock"), "wait_ms"), 0);
}

Test(holds, of_a_wrong_name_get_the_nearest_right_one)
{
    struct workload workload = workload_start("lock_holds", "long");
    struct outcome outcome = process_run(perfspy_command("locks", &workload, "--lock", "g_lokc", "--duration", "1s"));
    cr_assert_neq(outcome.status, 0);
    assert_contains(outcome.err, "g_lock");
}
