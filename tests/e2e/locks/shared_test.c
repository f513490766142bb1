/* A mutex in shared memory is one lock, whichever process holds it and whichever waits. */
#include <math.h>

#include "support/locks.h"

static const json_t *only_watched_lock(const json_t *result)
{
    const json_t *locks = array_at(result, "locks"), *found = NULL;
    for (ITEMS(lock, locks)) {
        if (json_is_null(json_object_get(lock, "held_fraction")))
            continue;
        cr_assert_null(found, "%s", show(locks));
        found = lock;
    }
    cr_assert_not_null(found, "%s", show(locks));
    return found;
}

static void assert_held_half_of_the_time(const json_t *result)
{
    const json_t *lock = only_watched_lock(result);
    cr_assert_leq(fabs(number_at(lock, "held_fraction") - 0.5), 0.15, "%s", show(lock));
}

TestEachBackend(shared, holds_in_one_process_are_listed_with_their_waiters_in_another)
{
    struct workload workload = workload_start("lock_shared");
    pid_t child = (pid_t)strtol(python_truth(&workload, "child"), NULL, 10);
    struct listing listing = list_holds(&workload, 0.8, "--subprocesses");
    assert_held_half_of_the_time(listing.result);
    int count = 0, listed = 0;
    ARRAY_EACH(truth, &listing.truth) {
        if (!listing_covers(&listing, truth))
            continue;
        const json_t *hold = listing_find(&listing, truth);
        count++;
        listed += hold && number_at(hold, "pid") == child && strstr(joined_at(hold, "stack"), "hold_slowly") &&
                  waited_ms(hold, "lock_shared") > truth->shortest_ms / 2;
    }
    cr_assert(listing_has_enough(&listing, listed, count, 0.7), "%d of %d in %s", listed, count, show(listing.holds));
}

TestEachBackend(shared, its_holder_is_sampled_in_a_launched_family)
{
    struct folded profile = record_command("--subprocesses", "--lock-held", "--", workload_path("lock_shared"), "0.8");
    assert_share_at_least(&profile, "hold_slowly", 90);
    assert_held_half_of_the_time(parse(profile.summary));
}

TestEachBackend(shared, a_holder_outside_the_target_is_counted_and_told_of)
{
    struct workload workload = workload_start("lock_shared");
    struct listing listing = list_holds(&workload, 0.8);
    assert_held_half_of_the_time(listing.result);
    assert_contains(show(array_at(listing.result, "notes")), "--subprocesses");
    assert_contains(show(array_at(listing.result, "waits")), "\"ask\"");
}

TestEachBackend(shared, a_deadlock_of_two_processes_is_named)
{
    struct workload workload = workload_start("lock_shared", "deadlock");
    workload_await_sleepers(&workload, 2);
    const json_t *result = parse(command_run(perfspy_command("dump", &workload, "--subprocesses", "--json")));
    const json_t *cycles = array_at(result, "deadlocks");
    cr_assert(json_array_size(cycles) == 1 && json_array_size(json_array_get(cycles, 0)) == 2, "%s", show(result));
    const json_t *child = entry_named(result, "threads", "child");
    const json_t *threads = array_at(result, "threads");
    for (ITEMS(thread, threads)) {
        if (number_at(thread, "tid") == number_at(child, "blocked_by"))
            cr_assert_str_eq(joined_at(child, "holds"), string_at(thread, "waits_for"));
    }
}
