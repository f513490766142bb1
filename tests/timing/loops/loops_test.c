/* A callback that keeps an event loop, or a greenlet that keeps gevent's hub, is a hold of the lock "loop". */
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/locks.h"

/* A callback is a little longer than the function in it that the workload times, and more so if it loses the CPU. */
#define TOLERANCE_MS 5

TestSuite(loops, .init = enter_scratch, .timeout = 30);

static const struct stall {
    const char *function, *task, *state;
} stalls[] = {
    {"read_config", "reader", "sleeping"},
    {"hash_password", "hasher", NULL}, /* It may have been waiting for a CPU. */
    {"on_timer", NULL, "sleeping"},
};

static void assert_matches(const char *text, const char *pattern)
{
    regex_t compiled;
    cr_assert_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    cr_assert_eq(regexec(&compiled, text, 0, NULL, 0), 0, "no line matches \"%s\" in:\n%s", pattern, text);
    regfree(&compiled);
}

static bool has_text(const json_t *hold, const char *key, const char *wanted)
{
    const char *text = json_string_value(json_object_get(hold, key));
    return text && wanted ? strcmp(text, wanted) == 0 : text == wanted;
}

static bool is_right(const json_t *hold, const struct true_hold *truth, const struct stall *stall)
{
    return has_text(hold, "lock", "loop") && strstr(joined_at(hold, "stack"), stall->function) &&
           has_text(hold, "task", stall->task) && (!stall->state || has_text(hold, "state", stall->state)) &&
           fabs(number_at(hold, "duration_ms") - truth->shortest_ms) <= TOLERANCE_MS + number_at(hold, "error_ms");
}

/* A loaded machine can keep perfspy from looking during a hold, or stop the loop outside the functions that it times.
 * But to take an idle loop, or many short callbacks, for a hold would add one to each round of stalls. */
static void assert_lists_the_stalls(const struct listing *listing)
{
    size_t right_count = 0, untrue_count = 0;
    for (const struct stall *stall = stalls; stall < stalls + COUNT_OF(stalls); stall++) {
        size_t earlier_count = right_count;
        for (ITEMS(hold, listing->holds)) {
            const struct true_hold *truth = listing_truth_of(listing, hold);
            right_count += truth && strcmp(truth->function, stall->function) == 0 && is_right(hold, truth, stall);
        }
        cr_assert_gt(right_count, earlier_count, "no hold by %s is right in %s", stall->function, show(listing->holds));
    }
    for (ITEMS(hold, listing->holds))
        untrue_count += !listing_truth_of(listing, hold) &&
                        (has_text(hold, "state", "sleeping") || has_text(hold, "state", "running"));
    cr_assert_leq(untrue_count, 1, "%s", show(listing->holds));
}

#define start_stalls(...) python_start(python_system(), "py_stalls.py", __VA_ARGS__)

static void require_module(const char *name)
{
    if (run(python_system()->path, "-c", scratch_format("import %s", name)).status != 0)
        cr_skip_test("%s is not installed", name);
}

static void assert_lists_those_of(struct workload workload, const char *threshold)
{
    struct listing listing = list_holds(&workload, 0.8, "--lock", "loop", "--threshold", threshold);
    assert_lists_the_stalls(&listing);
}

/* Both backends poll the loop in the same way, so the one that starts sooner is enough for each version. */
TestEachPython(loops, stalls_are_listed_with_their_stack_task_and_length)
{
    backend_select("ptrace");
    struct workload workload = python_start(python, "py_stalls.py", "thread", "forks");
    struct listing listing = list_holds(&workload, 0.7, "--lock", "loop", "--threshold", "15ms", "--subprocesses");
    assert_lists_the_stalls(&listing);
    for (ITEMS(hold, listing.holds))
        cr_assert_eq(number_at(hold, "pid"), workload.pid, "a child has no part in its parent's loop: %s", show(hold));
}

TestEachBackend(loops, short_callbacks_in_a_row_are_no_hold_and_one_that_enters_many_contexts_is)
{
    assert_lists_those_of(start_stalls("busy", "contexts"), "8ms");
}

Test(loops, a_subclass_that_waits_in_its_own_way_is_read)
{
    assert_lists_those_of(start_stalls("derived"), "8ms");
}

TestEachBackend(loops, uvloop_is_read)
{
    require_module("uvloop");
    assert_lists_those_of(start_stalls("uvloop", "thread"), "8ms");
}

TestEachBackend(loops, the_hub_of_gevent_is_read)
{
    require_module("gevent");
    assert_lists_those_of(start_stalls("gevent"), "8ms");
}

/* Debian's gevent lacks that loop. */
Test(loops, the_newest_gevent_is_read_with_its_libuv_loop)
{
    const char *path = scratch_format("%s/3.14/bin/python3", getenv("PERFSPY_GEVENT_PYTHONS") ?: "");
    if (access(path, X_OK) != 0)
        cr_skip_test("PERFSPY_GEVENT_PYTHONS has no 3.14");
    struct python python = {0};
    snprintf(python.path, sizeof python.path, "%s", path);
    setenv("GEVENT_LOOP", "libuv", true);
    assert_lists_those_of(python_start(&python, "py_stalls.py", "gevent"), "8ms");
}

Test(loops, one_that_was_stuck_before_perfspy_came_is_found_with_no_name)
{
    require_module("gevent");
    for (const char *const *kind = ARGV("asyncio", "gevent"); *kind; kind++) {
        struct workload workload = start_stalls(*kind, "stuck");
        struct outcome outcome = process_run(perfspy_command("locks", &workload, "--duration", "300ms"));
        assert_outcome(outcome, 0, "1 long hold in");
        assert_matches(outcome.out, "^loop held for at least [0-9.]+ ms .* so far by MainThread .*; sleeping");
        assert_contains(outcome.out, "\n  wait_for_ever (py_stalls.py:");
        assert_matches(outcome.out, " 1\\. [0-9.]+ ms of blocking the loop: 1 hold");
    }
}

Test(loops, watch_fires_on_a_loop_that_starts_later_and_its_save_lists_the_hold)
{
    struct workload workload = start_stalls("late");
    struct process watch =
        start_sampling(perfspy_command("watch", &workload, "--on-hold", "20ms", "--after", "200ms", "--dir", "saves"));
    kill(workload.pid, SIGUSR1);
    process_await_output(&watch, "MainThread held loop for ");
    kill(watch.pid, SIGTERM);
    assert_outcome(process_finish(&watch), 0, "saved");
    struct outcome outcome =
        run("sh", "-c", "for save in saves/*.perfspy; do \"$0\" locks \"$save\" --lock loop; done", perfspy_path());
    assert_matches(outcome.out, "^loop held for .*; [a-z]+ in task (reader|hasher)$");
}

Test(loops, top_shows_them_unasked)
{
    struct workload workload = start_stalls("asyncio");
    struct process top = process_start(perfspy_command("top", &workload, "--json", "--interval", "100ms"));
    process_await_output(&top, "\"reader\"");
    workload_finish(&workload);
    assert_matches(process_finish(&top).out, "\"lock\": ?\"loop\"");
}

TestEachBackend(loops, a_profile_of_its_holders_has_the_callbacks_and_not_the_idle_loop)
{
    struct workload workload = start_stalls("asyncio");
    struct outcome outcome = process_run(
        perfspy_command("record", &workload, "--lock-held", "loop", "--duration", "400ms", "-f", "folded", "-o", "-"));
    assert_outcome(outcome, 0, "loop was held");
    assert_contains(outcome.out, ";read_config (");
    assert_contains(outcome.out, ";hash_password (");
    assert_lacks(outcome.out, "(selectors.py);[sleeping]");
}

Test(loops, a_budget_on_it_is_inconclusive_if_none_ran)
{
    struct outcome outcome = run(perfspy_path(), "check", "--budget", "hold:loop<=20ms", "--runs", "1", "--",
                                 python_system()->path, "-c", "import time; time.sleep(0.2)");
    assert_contains(outcome.out, "The lock loop was found in no run");
    cr_assert_neq(outcome.status, 0);
}

Test(loops, a_program_without_one_is_told_so)
{
    struct workload workload = start_stalls("late");
    assert_outcome(process_run(perfspy_command("locks", &workload, "--lock", "loop", "--duration", "100ms")), 0,
                   "No event loop");
    assert_outcome(process_run(perfspy_command("record", &workload, "--lock-waiting", "loop", "-o", "out.svg")), 1,
                   "--tasks");
    assert_outcome(run(perfspy_path(), "locks", "--lock", "loop", "--pid", start_sleeper("idle")), 1,
                   "has no event loop");
}
