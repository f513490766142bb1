/* `perfspy dump` says who holds and who waits for what, and names deadlocks. */
#include "support/locks.h"

static const json_t *dump(const struct workload *workload)
{
    return parse(command_run(perfspy_command("dump", workload, "--json")));
}

/* `awaited` may be NULL. */
static void assert_thread(const json_t *result, const char *name, const char *held, const char *awaited)
{
    const json_t *thread = entry_named(result, "threads", name);
    cr_assert_str_eq(joined_at(thread, "holds"), held, "%s", show(thread));
    if (awaited)
        cr_assert_str_eq(string_at(thread, "waits_for"), awaited, "%s", show(thread));
    else
        cr_assert(json_is_null(json_object_get(thread, "waits_for")), "%s", show(thread));
}

static void assert_one_cycle(const json_t *result, const struct workload *deadlock, int diners)
{
    const json_t *cycles = array_at(result, "deadlocks"), *cycle = json_array_get(cycles, 0);
    cr_assert(json_array_size(cycles) == 1 && json_array_size(cycle) == (size_t)diners, "%s", show(cycles));
    for (int seat = 1; seat <= diners; seat++) {
        pid_t diner = workload_tid(deadlock, scratch_format("diner %d", seat));
        int mentions = 0;
        for (ITEMS(tid, cycle))
            mentions += json_integer_value(tid) == diner;
        cr_assert_eq(mentions, 1, "%d in %s", diner, show(cycle));
    }
}

TestEachBackend(dump, says_what_each_thread_holds_and_waits_for)
{
    struct workload kinds = start_kinds();
    const char *heap = python_truth(&kinds, "heap");
    const json_t *result = dump(&kinds);
    assert_thread(result, "normal", "g_normal", NULL);
    assert_thread(result, "written", "g_written", NULL);
    assert_thread(result, "shard3", "shards[3].mu", NULL);
    assert_thread(result, "library", "library_lock", NULL);
    assert_thread(result, "heap", heap, NULL);
    assert_thread(result, "nothing", "", NULL);
    assert_thread(result, "w_normal", "", "g_normal");
    assert_thread(result, "w_inherit", "", "g_inherit");
    assert_thread(result, "w_written", "", "g_written");
    assert_thread(result, "w_heap", "", heap);
    assert_thread(result, "w_read", "", "g_read");
    assert_contains(string_at(entry_named(result, "threads", "w_semaphore"), "waits_for"), "futex 0x");
    cr_assert_eq(json_array_size(array_at(result, "deadlocks")), 0);
}

TestEachBackend(dump, names_a_deadlock_of_two)
{
    struct workload deadlock = start_deadlock(2);
    const json_t *result = dump(&deadlock);
    assert_thread(result, "diner 1", "g_first", "g_second");
    assert_thread(result, "diner 2", "g_second", "g_first");
    assert_thread(result, "latecomer", "", "g_first");
    assert_one_cycle(result, &deadlock, 2);
}

TestEachBackend(dump, names_a_deadlock_of_three_in_a_pid_namespace)
{
    struct workload deadlock =
        workload_start_in_namespace(ARGV(workload_path("deadlock"), WORKLOAD_UNTIL_FINISHED, "3"));
    workload_await_sleepers(&deadlock, 5);
    assert_one_cycle(dump(&deadlock), &deadlock, 3);
}

TestEachBackend(dump, describes_a_deadlock_in_words)
{
    struct workload deadlock = start_deadlock(3);
    const char *text = command_run(perfspy_command("dump", &deadlock));
    const char *description = strstr(text, "Deadlock");
    cr_assert_not_null(description, "%s", text);
    assert_contains(description, "g_first");
    assert_contains(description, "g_second");
    assert_contains(description, "g_third");
}
