/* Locks that have no name, and are found because a thread waits for them. */
#include "support/locks.h"
#include "support/old_glibc.h"

TestEachBackend(found, a_mutex_whose_holds_are_brief_is_watched_like_any_other)
{
    struct workload workload = workload_start("lock_heap", "brief");
    struct folded profile = record(&workload, "--lock-held", "--rate", "500", "--duration", WORKING_TIME(0.7));
    assert_lacks(profile.messages, "records no owner");
    assert_lacks(profile.messages, "no lock was found");
    const json_t *locks = array_at(parse(profile.summary), "locks");
    cr_assert_eq(json_array_size(locks), 1, "%s", profile.summary);
    cr_assert(json_is_number(json_object_get(json_array_get(locks, 0), "held_fraction")), "%s", profile.summary);
}

/* The workload paces its threads with semaphores. */
static bool is_mutex(const json_t *lock)
{
    return strcmp(string_at(lock, "kind"), "mutex") == 0;
}

/* No lock can have been held for longer than the longest hold, give or take a sample at each end. */
static void assert_shares_are_of_all_the_time(const json_t *result, struct workload *workload)
{
    double longest_ms = 0;
    true_hold_list holds = true_holds(workload);
    ARRAY_EACH(hold, &holds) {
        longest_ms = hold->longest_ms > longest_ms ? hold->longest_ms : longest_ms;
    }
    const json_t *locks = array_at(result, "locks");
    int count = 0;
    for (ITEMS(lock, locks)) {
        if (!is_mutex(lock))
            continue;
        double held_ms =
            json_number_value(json_object_get(lock, "held_fraction")) * number_at(result, "duration_s") * 1e3;
        cr_assert_leq(held_ms, 2 * longest_ms, "%s", show(lock));
        count += held_ms > 10;
    }
    cr_assert_geq(count, 8, "%s", show(locks));
}

TestEachBackend(found, a_lock_that_is_found_late_has_its_share_of_all_the_time)
{
    struct workload workload = workload_start("lock_heap", "once");
    struct folded profile = record(&workload, "--lock-held", "--rate", "500", "--duration", "1s");
    assert_shares_are_of_all_the_time(parse(profile.summary), &workload);
}

TestEachBackend(found, the_sweep_that_finds_a_lock_counts_towards_its_share)
{
    struct workload workload = workload_start("lock_heap", "once");
    struct folded profile = record(&workload, "--lock-held", "--rate", "50", "--duration", "1s");
    const json_t *locks = array_at(parse(profile.summary), "locks");
    double total = 0;
    for (ITEMS(lock, locks))
        total += is_mutex(lock) ? json_number_value(json_object_get(lock, "held_fraction")) : 0;
    /* One or another is held nine tenths of the time. Without that sweep, each would lack two thirds of its share. */
    cr_assert(total > 0.6 && total < 1.15, "%s", profile.summary);
}

TestEachBackend(found, its_share_is_of_all_the_time_in_a_window_too)
{
    struct workload workload = workload_start("lock_heap", "once");
    const char *out =
        command_run(perfspy_command("watch", &workload, "--lock-held", "--rate", "500", "--window", "1200ms",
                                    "--duration", "1200ms", "--json", "--dir", scratch_path("saves")));
    assert_shares_are_of_all_the_time(parse(out), &workload);
}

TestEachBackend(found, a_culprit_is_not_split_by_what_it_calls)
{
    struct workload workload = workload_start("lock_heap", "mixed");
    const json_t *culprits = array_at(list_holds(&workload, 1).result, "culprits");
    int rebuild_count = 0, flush_count = 0;
    for (ITEMS(culprit, culprits)) {
        rebuild_count += strstr(joined_at(culprit, "stack"), "main;rebuild") != NULL;
        flush_count += strstr(joined_at(culprit, "stack"), "main;flush") != NULL;
    }
    cr_assert(rebuild_count == 1 && flush_count == 1, "%s", show(culprits));
}

static void assert_writer_is_found(const char *flag)
{
    const char *root = old_glibc_root();
    const char *path = workload_compile("cc", "rwlock_writer.c", "-O2", flag, "-pthread",
                                        scratch_format("--sysroot=%s", root), scratch_format("-B%s/usr/lib64", root),
                                        scratch_format("-L%s/usr/lib64", root), scratch_format("-L%s/lib64", root));
    /* The copy that is run takes the scratch folder's name for it. */
    const char *built = scratch_path("built/rwlock_writer");
    command_run(ARGV("install", "-D", path, built));
    struct workload workload = workload_start_command(old_glibc_command(ARGV(built, WORKLOAD_UNTIL_FINISHED)));
    workload_await_sleepers(&workload, 3);
    struct folded profile = record(&workload, "--lock-held", "g_table", BRIEFLY);
    assert_nearly_all(&profile, "^;[lock g_table];...;write_both");
    const json_t *result = parse(command_run(perfspy_command("dump", &workload, "--json")));
    const json_t *reader = entry_named(result, "threads", "reader"), *writer = entry_named(result, "threads", "writer");
    cr_assert_str_eq(string_at(reader, "waits_for"), "g_table");
    cr_assert_str_eq(string_at(writer, "waits_for"), python_truth(&workload, "heap"));
    cr_assert(number_at(reader, "blocked_by") == workload.pid && number_at(writer, "blocked_by") == workload.pid);
}

TestEachBackend(found, the_writer_of_a_rwlock_of_glibc_2_17_is_read)
{
    assert_writer_is_found("-g");
}

TestEachBackend(found, so_it_is_without_debug_data)
{
    assert_writer_is_found("-g0");
}
