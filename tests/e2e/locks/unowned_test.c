/* Threads that are blocked on something whose holder cannot be read are shown, with their stacks. */
#include <math.h>

#include "base/memory.h"
#include "support/locks.h"

enum {
    THREAD_COUNT = 11
};

struct blockage {
    const char *thread, *lock;
};

/* ptrace does not stop a thread in flock() or semop(), and /proc has no link register. */
static void require_callers_of_sleepers(void)
{
    if (strcmp(backend_selected(), "ptrace") == 0)
        require_x86_64("naming the caller of flock() under ptrace");
}

static struct workload start_unowned(void)
{
    struct workload workload = workload_start("lock_unowned", scratch_path(""));
    workload_await_sleepers(&workload, THREAD_COUNT);
    return workload;
}

/* Ends with a thread that is NULL. Only a dump has names that last no longer than the process. */
static const struct blockage *blockages_of(struct workload *workload, bool is_dump)
{
    const struct blockage all[] = {
        {"semaphore", "g_slots"},
        {"readers", "g_table"},
        {"heap_readers", is_dump ? python_truth(workload, "rwlock") : "lock@wait_heap_readers"},
        {"flock", scratch_format("flock %s", scratch_path("a.lock"))},
        {"fcntl", scratch_format("fcntl %s", scratch_path("b.lock"))},
        {"futex", scratch_format("futex %s", python_truth(workload, "word"))},
        {"semop", is_dump ? scratch_format("semaphore set %s", python_truth(workload, "set")) : "semaphore@wait_semop"},
        {"orphan", "g_orphan"},
        {NULL, NULL},
    };
    return memcpy(scratch_own(must_alloc(sizeof all)), all, sizeof all);
}

static const json_t *wait_for(const json_t *result, const char *lock)
{
    const json_t *waits = array_at(result, "waits");
    for (ITEMS(wait, waits)) {
        if (strcmp(string_at(wait, "lock"), lock) == 0)
            return wait;
    }
    cr_assert_fail("no wait for %s in %s", lock, show(waits));
    return NULL;
}

static void assert_all_are_listed(const json_t *result, const struct blockage *blockages)
{
    double elapsed_ms = number_at(result, "duration_s") * 1e3;
    size_t count = 0;
    for (const struct blockage *blockage = blockages; blockage->thread; blockage++, count++) {
        const json_t *wait = wait_for(result, blockage->lock);
        assert_contains(joined_at(wait, "stack"), scratch_format("wait_%s", blockage->thread));
        cr_assert(json_is_false(json_object_get(wait, "is_explained")), "%s", show(wait));
        cr_assert_leq(fabs(number_at(wait, "waited_ms") - elapsed_ms), 0.3 * elapsed_ms, "%s", show(wait));
        cr_assert_float_eq(number_at(entry_named(result, "locks", blockage->lock), "wait_ms"),
                           number_at(wait, "waited_ms"), 0.01);
    }
    cr_assert_eq(json_array_size(array_at(result, "waits")), count, "%s", show(array_at(result, "waits")));
}

TestEachBackend(unowned, waits_are_listed_live_and_from_a_file)
{
    require_callers_of_sleepers();
    struct workload workload = start_unowned();
    const struct blockage *blockages = blockages_of(&workload, false);
    /* After a stop, a timed sleep goes on under the same system call as a timed futex. */
    command_run(perfspy_command("dump", &workload));
    const char *path = scratch_path("waits.perfspy"), *program = PERFSPY_PROGRAM;
    struct listing listing = list_holds(&workload, 0.5, "-o", path);
    assert_all_are_listed(listing.result, blockages);
    assert_lacks(show(array_at(listing.result, "notes")), "no thread was seen waiting");
    cr_assert_gt(number_at(entry_named(listing.result, "locks", "g_orphan"), "held_fraction"), 0.7);
    assert_contains(show(array_at(listing.result, "notes")), "it has exited");

    assert_all_are_listed(parse(command_run(ARGV(program, "locks", "--json", path))), blockages);
    const char *text = command_run(ARGV(program, "locks", path));
    for (const struct blockage *blockage = blockages; blockage->thread; blockage++) {
        assert_contains(text, scratch_format("of waiting for %s, in 1 thread", blockage->lock));
        assert_contains(text, scratch_format("wait_%s (lock_unowned.c:", blockage->thread));
    }
    const char *folded =
        command_run(ARGV(program, "render", path, "--lock-waiting", "g_slots", "-f", "folded", "-o", "-"));
    assert_contains(folded, "wait_semaphore");
    assert_lacks(folded, "wait_flock");
    const char *count = command_run(ARGV(program, "query", path, "SELECT 'rows=' || (count(*) < 50) FROM sample"));
    assert_contains(count, "rows=1");
}

TestEachBackend(unowned, a_dump_says_what_each_thread_is_blocked_on)
{
    struct workload workload = start_unowned();
    const char *text = command_run(perfspy_command("dump", &workload));
    const json_t *result = parse(command_run(perfspy_command("dump", &workload, "--json")));
    for (const struct blockage *blockage = blockages_of(&workload, true); blockage->thread; blockage++) {
        const json_t *thread = entry_named(result, "threads", blockage->thread);
        cr_assert_str_eq(string_at(thread, "waits_for"), blockage->lock);
        cr_assert(json_is_null(json_object_get(thread, "blocked_by")));
        assert_contains(text, scratch_format("\"%s\": sleeping, waits for %s (", blockage->thread, blockage->lock));
    }
    cr_assert(json_is_null(json_object_get(entry_named(result, "threads", "napper"), "waits_for")));
    cr_assert(json_is_null(json_object_get(entry_named(result, "threads", "poller"), "waits_for")));
    workload_finish(&workload);
}

TestEachBackend(unowned, a_profile_of_waiters_has_those_of_file_locks_and_of_readers)
{
    require_callers_of_sleepers();
    struct workload workload = start_unowned();
    struct folded profile = record(&workload, "--lock-waiting", BRIEFLY);
    assert_some(&profile, "^;[lock flock *a.lock];...;wait_flock");
    assert_some(&profile, "wait_fcntl");
    assert_some(&profile, "wait_heap_readers");
    assert_none(&profile, "wait_futex");
    const char *futex = scratch_format("futex %s", python_truth(&workload, "word"));
    profile = record(&workload, BRIEFLY, "--lock-waiting", futex, "--lock-waiting", "lock@absent");
    assert_nearly_all(&profile, "wait_futex");
    assert_contains(profile.messages, "No thread was seen waiting for lock@absent");
    workload_finish(&workload);
}

TestEachBackend(unowned, an_empty_profile_of_holders_does_not_say_that_nobody_waited)
{
    struct workload workload = workload_start("lock_unowned", scratch_path(""), "semaphore");
    workload_await_sleepers(&workload, 2);
    struct folded profile = record(&workload, "--lock-held", BRIEFLY);
    assert_contains(profile.messages, "Threads waited for g_slots");
    assert_lacks(profile.messages, "no thread was seen waiting");
}
