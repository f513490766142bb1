/* `perfspy dump` says who holds Python's locks, and finds the deadlocks that they are part of. */
#include "support/locks.h"

TestSuite(python_dump, .init = enter_scratch, .timeout = 60);

/* The names of a cycle's threads, as the workload prints them. */
static const char *names_in(const json_t *result, const json_t *cycle)
{
    const char *names = "cycle";
    for (size_t i = 0; i < json_array_size(cycle); i++)
        for (ITEMS(thread, array_at(result, "threads")))
            if (number_at(thread, "tid") == json_number_value(json_array_get(cycle, i)))
                names = scratch_format("%s%s%s", names, i ? " " : "\t", string_at(thread, "name"));
    return scratch_format("\n%s\n", names);
}

static void assert_cycles(const struct workload *workload, const json_t *result, size_t count)
{
    cr_assert_eq(json_array_size(array_at(result, "deadlocks")), count, "%s", show(result));
    for (ITEMS(cycle, array_at(result, "deadlocks")))
        assert_contains(python_output(workload), names_in(result, cycle));
}

static void assert_blocked(const json_t *result, const char *name, const char *lock, const char *holder_name)
{
    const json_t *thread = entry_named(result, "threads", name), *holder = entry_named(result, "threads", holder_name);
    cr_assert_str_eq(string_at(thread, "waits_for"), lock);
    cr_assert_eq(number_at(thread, "blocked_by"), number_at(holder, "tid"), "%s", show(thread));
    cr_assert_str_eq(joined_at(holder, "holds"), lock);
}

static struct workload assert_deadlocks_are_found(const struct python *python)
{
    struct workload workload = python_start(python, "py_deadlocks.py");
    workload_await_sleepers(&workload, atoi(python_truth(&workload, "threads")));
    const json_t *result = dump_when_blocked(&workload);
    assert_cycles(&workload, result, 5);
    assert_blocked(result, "transfer", "__main__.ledger", "audit");
    assert_blocked(result, "audit", "__main__.accounts", "transfer");
    assert_blocked(result, "library", "__main__.journal", "bare");
    assert_blocked(result, "latecomer", "__main__.guarded", "caller");
    assert_blocked(result, "twice", "__main__.selfish", "twice");
    cr_assert_str_eq(joined_at(entry_named(result, "threads", "child"), "holds"), "");
    cr_assert(json_is_null(json_object_get(entry_named(result, "threads", "borrower"), "blocked_by")));
    assert_contains(joined_at(result, "notes"), "No thread was seen holding __main__.lent");
    assert_contains(joined_at(result, "notes"), "has a timeout");
    return workload;
}

TestEachPython(python_dump, finds_cycles_of_locks_mutexes_and_joins)
{
    backend_select("ptrace");
    assert_deadlocks_are_found(python);
}

Test(python_dump, finds_them_with_ebpf_and_describes_them_in_words)
{
    backend_select("ebpf");
    struct workload workload = assert_deadlocks_are_found(python_system());
    const char *text = command_run(perfspy_command("dump", &workload));
    assert_contains(text, "\"audit\": sleeping, holds __main__.ledger, waits for __main__.accounts (held by ");
    assert_contains(text, "\"transfer\" waits for __main__.ledger, held by ");
    assert_contains(text, "\"child\" to end\n");
    assert_contains(text, "Deadlock: a thread waits for itself");
}

TestEachBackend(python_dump, finds_a_cycle_through_the_gil)
{
    struct workload workload = python_start(python_system(), "py_deadlocks.py", "gil");
    const json_t *result = dump_when_blocked(&workload);
    assert_cycles(&workload, result, 1);
    assert_blocked(result, "runner", "gil", "MainThread");
}
