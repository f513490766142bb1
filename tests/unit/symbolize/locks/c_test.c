#include <criterion/criterion.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "support/scratch.h"
#include "target.h"

static void check_c_names(const char *fixture)
{
    TARGET target = target_start(fixture);
    static const char *const fixed[] = {"g_mutex",       "c11",           "flush::once", "shards[3].mu",
                                        "grid[1][2].mu", "server.padded", "store.mu",    "store_private"};
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        cr_assert_not(assert_finds(&target, fixed[i], fixed[i], LOCK_MUTEX).is_unsure);
        cr_assert_not(target.may_move);
        AUTO_FREE char *name =
            lock_name_at(target.finder, &target.space, target_truth(&target, fixed[i]), LOCK_MUTEX, &(bool){0});
        cr_assert_str_eq(name, fixed[i]);
    }
    static const char *const movable[] = {"g_pointer", "server.cache->mu", "heap[2].mu", "sparse[1]->mu", "pool->mu"};
    for (size_t i = 0; i < COUNT_OF(movable); i++) {
        assert_finds(&target, movable[i], movable[i], LOCK_MUTEX);
        cr_assert(target.may_move);
    }
    assert_finds(&target, "once", "flush::once", LOCK_MUTEX);
    assert_finds(&target, "g_rwlock", "g_rwlock", LOCK_RWLOCK);
    pthread_spinlock_t free_spinlock;
    pthread_spin_init(&free_spinlock, PTHREAD_PROCESS_PRIVATE);
    struct lock spinlock = assert_finds(&target, "spinlock", "spinlock", LOCK_OWNERLESS);
    cr_assert(spinlock.word_size == 4 && spinlock.free_value == (uint64_t)free_spinlock);
    struct lock flag = assert_finds(&target, "flag", "flag", LOCK_OWNERLESS);
    cr_assert(flag.word_size == 1 && flag.free_value == 0);
}

Test(c_names, resolve_in_gcc_output)
{
    check_c_names("gcc");
}

Test(c_names, resolve_in_dwarf_4_at_a_fixed_address)
{
    check_c_names("gcc_dwarf4");
}

Test(c_names, resolve_after_link_time_optimisation)
{
    check_c_names("gcc_lto");
}

Test(c_names, resolve_in_clang_output)
{
    check_c_names("clang");
}

Test(c_names, statics_of_one_name_get_names_that_tell_them_apart)
{
    TARGET target = target_start("gcc");
    cr_assert_str_eq(target_resolve(&target, "twin"), "pool.c::twin server.c::twin");
    assert_finds(&target, "pool.c::twin", "pool.c::twin", LOCK_MUTEX);
    assert_finds(&target, "server.c::twin", "server.c::twin", LOCK_MUTEX);
}

Test(c_names, wildcards_give_every_lock_and_nothing_else)
{
    TARGET target = target_start("gcc");
    cr_assert_str_eq(target_resolve(&target, "shards[*].mu"), "shards[0].mu shards[1].mu shards[2].mu shards[3].mu");
    cr_assert_str_eq(target_resolve(&target, "grid[*][1].mu"), "grid[0][1].mu grid[1][1].mu");
    cr_assert_str_eq(target_resolve(&target, "sparse[*]->mu"), "sparse[1]->mu");
    cr_assert_str_eq(target_resolve(&target, "g_*"), "g_mutex g_pointer g_rwlock");
    cr_assert_str_eq(target_resolve(&target, "*.pad?ed"), "server.padded");
    cr_assert_str_eq(target_resolve(&target, "stor*"), "store.mu store_private");
    assert_refuses(&target, "too_many[*]", EINVAL, "1,024");
    assert_refuses(&target, "too_*", EINVAL, "1,024");
    assert_refuses(&target, "heap[*].mu", EINVAL, "how many");
    assert_refuses(&target, "g_c*", ENOENT, "no lock matches");
}

Test(c_names, what_is_not_a_lock_is_refused_with_its_type)
{
    TARGET target = target_start("gcc");
    assert_refuses(&target, "g_count", EINVAL, "long int");
    assert_refuses(&target, "text", EINVAL, scratch_format("char[%zu]", sizeof(pthread_mutex_t)));
    assert_refuses(&target, "grid", EINVAL, "shard_t[2][3]");
    assert_refuses(&target, "server", EINVAL, "inside it: server.padded.");
    assert_refuses(&target, "server.cache", EINVAL, "inside it: server.cache->mu.");
    assert_refuses(&target, "condition", EINVAL, "condition variable");
    assert_refuses(&target, "shards[4].mu", EINVAL, "only 4 elements");
    assert_refuses(&target, "g_count[0]", EINVAL, "subscript");
}

Test(c_names, a_wrong_name_gets_the_nearest_right_ones)
{
    TARGET target = target_start("gcc");
    assert_refuses(&target, "g_mutx", ENOENT, "are: g_mutex");
    assert_refuses(&target, "padded", ENOENT, "are: server.padded");
    assert_refuses(&target, "server.cahce->mu", ENOENT, "are: cache");
}

Test(c_names, a_null_pointer_is_worth_waiting_for_only_if_it_leads_to_a_lock)
{
    TARGET target = target_start("gcc");
    assert_refuses(&target, "unset", EAGAIN, "null");
    assert_refuses(&target, "later->mu", EAGAIN, "later is a null");
    cr_assert(target.may_move);
    assert_refuses(&target, "later->hits", EINVAL, "long int");
}

static const char *address_of(const struct target *target, const char *name)
{
    return scratch_format("0x%" PRIx64, target_truth(target, name));
}

Test(c_names, an_address_is_typed_by_its_global_or_else_by_its_contents)
{
    TARGET target = target_start("gcc");
    cr_assert_not(assert_finds(&target, address_of(&target, "g_rwlock"), "g_rwlock", LOCK_RWLOCK).is_unsure);
    assert_finds(&target, address_of(&target, "grid[1][2].mu"), "grid[1][2].mu", LOCK_MUTEX);
    const char *on_heap = address_of(&target, "pool->mu");
    cr_assert_str_eq(target_resolve(&target, on_heap), on_heap);
    cr_assert(target.locks.items->is_unsure);
    assert_refuses(&target, address_of(&target, "text"), EINVAL, scratch_format("char[%zu]", sizeof(pthread_mutex_t)));
    assert_refuses(&target, "0x10", EINVAL, "no readable memory");
}

Test(c_names, the_listing_has_the_mutexes_and_rwlocks_of_every_module_once)
{
    TARGET target = target_start("gcc");
    const char *names = target_list(&target);
    cr_assert(strstr(names, " c11 flush::once g_mutex g_rwlock grid[0][0].mu "), "%.400s", names);
    cr_assert(strstr(names, " pool.c::twin server.c::twin server.padded shards[0].mu "), "%.400s", names);
    cr_assert(strstr(names, " shards[3].mu store.mu store_private too_many["), "%.400s", names);
}

Test(c_names, without_dwarf_size_and_contents_decide)
{
    TARGET target = target_start("no_dwarf");
    cr_assert(assert_finds(&target, "g_mutex", "g_mutex", LOCK_MUTEX).is_unsure);
    cr_assert(assert_finds(&target, "g_rwlock", "g_rwlock", LOCK_RWLOCK).is_unsure);
    assert_refuses(&target, "g_count", EINVAL, "at 8 bytes");
    assert_refuses(&target, "text", EINVAL, "not those of a lock");
    assert_refuses(&target, "shards[3].mu", EINVAL, "with -g");
    const char *lookalike = sizeof(pthread_cond_t) == sizeof(pthread_mutex_t) ? " condition" : "";
    cr_assert_str_eq(
        target_list(&target),
        scratch_format(" c11%s g_mutex g_rwlock once pool.c::twin server.c::twin store.mu store_private ", lookalike));
    AUTO_FREE char *name =
        lock_name_at(target.finder, &target.space, target_truth(&target, "shards[3].mu"), LOCK_MUTEX, &(bool){0});
    cr_assert_str_eq(name, sizeof(pthread_mutex_t) == 40 ? "shards+0x98" : "shards+0xb0");
}

Test(c_names, locks_that_record_no_owner_are_found_by_name_but_not_listed)
{
    TARGET target = target_start("gcc");
    assert_finds(&target, "semaphore", "semaphore", LOCK_SEMAPHORE);
    TARGET musl = target_start("musl");
    assert_finds(&musl, "store_private", "store_private", LOCK_FUTEX);
    cr_assert_str_eq(target_list(&musl), "  ");
}

Test(c_names, the_name_of_any_place_leads_back_to_it)
{
    static const char *const fixtures[] = {"gcc", "no_dwarf"}, *const places[] = {"text", "shards[3].mu", "g_mutex"};
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        TARGET target = target_start(fixtures[i]);
        for (size_t j = 0; j < 2 * COUNT_OF(places); j++) {
            uint64_t address = target_truth(&target, places[j / 2]) + j % 2 * 8;
            AUTO_FREE char *name = lock_name_at(target.finder, &target.space, address, LOCK_OTHER, &(bool){0});
            cr_assert_str_eq(target_resolve(&target, name), name);
            cr_assert_eq(target.locks.items->runtime_address, address, "%s", name);
        }
        assert_refuses(&target, sizeof(pthread_mutex_t) == 40 ? "g_mutex+0x28" : "g_mutex+0x30", EINVAL, "ends before");
        assert_refuses(&target, "libnone.so+0x10", ENOENT, "no module");
    }
}

Test(c_names, garbage_gives_locks_or_an_error_with_a_known_code)
{
    static const char *const pieces[] = {"shards",
                                         "server",
                                         "cache",
                                         "mu",
                                         "heap",
                                         "grid",
                                         ".",
                                         "->",
                                         "[",
                                         "]",
                                         "[*]",
                                         "[1]",
                                         "*",
                                         "?",
                                         "::",
                                         "0x",
                                         "7",
                                         "-",
                                         "<",
                                         " ",
                                         "\xff",
                                         "\x1b",
                                         "99999999999999999999",
                                         "(anonymous namespace)::"};
    TARGET target = target_start("gcc");
    unsigned seed = 1;
    for (int round = 0; round < 1000; round++) {
        const char *name = "";
        for (int count = rand_r(&seed) % 6; count; count--)
            name = scratch_format("%s%s", name, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        CLEANUP(lock_list_deinit) lock_list locks = {0};
        struct error *error =
            lock_resolve(target.finder, &target.space, target.process.pid, name, &locks, &target.may_move);
        cr_assert_eq(!error, locks.count > 0, "%s", name);
        if (error) {
            cr_assert(error->code == ENOENT || error->code == EINVAL || error->code == EAGAIN, "%s", name);
            cr_assert_null(strpbrk(error->message, "\x1b\xff"), "%s", name);
        }
        error_free(error);
    }
}
