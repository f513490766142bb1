/* Who holds a threading.Lock or RLock, as its holder's frames or the lock itself show. */
#include "base/memory.h"
#include "support/locks.h"

TestSuite(with_blocks, .init = enter_scratch, .timeout = 120);

static const char *const locks[] = {"plain", "outer",     "inner",   "handled",   "guarded",         "wrapped",
                                    "late",  "recursive", "running", "reentered", "running_guarded", NULL};

/* eBPF walks the threads that run in the kernel, and those that sleep as ptrace does. */
TestEachBackend(with_blocks, each_lock_gets_the_samples_of_its_holder)
{
    struct workload blocks = python_start(python_system(), "py_with_blocks.py");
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

TestEachPython(with_blocks, each_lock_goes_to_the_thread_that_is_in_its_block)
{
    static const char *const rows[][2] = {
        {"hold_plain", "plain"},     {"hold_outer", "outer"},     {"hold_outer", "inner"},
        {"hold_handled", "handled"}, {"hold_guarded", "guarded"}, {"hold_wrapped", "wrapped"},
        {"hold_late", "late"},       {"hold_running", "running"}, {"hold_running_guarded", "running_guarded"}};
    backend_select("ptrace");
    struct workload blocks = python_start(python, "py_with_blocks.py");
    const json_t *dump = parse(command_run(perfspy_command("dump", &blocks, "--json")));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(show(array_at(entry_named(dump, "threads", rows[i][0]), "holds")),
                        scratch_format("\"__main__.%s\"", rows[i][1]));
    for (ITEMS(thread, array_at(dump, "threads")))
        cr_assert(!strstr(string_at(thread, "name"), "lack_") || !strstr(joined_at(thread, "holds"), "__main__"), "%s",
                  show(thread));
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

Test(with_blocks, dump_with_ebpf_shows_the_lock_of_a_thread_that_runs)
{
    backend_select("ebpf");
    struct workload blocks = python_start(python_system(), "py_with_blocks.py", "alone");
    const json_t *runner = dump_thread(&blocks, "hold_running");
    cr_assert_str_eq(joined_at(runner, "holds"), "__main__.running;gil", "%s", show(runner));
}
