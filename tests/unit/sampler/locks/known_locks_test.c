/* Which entry and kind a lock gets in the profile. */
#include "sampler/pipeline/locks/known_locks.h"

#include <criterion/criterion.h>

static struct profile profile;
static struct lock_ledger ledger;
static struct process_image *image;

static void begin(void)
{
    static const struct sampling sampling = {.mode = MODE_WALL, .rate_hz = 100};
    static const struct lock_options options = {.is_wanted = true};
    profile_init(&profile, false);
    ledger = (struct lock_ledger){.sampling = &sampling, .locks = &options, .profile = &profile};
    image = process_image_new(&real_host, 7, profile_add_string(&profile, "app"));
}

static void end(void)
{
    lock_ledger_close_image(&ledger, image, 0);
    process_image_free(image);
    profile_deinit(&profile);
}

TestSuite(known_locks, .init = begin, .fini = end);

Test(known_locks, a_mutex_that_is_named_gil_is_not_the_gil)
{
    uint32_t mutex = known_lock_at(&ledger, image, 0x1000, LOCK_MUTEX, GIL_NAME)->id;
    uint32_t gil = known_lock_of_gil(&ledger, image, &(struct runtime_result){.global_lock = 0x2000})->id;
    cr_assert_str_eq(profile_lock_name(&profile, mutex), profile_lock_name(&profile, gil));
    cr_assert(!profile_lock_is_global(&profile, mutex));
    cr_assert(profile_lock_is_global(&profile, gil));
}

Test(known_locks, a_later_sight_corrects_a_kind_but_never_makes_it_vaguer)
{
    static const struct {
        enum lock_kind seen, kept;
    } sights[] = {
        {LOCK_OTHER, LOCK_OTHER},  {LOCK_OWNERLESS, LOCK_OWNERLESS}, {LOCK_MUTEX, LOCK_MUTEX},
        {LOCK_OTHER, LOCK_MUTEX},  {LOCK_OWNERLESS, LOCK_MUTEX},     {LOCK_RWLOCK, LOCK_RWLOCK},
        {LOCK_MUTEX, LOCK_RWLOCK},
    };
    for (size_t i = 0; i < sizeof sights / sizeof *sights; i++) {
        const struct known_lock *lock = known_lock_at(&ledger, image, 0x1000, sights[i].seen, "g_lock");
        cr_assert_eq(known_lock_entry(&ledger, lock)->kind, sights[i].kept, "sight %zu", i);
    }
    cr_assert_eq(profile.locks.count, LOCK_NONE + 2);
}
