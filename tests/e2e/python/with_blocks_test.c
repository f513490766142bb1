/* Who holds a threading.Lock or RLock, as its holder's frames or the lock itself show. */
#include "support/locks.h"

TestSuite(with_blocks, .init = enter_scratch, .timeout = 120);

static const char *const locks[] = {"plain", "outer",     "inner",   "handled",   "guarded",         "wrapped",
                                    "late",  "recursive", "running", "reentered", "running_guarded", NULL};

static void assert_holders_are_found(const struct python *python)
{
    struct workload blocks = python_start(python, "py_with_blocks.py");
    const char *const *options = ARGV(BRIEFLY, "--lock-held", "__main__.lent");
    for (const char *const *name = locks; *name; name++)
        options = command_join(options, ARGV("--lock-held", scratch_format("__main__.%s", *name)));
    struct folded profile = record_with(&blocks, options);

    double ticks = folded_count(&profile, "^;[lock __main__.plain]"), rightful = 0;
    for (const char *const *name = locks; *name; name++) {
        double count = folded_count(&profile, scratch_format("^;[lock __main__.%s];...;hold_%s (*)", *name, *name));
        /* A thread that runs can be missed on a loaded machine. */
        cr_assert(count > 0 && count >= 0.6 * ticks, "%s has %.0f samples of %.0f:\n%s", *name, count, ticks,
                  profile.messages);
        rightful += count;
    }
    assert_none(&profile, "lack_* (*)");
    cr_assert_eq(rightful, profile.total);
}

/* eBPF walks the threads that run in the kernel, and those that sleep as ptrace does. */
TestEachPython(with_blocks, each_lock_goes_to_the_thread_that_is_in_its_block)
{
    assert_holders_are_found(python);
}

Test(with_blocks, ptrace_finds_them_too)
{
    backend_select("ptrace");
    assert_holders_are_found(python_system());
}

static const json_t *dump_thread(const struct workload *workload, const char *name)
{
    return entry_named(parse(command_run(perfspy_command("dump", workload, "--json"))), "threads", name);
}

TestEachPython(with_blocks, a_waiter_holds_the_lock_while_it_gets_the_gil_back)
{
    if (python->is_free_threaded)
        return;
    backend_select("ptrace");
    struct workload handover = python_start(python, "py_lock_handover.py");
    const json_t *heir = dump_thread(&handover, "heir");
    /* It has been woken, and may have yet to get a CPU. */
    while (!strstr(show(heir), "\"gil\""))
        heir = dump_thread(&handover, "heir");
    cr_assert_str_eq(joined_at(heir, "holds"), "__main__.estate", "%s", show(heir));
}

TestEachBackend(with_blocks, dump_shows_the_lock_of_a_thread_that_runs)
{
    struct workload blocks = python_start(python_system(), "py_with_blocks.py", "alone");
    const json_t *runner = dump_thread(&blocks, "hold_running");
    cr_assert_str_eq(joined_at(runner, "holds"), "__main__.running;gil", "%s", show(runner));
}
