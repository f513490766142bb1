/* What is made of threads that were not all read in the same instant. */
#include "sampler/deadlocks.h"

#include <criterion/criterion.h>

#include "base/memory.h"

#define INSPECTION CLEANUP(inspection_deinit) struct inspection

static struct inspection begin(void)
{
    struct inspection inspection = {0};
    profile_init(&inspection.profile, true);
    return inspection;
}

static uint32_t add_lock(struct inspection *inspection, const char *name, enum lock_kind kind)
{
    struct profile *profile = &inspection->profile;
    ARRAY_PUSH(&profile->locks, (struct profile_lock){.name = profile_add_string(profile, name), .kind = kind});
    return (uint32_t)profile->locks.count - 1;
}

/* Threads get the tids 1, 2 and so on. `owner` is the one that the lock named when this thread was read. */
static struct inspected_thread *add_thread(struct inspection *inspection, enum thread_state state, uint32_t lock,
                                           pid_t owner)
{
    struct profile *profile = &inspection->profile;
    pid_t tid = (pid_t)inspection->threads.count + 1;
    struct sample sample = {.thread = (uint32_t)profile->threads.count, .state = state, .waits_for = lock & 0xffffff};
    ARRAY_PUSH(&profile->threads, (struct thread){.pid = 1, .tid = tid});
    ARRAY_PUSH(&inspection->threads,
               (struct inspected_thread){.sample = sample, .inner_tid = tid, .inner_blocker = owner});
    return &inspection->threads.items[inspection->threads.count - 1];
}

Test(deadlocks, two_threads_that_take_turns_with_one_lock_are_no_cycle)
{
    INSPECTION inspection = begin();
    uint32_t lock = add_lock(&inspection, "table", LOCK_MUTEX);
    add_thread(&inspection, THREAD_SLEEPING, lock, 2);
    add_thread(&inspection, THREAD_SLEEPING, lock, 1);
    inspection_find_deadlocks(&inspection);
    cr_assert_eq(inspection.deadlocks.count, 0);
    cr_assert_eq(inspection.threads.items[0].holds.count + inspection.threads.items[1].holds.count, 0);
}

Test(deadlocks, a_thread_that_waits_for_itself_still_holds_others_up)
{
    INSPECTION inspection = begin();
    uint32_t lock = add_lock(&inspection, "table", LOCK_MUTEX);
    add_thread(&inspection, THREAD_SLEEPING, lock, 2);
    add_thread(&inspection, THREAD_SLEEPING, lock, 2);
    inspection_find_deadlocks(&inspection);
    cr_assert_eq(inspection.deadlocks.count, 1);
    cr_assert_eq(inspection.deadlocks.items->items[0], 2);
    cr_assert_eq(inspection.threads.items[0].blocker, 2);
}

static bool may_hide_deadlock(enum thread_state owner_state)
{
    INSPECTION inspection = begin();
    uint32_t gil = add_lock(&inspection, GIL_NAME, LOCK_GIL), mutex = add_lock(&inspection, "table", LOCK_MUTEX);
    struct inspected_thread *waiter = add_thread(&inspection, THREAD_SLEEPING, mutex, 2);
    ARRAY_PUSH(&waiter->holds, gil);
    add_thread(&inspection, owner_state, LOCK_NONE, 0);
    inspection_find_deadlocks(&inspection);
    return inspection_may_hide_deadlock(&inspection);
}

Test(deadlocks, an_owner_that_is_awake_may_be_waiting_for_the_gil)
{
    cr_assert(may_hide_deadlock(THREAD_RUNNABLE));
    cr_assert_not(may_hide_deadlock(THREAD_SLEEPING));
}
