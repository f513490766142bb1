#include "sampler/capture/locks/lock_table.h"

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/capture/locks/release_watch.h"
#include "sampler/capture/locks/waits.h"
#include "sampler/capture/locks/write_watch.h"

enum {
    MAX_REMEMBERED_THREADS = 1 << 16,
};

static void release_lock(struct watched_lock *lock)
{
    write_watch_close(lock->writes);
    release_watch_close(lock->hold.watch);
    free(lock->hold.waiters.items);
    map_deinit(&lock->hold.waiter_places);
}

void lock_table_deinit(struct lock_table *table)
{
    ARRAY_EACH(lock, &table->locks) {
        release_lock(lock);
    }
    free(table->locks.items);
    remote_cache_deinit(&table->cache);
    remote_cache_deinit(&table->outsider_cache);
    shared_memory_deinit(&table->shared_memory);
    map_deinit(&table->tids_by_inner_tid);
    map_deinit(&table->tids_by_pthread);
    last_waits_deinit(&table->waits);
    loop_watch_deinit(&table->loops);
    file_waiters_deinit(&table->file_waiters);
    *table = (struct lock_table){.has_changed = table->locks.count > 0};
}

struct watched_lock *lock_table_find(const struct lock_table *table, uint64_t runtime_address)
{
    return ARRAY_FIND(lock, &table->locks, lock->lock.runtime_address == runtime_address);
}

static bool is_wanted_unnamed(const struct watched_lock *lock, const struct lock_order *order)
{
    if (lock_kind_is_global(lock->lock.kind))
        return order->wants_gil;
    return lock->was_discovered &&
           (lock_kind_is_guarded(lock->lock.kind) ? order->wants_objects : order->wants_contended);
}

void lock_table_apply_order(struct lock_table *table, const struct lock_order *order)
{
    if (order->is_addition) {
        table->hurried_until_ns = order->hurried_until_ns ?: table->hurried_until_ns;
        ARRAY_EACH(lock, &order->locks) {
            lock_table_discover(table, lock->runtime_address, lock->kind);
        }
        return;
    }
    CLEANUP(map_deinit) struct map ordered = {0};
    ARRAY_EACH(lock, &order->locks) {
        map_put_pointer(&ordered, lock->runtime_address, lock);
    }
    size_t kept = 0;
    ARRAY_EACH(lock, &table->locks) {
        bool is_ordered = map_get(&ordered, lock->lock.runtime_address) != 0;
        map_remove(&ordered, lock->lock.runtime_address);
        if (is_ordered || lock->was_adopted || lock_kind_is_loop(lock->lock.kind) || is_wanted_unnamed(lock, order))
            table->locks.items[kept++] = *lock;
        else
            release_lock(lock);
    }
    table->has_changed |= kept != table->locks.count || ordered.count || order->wants_gil != table->wants_gil ||
                          order->wants_contended != table->wants_contended ||
                          order->wants_objects != table->wants_objects;
    table->locks.count = kept;
    MAP_EACH(entry, &ordered) {
        ARRAY_PUSH(&table->locks, (struct watched_lock){.lock = *(const struct lock *)entry->pointer});
    }
    if (ordered.count)
        table->added_ns = clock_now_ns();
    table->loops.is_wanted |= order->wants_loops;
    table->wants_gil = order->wants_gil;
    table->wants_contended = order->wants_contended;
    table->wants_objects = order->wants_objects;
}

struct watched_lock *lock_table_discover(struct lock_table *table, uint64_t runtime_address, enum lock_kind kind)
{
    struct watched_lock *lock = lock_table_find(table, runtime_address);
    if (lock)
        return lock;
    if (table->locks.count < LOCKS_MAX_COUNT) {
        ARRAY_PUSH(&table->locks, (struct watched_lock){0});
        lock = &table->locks.items[table->locks.count - 1];
    } else {
        lock = &table->locks.items[table->next_to_evict++ % table->locks.count];
        if (!lock->was_discovered || lock->hold.owner || lock_kind_is_loop(lock->lock.kind))
            return NULL;
        release_lock(lock);
    }
    *lock = (struct watched_lock){.lock = {.runtime_address = runtime_address, .kind = kind},
                                  .was_discovered = true,
                                  .is_placed = lock_kind_is_global(kind) || lock_kind_is_loop(kind)};
    /* A capture tells by itself whether it has the GIL, so no thread need be captured anew for that. */
    if (!lock_kind_is_global(kind)) {
        table->has_changed = true;
        table->added_ns = clock_now_ns();
    }
    return lock;
}

void lock_table_remove(struct lock_table *table, size_t index)
{
    release_lock(&table->locks.items[index]);
    table->locks.items[index] = table->locks.items[--table->locks.count];
}

void lock_table_note_thread(struct lock_table *table, pid_t tid, pid_t inner_tid, uint64_t pthread)
{
    if (!lock_table_is_in_use(table))
        return;
    if (table->tids_by_inner_tid.count > MAX_REMEMBERED_THREADS) {
        map_deinit(&table->tids_by_inner_tid);
        map_deinit(&table->tids_by_pthread);
        table->has_changed = true;
    }
    if (inner_tid)
        map_put(&table->tids_by_inner_tid, (uint64_t)inner_tid, (uint64_t)tid);
    if (pthread)
        map_put(&table->tids_by_pthread, pthread, (uint64_t)tid);
}

void lock_table_begin_reading(struct lock_table *table, pid_t tid)
{
    remote_cache_begin(&table->cache, tid);
}

static struct lock_reading read_guarded(struct lock_table *table, const struct object_locks *objects,
                                        const struct lock *lock)
{
    struct object_lock_reading reading = objects ? objects->read(&table->cache, lock) : (struct object_lock_reading){0};
    if (!reading.is_held)
        return (struct lock_reading){0};
    pid_t owner = reading.owner_pthread ? (pid_t)map_get(&table->tids_by_pthread, reading.owner_pthread)
                                        : lock_table_find(table, lock->runtime_address)->claim.tid;
    return (struct lock_reading){.is_held = true,
                                 .owner = owner,
                                 .wakes_on_release = reading.has_waiters,
                                 .release_address = lock->runtime_address};
}

struct lock_reading lock_table_read(struct lock_table *table, const struct runtime_instance *runtime,
                                    const struct lock *lock)
{
    uint64_t address = lock->runtime_address;
    if (lock_kind_is_loop(lock->kind))
        return loop_watch_read(table, address);
    if (lock_kind_is_guarded(lock->kind))
        return read_guarded(table, object_locks_of(runtime), lock);
    if (lock_kind_holder(lock->kind) != HOLDER_RUNTIME) {
        struct lock_owner owner = lock_read_owner(&table->cache, lock->kind, address);
        return (struct lock_reading){
            .is_held = owner.inner_tid != 0,
            .owner = (pid_t)map_get(&table->tids_by_inner_tid, (uint64_t)owner.inner_tid),
            .inner_owner = owner.inner_tid,
            .wakes_on_release = owner.wakes_on_release,
            .release_address = address + lock_protocol(lock->kind)->owner_offset,
        };
    }
    struct global_lock_reading reading = global_lock_of(runtime)->read(runtime, &table->cache, address);
    pid_t owner = (pid_t)(map_get(&table->tids_by_pthread, reading.holder_state)
                              ?: map_get(&table->tids_by_pthread, reading.holder_pthread));
    return (struct lock_reading){.is_held = reading.is_held,
                                 .owner = reading.is_held ? owner : 0,
                                 .generation = reading.generation,
                                 .release_address = reading.release_address};
}

bool lock_table_may_be_owner(struct lock_table *table, const struct runtime_instance *runtime, pid_t tid)
{
    ARRAY_EACH(lock, &table->locks) {
        struct lock_reading reading = lock_table_read(table, runtime, &lock->lock);
        if (reading.owner == tid || (reading.is_held && lock_kind_is_guarded(lock->lock.kind)))
            return true;
    }
    return false;
}

void lock_table_read_thread(struct lock_table *table, const struct runtime_instance *runtime, struct event *event)
{
    struct capture *capture = &event->capture;
    lock_table_note_thread(table, event->tid, capture->inner_tid, capture->pthread);
    lock_table_note_global_lock(table, event);
    loop_watch_mark(table, event);
    lock_table_begin_reading(table, event->tid);
    waits_read(table, runtime, event);
    last_waits_note_capture(&table->waits, event);
    ARRAY_EACH(lock, &table->locks) {
        uint64_t address = lock->lock.runtime_address;
        if (capture->inner_tid &&
            lock_read_owner(&table->cache, lock->lock.kind, address).inner_tid == capture->inner_tid)
            ARRAY_PUSH(&capture->held, (struct held_lock){.address = address});
    }
}

void lock_table_note_global_lock(struct lock_table *table, const struct event *event)
{
    const struct runtime_result *result = &event->capture.runtime;
    if (!table->wants_gil || !result->global_lock)
        return;
    lock_table_discover(table, result->global_lock, LOCK_GIL);
    /* A borrowed state has another thread's id in it, so it is known by its own address. */
    if (result->borrowed_state)
        map_put(&table->tids_by_pthread, result->borrowed_state, (uint64_t)event->tid);
}

bool lock_table_wants_capture(const struct lock_table *table, pid_t tid)
{
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(lock, &table->locks) {
        if (lock->claim.is_searched_for ||
            (lock->hold.owner == tid && (lock->hold.capture_due_ns <= now_ns || watched_lock_needs_claims(lock))))
            return true;
    }
    return now_ns < table->hurried_until_ns;
}
