#include "sampler/capture/locks/claims.h"

#include <sched.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sampler/capture/locks/lock_table.h"

static bool is_guarded(const struct watched_lock *lock)
{
    return lock_kind_is_guarded(lock->lock.kind);
}

bool claims_are_wanted(const struct lock_table *table)
{
    return table->wants_all_guards || ARRAY_ANY(lock, &table->locks, is_guarded(lock));
}

static struct held_lock *find_held(const struct capture *capture, uint64_t address)
{
    return ARRAY_FIND(held, &capture->held, held->address == address);
}

static void add_held(struct capture *capture, const struct lock *lock)
{
    struct held_lock *held = find_held(capture, lock->runtime_address);
    if (held)
        held->kind = lock->kind;
    else
        ARRAY_PUSH(&capture->held, (struct held_lock){.address = lock->runtime_address, .kind = lock->kind});
}

void claims_see_capture(struct lock_table *table, struct event *event)
{
    struct capture *capture = &event->capture;
    ARRAY_EACH(lock, &table->locks) {
        struct lock_claim *claim = &lock->claim;
        if (!is_guarded(lock))
            continue;
        struct held_lock *held = find_held(capture, lock->lock.runtime_address);
        bool waits = capture->wait.address == lock->lock.runtime_address && lock_kind_is_guarded(capture->wait.kind);
        if (waits || claim->waiter_tid == event->tid)
            claim->waiter_tid = waits ? event->tid : 0;
        if (waits || held)
            claim->used_ns = event->ts_ns;
        if (held)
            held->kind = lock->lock.kind;
        claim->capture_count += held != NULL;
        if (held && (!claim->tid || event->ts_ns >= claim->confirmed_ns)) {
            claim->tid = event->tid;
            claim->confirmed_ns = MAX(claim->confirmed_ns, event->ts_ns);
        } else if (!held && claim->tid == event->tid) {
            claim->tid = 0;
        }
    }
}

/* A guard can outlast the hold, as when the code in its block releases the lock. */
static bool is_credible(struct lock_table *table, const struct object_locks *objects, const struct event *event,
                        const struct guarded_lock *guarded, const struct watched_lock *watched)
{
    const struct capture *capture = &event->capture;
    struct object_lock_reading reading = objects->read(&table->cache, &guarded->lock);
    if (!reading.is_held || reading.owner_pthread)
        return reading.is_held && reading.owner_pthread == capture->pthread;
    bool has_rival = watched && watched->claim.tid && watched->claim.tid != event->tid;
    /* A thread that had to wait for the lock gets it before it gets the global lock back. */
    if (guarded->is_entered)
        return lock_kind_is_global(capture->wait.kind) && (reading.wakes_new_owner || !has_rival);
    return !guarded->lock.owner_address && !(has_rival && capture->wait.address == guarded->lock.runtime_address);
}

static void watch_awaited(struct lock_table *table, const struct lock_wait *wait)
{
    if (!table->wants_objects || !wait->address || !lock_kind_is_guarded(wait->kind))
        return;
    struct watched_lock *watched = lock_table_discover(table, wait->address, wait->kind);
    /* Another lock may have had the address before. */
    if (watched && watched->was_discovered && wait->word_size) {
        table->has_changed |= watched->lock.owner_address != wait->owner_address;
        watched->lock.owner_address = wait->owner_address;
        watched->lock.word_size = wait->word_size;
    }
}

void claims_read_thread(struct lock_table *table, const struct runtime_instance *runtime, struct event *event)
{
    struct capture *capture = &event->capture;
    const struct object_locks *objects = object_locks_of(runtime);
    if (!objects)
        return;
    watch_awaited(table, &capture->wait);
    AUTO_FREE guarded_lock_list found = {0};
    objects->find_guarded(runtime, &table->cache, &capture->guards, &found);
    ARRAY_EACH(guarded, &found) {
        const struct watched_lock *watched = lock_table_find(table, guarded->lock.runtime_address);
        if ((watched || table->wants_all_guards) && is_credible(table, objects, event, guarded, watched))
            add_held(capture, &guarded->lock);
    }
    ARRAY_EACH(lock, &table->locks) {
        if (lock->lock.owner_address && capture->pthread &&
            objects->read(&table->cache, &lock->lock).owner_pthread == capture->pthread)
            add_held(capture, &lock->lock);
    }
    claims_see_capture(table, event);
}

void claims_read_runner(struct lock_table *table, const struct runtime_instance *runtime, struct event *event)
{
    struct capture *capture = &event->capture;
    const struct object_locks *objects = object_locks_of(runtime);
    if (!objects)
        return;
    if (capture->guards.count)
        lock_table_begin_reading(table, event->tid);
    AUTO_FREE guarded_lock_list found = {0};
    objects->find_guarded(runtime, &table->cache, &capture->guards, &found);
    ARRAY_EACH(guarded, &found) {
        /* BPF has read the owner of each watched lock that records one. */
        bool is_held = lock_table_find(table, guarded->lock.runtime_address)
                           ? !guarded->lock.owner_address
                           : table->wants_all_guards && is_credible(table, objects, event, guarded, NULL);
        if (is_held && !guarded->is_entered)
            add_held(capture, &guarded->lock);
    }
    claims_see_capture(table, event);
}

/* A lock that a waiter led to may have been freed since. What is in its place then often reads as held: zeros, or the
 * lock that a Condition makes to sleep on. */
static bool is_really_held(const struct watched_lock *lock, const struct lock_reading *reading, uint64_t read_ns)
{
    const uint64_t trusted_ns = 100 * NS_PER_MS;
    const struct lock_claim *claim = &lock->claim;
    return reading->is_held &&
           (reading->owner || !lock->was_discovered || (claim->waiter_tid && reading->wakes_on_release) ||
            read_ns < claim->used_ns + trusted_ns);
}

bool claims_poll(struct watched_lock *lock, const struct lock_reading *reading, uint64_t read_ns)
{
    struct lock_claim *claim = &lock->claim;
    if (!reading->is_held)
        claim->tid = 0;
    bool is_held = is_really_held(lock, reading, read_ns);
    if (!is_held || reading->owner) {
        claim->unclaimed_ns = claim->search_due_ns = 0;
        claim->is_unclaimed_long = false;
    } else if (!claim->unclaimed_ns) {
        claim->unclaimed_ns = read_ns;
    }
    return is_held;
}

void claims_confirm(struct lock_table *table, uint64_t started_ns)
{
    ARRAY_EACH(lock, &table->locks) {
        struct lock_claim *claim = &lock->claim;
        bool was_searched_for = TAKE_VALUE(claim->is_searched_for, false);
        if (claim->tid
                ? last_wait_is_current(&table->waits, map_get_pointer(&table->waits.by_tid, (uint64_t)claim->tid))
                : was_searched_for)
            claim->confirmed_ns = MAX(claim->confirmed_ns, started_ns);
    }
}

/* Returns the time that the lock has been held with no claim, once that is more than chance would give; or 0. A lone
 * sweep counts for little: the lock is read after the threads, and a short hold may have begun in between. */
static uint64_t take_unclaimed_ns(struct lock_claim *claim, bool is_held, unsigned claim_count, uint64_t length_ns)
{
    const uint64_t variances_beyond_chance = 9, lone_sweeps_per_count = 4;
    bool is_unclaimed = is_held && !claim_count;
    claim->repeated_count += TAKE_VALUE(claim->was_unclaimed, is_unclaimed) && is_unclaimed;
    claim->unclaimed_count += is_unclaimed;
    claim->overclaimed_count += claim_count - (is_held && claim_count);
    uint64_t excess = claim->unclaimed_count - MIN(claim->unclaimed_count, claim->overclaimed_count);
    if (excess * excess <= variances_beyond_chance * (claim->unclaimed_count + claim->overclaimed_count))
        return 0;
    claim->unclaimed_count = claim->overclaimed_count = 0;
    uint64_t repeated = TAKE_VALUE(claim->repeated_count, 0), lone = excess - MIN(excess, repeated);
    return (excess - lone) * length_ns + lone * length_ns / lone_sweeps_per_count;
}

static struct held_time measure_unclaimed(struct watched_lock *lock, const struct lock_reading *reading,
                                          const struct claims_sweep *sweep)
{
    struct lock_claim *claim = &lock->claim;
    struct held_time time = {.address = lock->lock.runtime_address, .is_unclaimed = true};
    bool is_held = claims_poll(lock, reading, sweep->started_ns);
    unsigned claim_count = TAKE_VALUE(claim->capture_count, 0) ?: reading->owner != 0;
    if (sweep->length_ns)
        time.held_ns = take_unclaimed_ns(claim, is_held, claim_count, sweep->length_ns);
    time.is_long = is_held && !reading->owner && sweep->long_hold_ns &&
                   sweep->started_ns >= claim->unclaimed_ns + sweep->long_hold_ns &&
                   !TAKE_VALUE(claim->is_unclaimed_long, true);
    return time;
}

void claims_see_sweep(struct lock_table *table, const struct runtime_instance *runtime,
                      const struct claims_sweep *sweep, event_list *events)
{
    if (!claims_are_wanted(table))
        return;
    lock_table_begin_reading(table, sweep->reader_tid);
    ARRAY_EACH(lock, &table->locks) {
        if (!is_guarded(lock))
            continue;
        /* A thread that has exited is not captured again. */
        if (lock->claim.tid && lock->claim.confirmed_ns < sweep->started_ns && sched_getscheduler(lock->claim.tid) < 0)
            lock->claim.tid = 0;
        struct lock_reading reading = lock_table_read(table, runtime, &lock->lock);
        struct held_time time = measure_unclaimed(lock, &reading, sweep);
        if (!time.held_ns && !time.is_long)
            continue;
        struct event *event = event_new(EVENT_HELD_TIME, clock_now_ns(), sweep->pid, 0);
        event->held_time = time;
        ARRAY_PUSH(events, event);
    }
}
