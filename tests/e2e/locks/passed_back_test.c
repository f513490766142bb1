/* A lock with no symbol has a name that lasts from run to run, and each name that is printed can be passed back. */
#include "support/locks.h"

#define SLOW_HOLDER workload_path("slow_holder"), WORKLOAD_UNTIL_FINISHED
#define RUN "--subprocesses", "--rate", "300", "--duration", "250ms"

TestSuite(passed_back, .init = enter_scratch);

/* Returns the name under which the lock is shown. */
static const char *assert_waiters(const struct folded *profile)
{
    assert_some(profile, "lookup");
    cr_assert_eq(folded_count(profile, "lookup") + folded_count(profile, "flush"), profile->total);
    const json_t *locks = array_at(parse(profile->summary), "locks");
    for (ITEMS(lock, locks))
        if (number_at(lock, "wait_ms") > 0)
            return string_at(lock, "name");
    cr_assert_fail("no lock was waited for: %s", profile->summary);
    return NULL;
}

static const char *waited_for(struct workload *workload, const char *name)
{
    struct folded profile =
        name ? record(workload, RUN, "--lock-waiting", name) : record(workload, "--lock-waiting", RUN);
    return assert_waiters(&profile);
}

static void assert_lasts(const char *const *command, const char *start)
{
    struct workload first = workload_start_command(command);
    const char *name = waited_for(&first, NULL);
    workload_finish(&first);
    assert_contains(name, start);
    struct workload second = workload_start_command(command);
    cr_assert_eq(strncmp(waited_for(&second, name), name, strcspn(name, "#")), 0);
    workload_finish(&second);
}

Test(passed_back, a_name_from_one_run_finds_the_waiters_in_the_next)
{
    assert_lasts(ARGV(SLOW_HOLDER, "rwlock", "heap"), "lock@lookup");
    assert_lasts(ARGV(SLOW_HOLDER, "sysv"), "semaphore@lookup");
    assert_lasts(ARGV(SLOW_HOLDER, "semaphore"), "g_semaphore");
    assert_lasts(ARGV(SLOW_HOLDER, "flock", scratch_path("")), "/turns.lock");
}

Test(passed_back, a_stripped_programs_lock_goes_by_its_module_and_offset)
{
    const char *path = scratch_path("bare");
    command_run(ARGV("objcopy", "--strip-all", "--keep-symbol=lookup", "--keep-symbol=flush",
                     "--remove-section=.note.gnu.build-id", workload_path("slow_holder"), path));
    assert_lasts(ARGV(path, WORKLOAD_UNTIL_FINISHED, "semaphore"), "bare+0x");
}

Test(passed_back, an_address_finds_the_waiters_of_any_kind_of_lock)
{
    static const char *const kinds[] = {"semaphore", "rwlock"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        struct workload workload = workload_start("slow_holder", kinds[i], "heap");
        const char *address = python_truth(&workload, "address");
        cr_assert_str_eq(waited_for(&workload, address), address);
        workload_finish(&workload);
    }
    struct workload workload = workload_start("slow_holder", "sysv");
    const char *name = scratch_format("semaphore set %s[1]", python_truth(&workload, "set"));
    cr_assert_str_eq(waited_for(&workload, name), name);
    workload_finish(&workload);
}

TestEachBackend(passed_back, a_function_finds_the_holder_of_a_mutex_that_a_launched_command_makes_later)
{
    struct folded profile = record_command("--rate", "300", "--lock-held", "lock@lookup", "--",
                                           workload_path("slow_holder"), "0.7", "mutex", "heap");
    cr_assert_gt(folded_count(&profile, "^;[lock lock@lookup];...;flush"), profile.total / 2, "%s", profile.summary);
}

Test(passed_back, a_plain_recording_keeps_a_semaphore_for_later_and_shows_its_waiters_as_sleeping)
{
    const char *program = PERFSPY_PROGRAM;
    struct workload workload = workload_start("slow_holder", "semaphore", "heap");
    command_run(perfspy_command("record", &workload, RUN, "--idle", "-o", "all.perfspy", "-o", "all.folded"));
    assert_contains(scratch_read("all.folded"), "lookup");
    assert_lacks(scratch_read("all.folded"), "semaphore@");
    struct folded waiters = folded_parse(command_run(
        ARGV(program, "render", "all.perfspy", "--lock-waiting", "semaphore@lookup", "-f", "folded", "-o", "-")));
    assert_some(&waiters, "lookup;...;[waiting for semaphore@lookup];$");
    assert_none(&waiters, "idle");
}
