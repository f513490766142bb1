#include "sampler/deadlocks.h"

#include <string.h>

#include "base/memory.h"

static const struct thread *identity_of(const struct inspection *inspection, const struct inspected_thread *thread)
{
    return &inspection->profile.threads.items[thread->sample.thread];
}

static bool holds(const struct inspected_thread *thread, uint32_t lock)
{
    ARRAY_EACH(held, &thread->holds) {
        if (*held == lock)
            return true;
    }
    return false;
}

static struct inspected_thread *find_blocker(struct inspection *inspection, const struct inspected_thread *waiter)
{
    uint32_t lock = waiter->sample.waits_for;
    if (!waiter->inner_blocker && !inspection->profile.locks.items[lock].is_watched)
        return NULL;
    struct inspected_thread *abroad = NULL;
    ARRAY_EACH(thread, &inspection->threads) {
        if (waiter->inner_blocker ? thread->inner_tid != waiter->inner_blocker
                                  : thread == waiter || !holds(thread, lock))
            continue;
        if (identity_of(inspection, thread)->pid == identity_of(inspection, waiter)->pid)
            return thread;
        abroad = thread;
    }
    return waiter->awaits_shared_lock ? abroad : NULL;
}

void inspection_find_deadlocks(struct inspection *inspection)
{
    size_t count = inspection->threads.count;
    struct inspected_thread *threads = inspection->threads.items;
    AUTO_FREE size_t *next = must_alloc(count * sizeof *next); /* The index of each thread's blocker, or `count`. */
    for (size_t i = 0; i < count; i++) {
        uint32_t lock = threads[i].sample.waits_for;
        struct inspected_thread *blocker = lock == LOCK_NONE ? NULL : find_blocker(inspection, &threads[i]);
        next[i] = blocker ? (size_t)(blocker - threads) : count;
        threads[i].blocker = blocker ? identity_of(inspection, blocker)->tid : 0;
        /* A lock on the heap becomes known through its waiter, which may be read after its holder. */
        if (blocker && !holds(blocker, lock))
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

static bool has_cycle(const struct inspection *inspection, const wait_cycle *cycle)
{
    ARRAY_EACH(other, &inspection->deadlocks) {
        if (other->count == cycle->count && memcmp(other->items, cycle->items, cycle->count * sizeof(pid_t)) == 0)
            return true;
    }
    return false;
}

void inspection_confirm_deadlocks(struct inspection *inspection, const struct inspection *earlier)
{
    size_t kept = 0;
    ARRAY_EACH(cycle, &inspection->deadlocks) {
        if (has_cycle(earlier, cycle))
            inspection->deadlocks.items[kept++] = *cycle;
        else
            free(cycle->items);
    }
    inspection->deadlocks.count = kept;
}
