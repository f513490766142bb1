/* The names of Python's locks, in both directions. */
#include "base/memory.h"
#include "support/locks.h"

#define QUICKLY "--rate", "500", "--duration", "50ms"

TestSuite(python_names, .init = enter_scratch, .timeout = 60);

static const char *build_extension(void)
{
    require_program("cc");
    const char *source = scratch_write(
        "table.c",
        "typedef struct PyMutex { unsigned char _bits; } PyMutex;\nstruct { PyMutex mutex; long rows; } table;\n");
    command_run(ARGV("cc", "-g", "-shared", "-fPIC", "-o", scratch_path("table.so"), source));
    return scratch_path("table.so");
}

static struct workload start_waiters(const struct python *python)
{
    struct workload waiters =
        python_start(python, "py_lock_names.py", python->is_free_threaded ? build_extension() : NULL);
    workload_await_sleepers(&waiters, atoi(python_truth(&waiters, "threads")));
    return waiters;
}

static bool is_main(const json_t *thread)
{
    return number_at(thread, "tid") == number_at(thread, "pid");
}

static void assert_waiter(const struct folded *profile, const char *lock, const char *thread)
{
    assert_some(profile, scratch_format("^;[lock %s];...;*%s*", lock, thread));
}

/* Returns the threads. */
static const json_t *assert_names_are_given(const struct workload *waiters)
{
    const json_t *threads = array_at(dump_when_blocked(waiters), "threads");
    cr_assert_eq(json_array_size(threads), strtoul(python_truth(waiters, "threads"), NULL, 10));
    for (ITEMS(thread, threads)) {
        if (!is_main(thread))
            cr_assert_str_eq(string_at(thread, "waits_for"), string_at(thread, "name"));
    }
    return threads;
}

TestEachPython(python_names, are_those_of_the_source)
{
    backend_select("ptrace");
    struct workload waiters = start_waiters(python);
    assert_names_are_given(&waiters);
    if (!python->is_free_threaded)
        return;
    struct folded profile = record(&waiters, QUICKLY, "--threads", "--lock-waiting", "mutex store.backlog",
                                   "--lock-waiting", "table.mutex");
    assert_waiter(&profile, "mutex store.backlog", "mutex store.backlog");
    assert_waiter(&profile, "table.mutex", "table.mutex");
}

Test(python_names, can_be_passed_back)
{
    struct workload waiters = start_waiters(python_system());
    const json_t *threads = assert_names_are_given(&waiters);
    const char *const *options = ARGV(QUICKLY, "--threads");
    for (ITEMS(thread, threads)) {
        if (!is_main(thread))
            options = command_join(options, ARGV("--lock-waiting", string_at(thread, "name")));
    }
    /* Where a name stands for several locks, the waiter's may get a number. */
    struct folded profile = record_with(&waiters, options);
    for (ITEMS(thread, threads)) {
        if (!is_main(thread))
            assert_waiter(&profile, scratch_format("%s*", string_at(thread, "name")), string_at(thread, "name"));
    }
}

Test(python_names, may_be_any_path_or_glob_or_the_function_that_waits)
{
    static const struct {
        const char *typed, *shown, *thread;
    } cases[] = {
        {"__main__.db_lock", "__main__.db_lock", "store.db_lock"},
        {"store.spare_pool._lock", "store.spare_pool._lock", "Pool._lock"},
        {"store.pool._Pool__secret", "store.pool._Pool__secret", "Pool.__secret"},
        {"store.pool.registry", "store.pool.registry", "Pool.registry"},
        {"store.by_user['private']", "store.by_user['private']", "store.by_user[*]"},
        {"store.shards[*]", "store.shards[2]", "store.shards[2]"},
        {"store.jobs.not_full", "store.jobs.not_full", "store.jobs"},
        {"*.reent*", "store.reentrant", "store.reentrant"},
        {"semaphore@acquire", "__main__.own_lock", "__main__.own_lock"},
    };
    backend_select("ptrace");
    struct workload waiters = start_waiters(python_system());
    dump_when_blocked(&waiters);
    const char *const *options = ARGV(QUICKLY, "--threads");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        options = command_join(options, ARGV("--lock-waiting", cases[i].typed));
    struct folded profile = record_with(&waiters, options);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_waiter(&profile, cases[i].shown, cases[i].thread);
    assert_none(&profile, "*Slotted.guard*");
}

Test(python_names, that_are_wrong_say_what_to_give_instead)
{
    static const char *const cases[][2] = {
        {"store.db_lokc", "The nearest names are: store.db_lock"},
        {"db_lock", "The nearest names are: store.db_lock"},
        {"Pol._lock", "The nearest names are: Pool._lock"},
        {"store.zzz", "Locks that the process has include: __main__."},
        {"store.settings", "store.settings is of the type dict, which is not a lock"},
        {"condition store.db_lock", "which is not a Condition"},
        {"store.shards[9]", "store.shards[0]"},
        {"store.later", "store.later is None"},
        {"mutex store.settings", "only in a free-threaded Python"},
    };
    backend_select("ptrace");
    struct workload waiters = start_waiters(python_system());
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_outcome(process_run(perfspy_command("record", &waiters, QUICKLY, "--lock-waiting", cases[i][0], "-o",
                                                   "waiting.folded")),
                       1, cases[i][1]);
}

Test(python_names, find_a_lock_that_is_made_later)
{
    backend_select("ptrace");
    struct workload waiters = start_waiters(python_system());
    struct recording recording =
        recording_start(&waiters, "--lock-waiting", "store.later", "--rate", "200", "--duration", "700ms");
    kill(waiters.pid, SIGUSR1);
    struct folded profile = recording_finish(&recording);
    assert_some(&profile, "^;[lock store.later];...;enter (*)");
}

Test(python_names, are_found_in_a_launched_command)
{
    backend_select("ptrace");
    struct folded profile = record_command("--lock-waiting", "store.db_lock", "--rate", "200", "--", SYSTEM_PYTHON,
                                           "-B", workload_source("py_lock_names.py"), "0.6");
    assert_some(&profile, "^;[lock store.db_lock];...;enter (*)");
}

Test(python_names, reach_the_end_of_a_large_container_or_say_that_they_did_not)
{
    backend_select("ptrace");
    struct workload crowd = python_start(python_system(), "py_lock_crowd.py");
    workload_await_sleepers(&crowd, 4);
    struct folded profile = record(&crowd, QUICKLY, "--lock-waiting", "__main__.rows[*].busy");
    assert_waiter(&profile, "__main__.rows[0].busy", "enter");
    assert_waiter(&profile, "__main__.rows[9999].busy", "enter");
    assert_lacks(profile.messages, "too large");

    profile = record(&crowd, QUICKLY, "--lock-waiting", "__main__.by_id[9999]");
    assert_waiter(&profile, "__main__.by_id[9999]", "enter");

    profile = record(&crowd, QUICKLY, "--lock-waiting", "Row.busy");
    assert_waiter(&profile, "Row.busy", "enter");
    assert_contains(profile.messages, "Row.busy may stand for more locks than were found");
}
