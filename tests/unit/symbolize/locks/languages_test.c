#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include "target.h"

static void check_cxx_names(const char *fixture)
{
    TARGET target = target_start(fixture);
    static const char *const mutexes[] = {"app::Cache::lock", "app::recursive", "app::timed", "app::recursive_timed",
                                          "app::flush::once", "hidden",         "cache.mu",   "fixed[2].mu",
                                          "raw[1]",           "grown[4].mu",    "unique->mu", "counted"};
    for (size_t i = 0; i < COUNT_OF(mutexes); i++)
        cr_assert_not(assert_finds(&target, mutexes[i], mutexes[i], LOCK_MUTEX).is_unsure, "%s", mutexes[i]);
    assert_finds(&target, "Cache::lock", "app::Cache::lock", LOCK_MUTEX);
    assert_finds(&target, "(anonymous namespace)::hidden", "hidden", LOCK_MUTEX);
    assert_finds(&target, "shared", "app::shared", LOCK_RWLOCK);
    assert_finds(&target, "shared_timed", "app::shared_timed", LOCK_RWLOCK);
    assert_finds(&target, "app::flag", "app::flag", LOCK_OWNERLESS);
    cr_assert_str_eq(target_resolve(&target, "grown[*].mu"),
                     "grown[0].mu grown[1].mu grown[2].mu grown[3].mu grown[4].mu");
    assert_refuses(&target, "empty[*].mu", EAGAIN, "only 0 elements");
    assert_refuses(&target, "app::condition", EINVAL, "condition variable");
    assert_refuses(&target, "fake", EINVAL, "not a lock");
    cr_assert(strstr(target_list(&target), " cache.mu fixed[0].mu fixed[1].mu fixed[2].mu hidden raw[0] raw[1] "));
}

Test(cxx_names, resolve_in_gcc_output)
{
    check_cxx_names("gxx");
}

Test(cxx_names, resolve_in_clang_output)
{
    check_cxx_names("clangxx");
}

Test(rust_names, a_mutex_resolves_to_its_futex_word)
{
    TARGET target = target_start("rust");
    assert_finds(&target, "app::LOCK", "app::LOCK", LOCK_OWNERLESS);
    struct lock lock = assert_finds(&target, "::app::LOCK", "app::LOCK", LOCK_OWNERLESS);
    cr_assert(lock.word_size == 4 && lock.free_value == 0);
    cr_assert(strstr(target_resolve(&target, "LOCK"), "app::LOCK"));
    cr_assert(strstr(target_resolve(&target, "TABLE"), "TABLE") && target.locks.items->kind == LOCK_FUTEX);
}
