#include "sampler/locks/lock_table.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/locks/release_watch.h"
#include "sampler/locks/write_watch.h"
#include "sampler/x86_64.h"

enum {
    MAX_REMEMBERED_THREADS = 1 << 16,
    MAX_TID = 1 << 22,
    MUTEX_CONTENDED = 2,
    RWLOCK_FUTEX_IN_USE = 3,
    /* In a pthread_cond_t, a count that moves when a signal finds a new group of waiters. */
    CONDITION_GROUP_OFFSET = 8,
};

static void release_lock(struct watched_lock *lock)
{
    write_watch_close(lock->writes);
    release_watch_close(lock->hold.watch);
    free(lock->hold.waiters.items);
}

void lock_table_deinit(struct lock_table *table)
{
    ARRAY_EACH(lock, &table->locks) {
        release_lock(lock);
    }
    MAP_EACH(entry, &table->last_waits) {
        free(entry->pointer);
    }
    free(table->locks.items);
    remote_cache_deinit(&table->cache);
    map_deinit(&table->tids_by_inner_tid);
    map_deinit(&table->tids_by_thread_pointer);
    map_deinit(&table->last_waits);
    *table = (struct lock_table){.has_changed = table->locks.count > 0};
}

static uint64_t size_of(const struct lock *lock, const struct python_layout *python)
{
    const uint64_t sizes[] = {[LOCK_MUTEX] = sizeof(uint32_t),
                              [LOCK_RWLOCK] = sizeof(union lock_words),
                              [LOCK_OWNERLESS] = lock->word_size,
                              [LOCK_GIL] = python->gil_size};
    return sizes[lock->kind];
}

static struct watched_lock *find_lock(const struct lock_table *table, uint64_t runtime_address)
{
    ARRAY_EACH(lock, &table->locks) {
        if (lock->lock.runtime_address == runtime_address)
            return lock;
    }
    return NULL;
}

void lock_table_obey(struct lock_table *table, const struct lock_order *order)
{
    struct map ordered = {0};
    ARRAY_EACH(lock, &order->locks) {
        map_put_pointer(&ordered, lock->runtime_address, lock);
    }
    size_t kept = 0;
    ARRAY_EACH(lock, &table->locks) {
        bool is_ordered = map_get(&ordered, lock->lock.runtime_address) != 0;
        map_remove(&ordered, lock->lock.runtime_address);
        if (is_ordered ||
            (lock->lock.kind == LOCK_GIL ? order->wants_gil : lock->was_discovered && order->wants_contended))
            table->locks.items[kept++] = *lock;
        else
            release_lock(lock);
    }
    table->has_changed |= kept != table->locks.count || ordered.count || order->wants_gil != table->wants_gil ||
                          order->wants_contended != table->wants_contended;
    table->locks.count = kept;
    MAP_EACH(entry, &ordered) {
        ARRAY_PUSH(&table->locks, (struct watched_lock){.lock = *(const struct lock *)entry->pointer});
    }
    map_deinit(&ordered);
    table->wants_gil = order->wants_gil;
    table->wants_contended = order->wants_contended;
}

static void discover(struct lock_table *table, uint64_t runtime_address, enum lock_kind kind)
{
    if (find_lock(table, runtime_address))
        return;
    struct watched_lock found = {.lock = {.runtime_address = runtime_address, .kind = kind}, .was_discovered = true};
    if (table->locks.count < LOCKS_MAX_COUNT) {
        ARRAY_PUSH(&table->locks, found);
    } else {
        struct watched_lock *old = &table->locks.items[table->next_to_evict++ % table->locks.count];
        if (!old->was_discovered || old->hold.owner)
            return;
        release_lock(old);
        *old = found;
    }
    table->has_changed = true;
}

void lock_table_meet_thread(struct lock_table *table, pid_t tid, pid_t inner_tid, uint64_t thread_pointer)
{
    if (!table->locks.count && !table->wants_gil && !table->wants_contended)
        return;
    if (table->tids_by_inner_tid.count > MAX_REMEMBERED_THREADS) {
        map_deinit(&table->tids_by_inner_tid);
        map_deinit(&table->tids_by_thread_pointer);
        table->has_changed = true;
    }
    if (inner_tid)
        map_put(&table->tids_by_inner_tid, (uint64_t)inner_tid, (uint64_t)tid);
    if (thread_pointer)
        map_put(&table->tids_by_thread_pointer, thread_pointer, (uint64_t)tid);
}

void lock_table_begin_reading(struct lock_table *table, pid_t tid)
{
    remote_cache_begin(&table->cache, tid);
}

static uint64_t read_number(struct lock_table *table, uint64_t runtime_address, size_t size)
{
    uint64_t number = 0;
    return remote_cache_read(&table->cache, runtime_address, &number, size) ? number : 0;
}

/* In the process's own PID namespace. */
static pid_t read_owner(struct lock_table *table, const struct lock *lock)
{
    union lock_words words;
    if ((lock->kind != LOCK_MUTEX && lock->kind != LOCK_RWLOCK) ||
        !remote_cache_read(&table->cache, lock->runtime_address, &words, sizeof words))
        return 0;
    uint32_t owner = lock_words_owner(&words, lock->kind == LOCK_RWLOCK);
    return owner <= MAX_TID ? (pid_t)owner : 0;
}

struct lock_reading lock_table_read(struct lock_table *table, const struct python_layout *python,
                                    const struct lock *lock)
{
    uint64_t address = lock->runtime_address;
    if (lock->kind != LOCK_GIL) {
        pid_t inner_owner = read_owner(table, lock);
        return (struct lock_reading){
            .is_held = inner_owner != 0,
            .owner = (pid_t)map_get(&table->tids_by_inner_tid, (uint64_t)inner_owner),
            .wakes_on_release = lock->kind == LOCK_RWLOCK || read_number(table, address, sizeof(uint32_t)) > 1,
            .release_address = address + lock_owner_offset(lock->kind == LOCK_RWLOCK),
        };
    }
    struct lock_reading reading = {.release_address = address + python->gil_locked};
    if (read_number(table, reading.release_address, sizeof(int)) != 1)
        return reading;
    reading.is_held = true;
    uint64_t holder = read_number(table, address + python->gil_holder, sizeof holder);
    uint64_t thread_pointer = read_number(table, holder + python->thread_id, sizeof thread_pointer);
    reading.owner = (pid_t)map_get(&table->tids_by_thread_pointer, thread_pointer);
    reading.generation = read_number(table, address + python->gil_switch_count, sizeof(uint32_t)) << 32 |
                         read_number(table, address + python->gil_condition + CONDITION_GROUP_OFFSET, sizeof(uint32_t));
    return reading;
}

bool lock_table_is_owner(struct lock_table *table, const struct python_layout *python, pid_t tid)
{
    ARRAY_EACH(lock, &table->locks) {
        if (lock_table_read(table, python, &lock->lock).owner == tid)
            return true;
    }
    return false;
}

/* What is around the futex tells a held mutex or rwlock from a condition variable, a semaphore and the rest. */
static bool recognise_lock(struct lock_table *table, const struct futex_wait *futex, struct lock *lock)
{
    *lock = (struct lock){.runtime_address = futex->address, .kind = LOCK_MUTEX};
    if ((futex->expected == MUTEX_CONTENDED || read_number(table, futex->address, sizeof(uint32_t)) > MAX_TID) &&
        read_owner(table, lock))
        return true;
    const size_t offsets[] = {offsetof(union lock_words, rwlock.phase_futex),
                              offsetof(union lock_words, rwlock.writers_futex)};
    for (size_t i = 0; i < COUNT_OF(offsets) && futex->expected == RWLOCK_FUTEX_IN_USE; i++) {
        *lock = (struct lock){.runtime_address = futex->address - offsets[i], .kind = LOCK_RWLOCK};
        if (read_owner(table, lock))
            return true;
    }
    return false;
}

static void read_wait(struct lock_table *table, const struct python_layout *python, struct capture *capture)
{
    struct futex_wait futex;
    if (!x86_64_futex_wait(capture->system_call, &capture->registers, &futex))
        return;
    capture->wait = (struct lock_wait){.address = futex.address};
    struct lock found = {.runtime_address = capture->python.gil, .kind = LOCK_GIL};
    bool is_lock = found.runtime_address && futex.address - found.runtime_address < python->gil_size;
    for (size_t i = 0; i < table->locks.count && !is_lock; i++) {
        found = table->locks.items[i].lock;
        is_lock = futex.address - found.runtime_address < size_of(&found, python);
    }
    if (!is_lock && !recognise_lock(table, &futex, &found))
        return;
    capture->wait = (struct lock_wait){.address = found.runtime_address,
                                       .is_lock = true,
                                       .kind = found.kind,
                                       .inner_owner = read_owner(table, &found)};
    if (table->wants_contended && found.kind != LOCK_GIL)
        discover(table, found.runtime_address, found.kind);
}

void lock_table_read_thread(struct lock_table *table, const struct python_target *python, struct event *event)
{
    struct capture *capture = &event->capture;
    lock_table_meet_thread(table, event->tid, capture->inner_tid, capture->thread_pointer);
    lock_table_begin_reading(table, event->tid);
    read_wait(table, &python->interpreter.layout, capture);
    ARRAY_EACH(lock, &table->locks) {
        if (capture->inner_tid && read_owner(table, &lock->lock) == capture->inner_tid)
            ARRAY_PUSH(&capture->held, (struct held_lock){.address = lock->lock.runtime_address});
    }
}

void lock_table_meet_gil(struct lock_table *table, uint64_t runtime_address)
{
    if (table->wants_gil && runtime_address)
        discover(table, runtime_address, LOCK_GIL);
}

bool lock_table_wants_capture(const struct lock_table *table, pid_t tid)
{
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(lock, &table->locks) {
        if (lock->hold.owner == tid && lock->hold.capture_due_ns <= now_ns)
            return true;
    }
    return false;
}
