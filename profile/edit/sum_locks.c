#include "profile/edit/sum_locks.h"

void sum_drop_open_holds(struct profile *sum)
{
    while (sum->holds.count && sum->holds.items[sum->holds.count - 1].is_provisional)
        sum->waiters.count = sum->holds.items[--sum->holds.count].first_waiter;
}

void sum_add_open_holds(struct copier *copier, uint64_t until_ns)
{
    ARRAY_EACH(hold, &copier->from->open_holds) {
        struct hold provisional = *hold;
        provisional.is_provisional = true;
        if (hold->ts_ns < until_ns)
            copier_add_hold(copier, provisional);
    }
}

struct map sum_time_by_pid(const struct profile *sum)
{
    struct map by_pid = {0};
    ARRAY_EACH(lock, &sum->locks) {
        if (lock->watched_ns > map_get(&by_pid, (uint32_t)lock->pid))
            map_put(&by_pid, (uint32_t)lock->pid, lock->watched_ns);
    }
    ARRAY_EACH(thread, &sum->threads) {
        if (sum->duration_ns && !map_get(&by_pid, (uint32_t)thread->pid))
            map_put(&by_pid, (uint32_t)thread->pid, sum->duration_ns);
    }
    return by_pid;
}

void sum_backdate_locks(struct profile *sum, size_t first_new, uint64_t length_ns, const struct map *earlier_ns_by_pid)
{
    for (size_t id = first_new; id < sum->locks.count; id++) {
        struct profile_lock *lock = &sum->locks.items[id];
        /* One that was watched for little of the stretch could not have been found any sooner. */
        if (lock->watched_ns > length_ns / 2)
            lock->watched_ns += map_get(earlier_ns_by_pid, (uint32_t)lock->pid);
    }
}
