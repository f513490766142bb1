/* Which entry and kind a lock gets in the profile. */
#include "sampler/pipeline/locks/known_locks.h"

#include <criterion/criterion.h>

#include "base/memory.h"
#include "sampler/upkeep.h"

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

static void renumber(void *self, struct copier *copier)
{
    image_locks_renumber(self, copier);
}

Test(known_locks, a_wait_in_progress_keeps_its_lock_and_stack_when_ids_change)
{
    /* These are dropped, so the ids after them move. */
    ARRAY_PUSH(&profile.locks, (struct profile_lock){0});
    profile_add_stack(&profile, STACK_EMPTY, profile_add_marker(&profile, "[unused]"));
    uint32_t lock = known_lock_at(&ledger, image, 0x1000, LOCK_MUTEX, "g_lock")->id;
    struct sample *wait = map_get_or_zalloc(&image->locks.waits_by_tid, 7, sizeof *wait);
    *wait = (struct sample){.weight = 1,
                            .thread = profile_add_thread(&profile, &(struct thread){.pid = 7, .tid = 7}),
                            .stack = profile_add_stack(&profile, STACK_EMPTY, profile_add_marker(&profile, "[waiter]")),
                            .lock = lock};

    AUTO_FREE upkeep clients = {0};
    upkeep_register(&clients, (struct upkeep_client){image, .renumber = renumber});
    upkeep_renumber(&clients, &profile);
    cr_assert(wait->lock < profile.locks.count && wait->stack < profile.stacks.count);
    cr_assert_str_eq(profile_lock_name(&profile, wait->lock), "g_lock");
    cr_assert_str_eq(profile_string(&profile, profile_leaf(&profile, wait->stack)->name), "[waiter]");
}
