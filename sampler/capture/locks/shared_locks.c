#include "sampler/capture/locks/shared_locks.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

#define SHORTEST_SEARCH_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_SEARCH_INTERVAL_NS NS_PER_S
#define OUTSIDER_INTERVAL_NS (5 * NS_PER_MS)
/* After a longer time, as when perfspy was paused, a reading does not stand for it. */
#define LONGEST_OUTSIDER_INTERVAL_NS (1500 * NS_PER_MS)

struct shared_lock_place {
    struct shared_place place;
    enum lock_kind kind;
};

typedef ARRAY(struct shared_lock_place) place_list;

static void place_lock(struct followed_process *process, struct watched_lock *lock, event_list *events)
{
    lock->is_placed = true;
    lock->place = shared_memory_place(&process->locks.shared_memory, lock->lock.runtime_address);
    lock->shared_key = shared_place_key(lock->place);
    if (!lock->shared_key)
        return;
    process->locks.has_shared = true;
    struct event *event = event_new(EVENT_LOCK_SHARING, clock_now_ns(), process->pid, 0);
    event->sharing = (struct lock_sharing){lock->lock.runtime_address, lock->shared_key, lock->lock.kind};
    ARRAY_PUSH(events, event);
}

/* Looks up which of the new locks lie in shared memory, and returns whether any does. */
static bool place_new_locks(struct followed_process *process, event_list *events)
{
    struct lock_table *table = &process->locks;
    if (!table->added_ns || !shared_memory_refresh(&table->shared_memory, process->reader_tid, table->added_ns))
        return false;
    table->added_ns = 0;
    size_t event_count = events->count;
    ARRAY_EACH(lock, &table->locks) {
        if (!lock->is_placed)
            place_lock(process, lock, events);
    }
    return events->count > event_count;
}

static void list_shared(const struct followed *followed, place_list *places)
{
    CLEANUP(map_deinit) struct map listed = {0};
    ARRAY_EACH(process, &followed->processes) {
        for (size_t i = 0; (*process)->locks.has_shared && i < (*process)->locks.locks.count; i++) {
            const struct watched_lock *lock = &(*process)->locks.locks.items[i];
            if (!lock->shared_key || lock_kind_holder(lock->lock.kind) != HOLDER_OWNER_FIELD ||
                !map_add(&listed, lock->shared_key))
                continue;
            ARRAY_PUSH(places, (struct shared_lock_place){lock->place, lock->lock.kind});
        }
    }
}

/* Watches those of the shared locks that the process maps. The kernel reports no new mapping of data, so a process that
 * lacks one is searched again, at growing intervals. */
static void adopt(struct followed_process *process, const place_list *places, uint64_t now_ns, event_list *events)
{
    struct lock_table *table = &process->locks;
    CLEANUP(map_deinit) struct map watched = {0};
    ARRAY_EACH(lock, &table->locks) {
        map_put(&watched, lock->shared_key, true);
    }
    ARRAY_EACH(shared, places) {
        if (map_get(&watched, shared_place_key(shared->place)))
            continue;
        if (!shared_memory_refresh(&table->shared_memory, process->reader_tid, now_ns))
            table->search_interval_ns = 0;
        uint64_t address = shared_memory_address(&table->shared_memory, shared->place);
        struct watched_lock *lock = address ? lock_table_discover(table, address, shared->kind) : NULL;
        if (!lock)
            continue;
        lock->was_adopted = true;
        place_lock(process, lock, events);
    }
    table->search_interval_ns =
        MIN(MAX(2 * table->search_interval_ns, SHORTEST_SEARCH_INTERVAL_NS), LONGEST_SEARCH_INTERVAL_NS);
    table->search_due_ns = now_ns + table->search_interval_ns;
}

static bool is_followed(const struct followed *followed, const struct followed_process *process,
                        const struct watched_lock *lock, pid_t inner_tid)
{
    if (!lock->shared_key)
        return lock_table_knows_thread(&process->locks, inner_tid);
    return ARRAY_ANY(other, &followed->processes, lock_table_knows_thread(&(*other)->locks, inner_tid));
}

/* An outsider is in no sweep, so the time for which it holds a lock is sampled here. `checked` has the keys of the
 * shared locks that have been sampled through another process. */
static void find_outsiders(const struct followed *followed, struct followed_process *process, struct map *checked,
                           event_list *events)
{
    struct lock_table *table = &process->locks;
    uint64_t now_ns = clock_now_ns(), elapsed_ns = now_ns - table->outsiders_checked_ns;
    if (!table->has_shared && !table->may_have_outsider) {
        table->outsiders_checked_ns = now_ns;
        return;
    }
    bool is_due = elapsed_ns >= OUTSIDER_INTERVAL_NS;
    if (is_due) {
        remote_cache_begin(&table->outsider_cache, process->reader_tid);
        table->outsiders_checked_ns = now_ns;
        table->may_have_outsider = false;
    }
    ARRAY_EACH(lock, &table->locks) {
        if (lock->shared_key ? map_get(checked, lock->shared_key) : !lock->may_have_outsider)
            continue;
        if (lock->shared_key)
            map_put(checked, lock->shared_key, true);
        if (!is_due)
            continue;
        pid_t owner = lock_read_owner(&table->outsider_cache, lock->lock.kind, lock->lock.runtime_address).inner_tid;
        lock->may_have_outsider = owner && !is_followed(followed, process, lock, owner);
        table->may_have_outsider |= lock->may_have_outsider;
        if (!lock->may_have_outsider || elapsed_ns > LONGEST_OUTSIDER_INTERVAL_NS)
            continue;
        struct event *event = event_new(EVENT_HELD_TIME, now_ns, process->pid, 0);
        event->held_time = (struct held_time){lock->lock.runtime_address, elapsed_ns, .outsider = owner};
        ARRAY_PUSH(events, event);
    }
}

void shared_locks_review(struct followed *followed, event_list *events)
{
    bool has_news = false, has_shared = false;
    ARRAY_EACH(process, &followed->processes) {
        has_news |= place_new_locks(*process, events);
        has_shared |= (*process)->locks.has_shared;
    }
    uint64_t now_ns = clock_now_ns();
    AUTO_FREE place_list places = {0};
    CLEANUP(map_deinit) struct map checked = {0};
    ARRAY_EACH(entry, &followed->processes) {
        struct followed_process *process = *entry;
        if (process->died_ns)
            continue;
        if (has_news)
            process->locks.search_due_ns = process->locks.search_interval_ns = 0;
        if (has_shared && now_ns >= process->locks.search_due_ns) {
            if (!places.count)
                list_shared(followed, &places);
            adopt(process, &places, now_ns, events);
        }
        find_outsiders(followed, process, &checked, events);
    }
}
