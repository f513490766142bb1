#include "sampler/deadlocks.h"

#include <string.h>

#include "base/memory.h"

static const struct thread *identity_of(const struct inspection *inspection, const struct inspected_thread *thread)
{
    return &inspection->profile.threads.items[thread->sample.thread];
}

static bool holds(const struct inspected_thread *thread, uint32_t lock)
{
    return ARRAY_HAS(&thread->holds, lock);
}

static bool is_blocker(const struct inspection *inspection, const struct inspected_thread *thread,
                       const struct inspected_thread *waiter)
{
    const struct profile_lock *lock = &inspection->profile.locks.items[waiter->sample.waits_for];
    if (waiter->inner_blocker)
        return thread->inner_tid == waiter->inner_blocker;
    if (waiter->blocker_pthread)
        return thread->pthread == waiter->blocker_pthread;
    /* Only the frames of an object's holder show that it has the lock, and they can show that it asks for it again. */
    return lock->is_watched && (thread != waiter || lock->kind == LOCK_OBJECT) &&
           holds(thread, waiter->sample.waits_for);
}

static struct inspected_thread *find_blocker(struct inspection *inspection, const struct inspected_thread *waiter)
{
    struct inspected_thread *abroad = NULL;
    ARRAY_EACH(thread, &inspection->threads) {
        if (!is_blocker(inspection, thread, waiter))
            continue;
        if (identity_of(inspection, thread)->pid == identity_of(inspection, waiter)->pid)
            return thread;
        abroad = thread;
    }
    return waiter->awaits_shared_lock ? abroad : NULL;
}

/* Threads are read one after another, so a lock's owner may have let it go and be back in line by its own turn. */
static bool is_back_in_line(const struct inspection *inspection, const struct inspected_thread *blocker, uint32_t lock)
{
    return blocker->sample.waits_for == lock && !is_blocker(inspection, blocker, blocker);
}

void inspection_find_deadlocks(struct inspection *inspection)
{
    size_t count = inspection->threads.count;
    struct inspected_thread *threads = inspection->threads.items;
    AUTO_FREE size_t *next = must_alloc(count * sizeof *next); /* The index of each thread's blocker, or `count`. */
    for (size_t i = 0; i < count; i++) {
        uint32_t lock = threads[i].sample.waits_for;
        struct inspected_thread *blocker = lock == LOCK_NONE ? NULL : find_blocker(inspection, &threads[i]);
        threads[i].blocker = blocker ? identity_of(inspection, blocker)->tid : 0;
        if (blocker && is_back_in_line(inspection, blocker, lock))
            blocker = NULL;
        next[i] = blocker ? (size_t)(blocker - threads) : count;
        /* A lock on the heap becomes known through its waiter, which may be read after its holder. */
        if (blocker && !threads[i].awaits_exit && !holds(blocker, lock))
            ARRAY_PUSH(&blocker->holds, lock);
    }
    /* Each cycle is listed from its first thread, which reaches itself through later threads alone. */
    for (size_t first = 0; first < count; first++) {
        wait_cycle cycle = {0};
        size_t at = first;
        do {
            ARRAY_PUSH(&cycle, identity_of(inspection, &threads[at])->tid);
            at = next[at];
        } while (at > first && at < count && cycle.count < count);
        if (at == first)
            ARRAY_PUSH(&inspection->deadlocks, cycle);
        else
            free(cycle.items);
    }
}

static bool holds_global_lock(const struct inspection *inspection, const struct inspected_thread *thread)
{
    ARRAY_EACH(held, &thread->holds) {
        if (profile_lock_is_global(&inspection->profile, *held))
            return true;
    }
    return false;
}

static const struct inspected_thread *blocker_of(const struct inspection *inspection,
                                                 const struct inspected_thread *waiter)
{
    ARRAY_EACH(thread, &inspection->threads) {
        if (identity_of(inspection, thread)->tid == waiter->blocker)
            return thread;
    }
    return NULL;
}

bool inspection_may_hide_deadlock(const struct inspection *inspection)
{
    ARRAY_EACH(thread, &inspection->threads) {
        if (!thread->blocker || !holds_global_lock(inspection, thread))
            continue;
        const struct inspected_thread *last = thread;
        for (size_t i = 0; i < inspection->threads.count && last && last->blocker; i++)
            last = blocker_of(inspection, last);
        if (last && !last->blocker && last->sample.state <= THREAD_RUNNABLE)
            return true;
    }
    return false;
}

void inspection_note_unknown_holders(struct inspection *inspection)
{
    struct profile *profile = &inspection->profile;
    ARRAY_EACH(thread, &inspection->threads) {
        uint32_t lock = thread->sample.waits_for;
        if (lock != LOCK_NONE && profile->locks.items[lock].kind == LOCK_OBJECT && !thread->blocker &&
            !thread->blocker_pthread)
            profile_add_note(profile,
                             "No thread was seen holding %s. After a bare acquire() a Lock shows no holder, so a "
                             "deadlock through it would not be found.",
                             profile_lock_name(profile, lock));
    }
}

static bool has_cycle(const struct inspection *inspection, const wait_cycle *cycle)
{
    return ARRAY_ANY(other, &inspection->deadlocks,
                     other->count == cycle->count &&
                         memcmp(other->items, cycle->items, cycle->count * sizeof(pid_t)) == 0);
}

/* A thread that times out may give up, or just try again, so its cycle stays in the list. */
static void note_timeout(struct inspection *inspection, const wait_cycle *cycle)
{
    const struct inspected_thread *timed = ARRAY_FIND(
        thread, &inspection->threads, thread->may_give_up && ARRAY_HAS(cycle, identity_of(inspection, thread)->tid));
    if (!timed)
        return;
    AUTO_FREE char *tids = must_strdup("");
    ARRAY_EACH(tid, cycle)
        must_append(&tids, "%s%d", *tids ? ", " : "", *tid);
    profile_add_note(
        &inspection->profile,
        "In the deadlock of tid %s, the wait of %d has a timeout. The deadlock ends if that thread gives up.", tids,
        identity_of(inspection, timed)->tid);
}

void inspection_confirm_deadlocks(struct inspection *inspection, const struct inspection *earlier)
{
    ARRAY_SIFT(cycle, &inspection->deadlocks, has_cycle(earlier, cycle), free(cycle->items));
    ARRAY_EACH(cycle, &inspection->deadlocks)
        note_timeout(inspection, cycle);
}
