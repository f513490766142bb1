/* Each kind of lock, and each way to name one. */
#include "support/locks.h"

static const struct {
    const char *lock, *holder;
} held[] = {
    {"g_normal", "hold_normal"},
    {"g_recursive", "hold_recursive"},
    {"g_errorcheck", "hold_errorcheck"},
    {"g_adaptive", "hold_adaptive"},
    {"g_robust", "hold_robust"},
    {"g_inherit", "hold_inherit"},
    {"g_shared", "hold_shared"},
    {"g_written", "hold_written"},
    {"g_c11", "hold_c11"},
    {"g_std", "hold_std"},
    {"g_std_recursive", "hold_std_recursive"},
    {"g_std_timed", "hold_std_timed"},
    {"g_std_recursive_timed", "hold_std_both"},
    {"g_std_shared", "hold_std_shared"},
    {"g_std_shared_timed", "hold_std_shared_t"},
    {"file_lock", "hold_file"},
    {"store::Index::mutex", "hold_index"},
    {"shards[1].mu", "hold_shard1"},
    {"shards[3].mu", "hold_shard3"},
    {"library_lock", "hold_library"},
};

#define HELD_COUNT (sizeof held / sizeof *held)

static void assert_held_by(const struct folded *profile, const char *lock, const char *holder)
{
    const char *root = scratch_format("^;[lock %s]", lock), *pattern = scratch_format("%s;...;%s", root, holder);
    assert_some(profile, pattern);
    cr_assert_eq(folded_count(profile, root), folded_count(profile, pattern), "%s has a second holder", lock);
}

static void assert_all_held(const struct folded *profile)
{
    for (size_t i = 0; i < HELD_COUNT; i++)
        assert_held_by(profile, held[i].lock, held[i].holder);
    assert_none(profile, "hold_nothing");
    assert_none(profile, "hold_read");
    assert_none(profile, "wait_*");
}

TestEachBackend(names, of_every_kind_of_lock_lead_to_its_holder)
{
    const char *const *options = ARGV(BRIEFLY);
    for (size_t i = 0; i < HELD_COUNT; i++)
        options = command_join(options, ARGV("--lock-held", held[i].lock));
    struct workload kinds = start_kinds();
    struct folded profile = record_with(&kinds, options);
    assert_all_held(&profile);
    assert_none(&profile, "hold_heap");
    for (size_t i = 0; i < HELD_COUNT; i++)
        cr_assert_geq(number_at(entry_named(parse(profile.summary), "locks", held[i].lock), "held_fraction"), 0.9);
}

TestEachBackend(names, left_out_stand_for_global_and_contended_locks)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, "--lock-held", BRIEFLY);
    assert_all_held(&profile);
    assert_held_by(&profile, "lock@wait_heap", "hold_heap");
}

TestEachBackend(names, may_be_paths_through_pointers)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, BRIEFLY, "--lock-held", "server.cache->lock");
    assert_nearly_all(&profile, "^;[lock server.cache->lock];...;hold_cache");
}

TestEachBackend(names, may_cover_an_array)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, BRIEFLY, "--lock-held", "shards[*].mu");
    assert_share(&profile, "^;[lock shards[1].mu];...;hold_shard1", 50);
    assert_share(&profile, "^;[lock shards[3].mu];...;hold_shard3", 50);
    assert_none(&profile, "[lock shards[0].mu]");
}

TestEachBackend(names, may_be_globs)
{
    struct workload kinds = start_kinds();
    struct folded profile = record(&kinds, BRIEFLY, "--lock-held", "g_std_*timed");
    assert_held_by(&profile, "g_std_timed", "hold_std_timed");
    assert_held_by(&profile, "g_std_recursive_timed", "hold_std_both");
    assert_held_by(&profile, "g_std_shared_timed", "hold_std_shared_t");
    assert_none(&profile, "hold_std");
}

TestEachBackend(names, may_be_addresses)
{
    struct workload kinds = start_kinds();
    const char *heap = python_truth(&kinds, "heap");
    struct folded profile = record(&kinds, BRIEFLY, "--lock-held", heap, "--lock-held", python_truth(&kinds, "normal"));
    assert_held_by(&profile, heap, "hold_heap");
    assert_share(&profile, "^;[lock *];...;hold_normal", 50);
}

TestEachBackend(names, need_no_debug_information)
{
    const char *path = workload_compile("gcc", "deadlock.c", "-O2", "-pthread");
    struct workload deadlock = workload_start_command(ARGV(path, WORKLOAD_UNTIL_FINISHED));
    struct folded profile = record(&deadlock, BRIEFLY, "--threads", "--lock-held", "g_second");
    assert_nearly_all(&profile, "^;[lock g_second];[thread diner 2 (*)]");
}

static void assert_refused(const struct workload *workload, const char *name, const char *message)
{
    const char *output = scratch_write("older.folded", "older 1\n");
    struct outcome outcome =
        process_run(perfspy_command("record", workload, BRIEFLY, "--lock-held", name, "-o", output));
    cr_assert(outcome.status == 1 || outcome.status == 2, "%s gave %d:\n%s", name, outcome.status, outcome.err);
    assert_contains(outcome.err, message);
    cr_assert_str_eq(scratch_read(output), "older 1\n");
}

TestEachBackend(names, that_are_wrong_get_the_nearest_right_ones)
{
    struct workload kinds = start_kinds();
    assert_refused(&kinds, "g_nromal", "g_normal");
    assert_refused(&kinds, "server.cahce->lock", "cache");
}

Test(names, of_other_things_are_refused_with_their_type)
{
    struct workload kinds = start_kinds();
    assert_refused(&kinds, "g_counter", "long");
    assert_refused(&kinds, "g_settings", "Settings");
    assert_refused(&kinds, "server.port", "int");
}

Test(names, that_lead_nowhere_are_refused)
{
    struct workload kinds = start_kinds();
    assert_refused(&kinds, "shards[4].mu", "shards");
    assert_refused(&kinds, "shards[1", "shards[1");
    assert_refused(&kinds, "zz_*", "zz_*");
    assert_refused(&kinds, "0x10", "0x10");
    assert_refused(&kinds, "gil", "Python");
}

TestEachBackend(names, that_are_wrong_fail_a_launched_command_too)
{
    const char *program = PERFSPY_PROGRAM;
    struct outcome outcome =
        process_run(ARGV(program, "record", "--backend", backend_selected(), "--lock-held", "g_frist", "-o",
                         scratch_path("out.folded"), "--", workload_path("deadlock"), "0.2"));
    cr_assert_neq(outcome.status, 0, "%s", outcome.err);
    assert_contains(outcome.err, "g_first");
}
