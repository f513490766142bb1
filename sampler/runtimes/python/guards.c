/* Finds the locks behind the context managers that a walk has reported, and reads them. */
#include "base/memory.h"
#include "bpf/arch/constants.h"
#include "sampler/runtimes/python/python.h"
#include "symbolize/locks/glibc.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/locks/lock_objects.h"

enum {
    MAX_GUARDS = 256,       /* Of one thread, innermost first. */
    MAX_GENERATOR_DEPTH = 4 /* Of a @contextmanager that uses another. */
};

struct search {
    const struct runtime_instance *instance;
    struct python_reader reader;
    unsigned guards_left;
    uint64_t released; /* The lock that a Condition has let go of while the thread waits on it, or 0. */
    guarded_lock_list *locks;
};

static bool read_condition_lock(struct python_reader *reader, uint64_t object, struct lock *lock)
{
    return python_object_inherits(reader, object, "Condition") &&
           python_read_lock(reader, python_read_attribute(reader, object, "_lock"), lock);
}

static void add_lock(struct search *search, struct lock lock, bool is_entered)
{
    ARRAY_EACH(found, search->locks) {
        if (found->lock.runtime_address == lock.runtime_address) {
            found->is_entered &= is_entered;
            return;
        }
    }
    if (lock.runtime_address != search->released || lock.owner_address)
        ARRAY_PUSH(search->locks, (struct guarded_lock){lock, is_entered});
}

/* The generator of a @contextmanager is suspended in its own blocks for as long as the caller is in the outer one. */
static void follow_manager(struct search *search, uint64_t manager, unsigned depth)
{
    struct python_reader *reader = &search->reader;
    struct lock lock;
    if (!search->guards_left)
        return;
    search->guards_left--;
    if (python_read_lock(reader, manager, &lock) || read_condition_lock(reader, manager, &lock)) {
        add_lock(search, lock, false);
        return;
    }
    if (depth == MAX_GENERATOR_DEPTH || !python_object_inherits(reader, manager, "_GeneratorContextManager"))
        return;
    AUTO_FREE guard_list inner = {0};
    python_read_generator_guards(search->instance, reader->cache, python_read_attribute(reader, manager, "gen"),
                                 &inner);
    ARRAY_EACH(guard, &inner) {
        follow_manager(search, guard->value, depth + 1);
    }
}

static void find_guarded(const struct runtime_instance *instance, struct remote_cache *memory, const guard_list *guards,
                         guarded_lock_list *locks)
{
    struct search search = {instance, python_cached_reader(instance, memory), MAX_GUARDS, .locks = locks};
    struct lock lock;
    ARRAY_EACH(guard, guards) {
        if (guard->kind == ITEM_GUARD_AWAITED && read_condition_lock(&search.reader, guard->value, &lock))
            search.released = lock.runtime_address;
    }
    ARRAY_EACH(guard, guards) {
        if (guard->kind == ITEM_GUARD)
            follow_manager(&search, guard->value, 0);
        else if (guard->kind == ITEM_GUARD_ENTERED && python_read_lock(&search.reader, guard->value, &lock))
            add_lock(&search, lock, true);
    }
}

/* A PyMutex has one bit for being locked, and one for having waiters. */
static struct object_lock_reading read_mutex(struct remote_cache *memory, uint64_t address)
{
    const uint8_t locked = 1, has_parked = 2;
    uint8_t bits;
    if (!remote_cache_read(memory, address, &bits, sizeof bits) || (bits & ~has_parked) != locked)
        return (struct object_lock_reading){0};
    return (struct object_lock_reading){.is_held = true, .has_waiters = bits & has_parked};
}

/* In glibc and musl, a sem_t starts with its value and the number of its waiters. While it has any, musl sets the
 * value's top bit, or in older versions all of them. */
static struct object_lock_reading read_semaphore(struct remote_cache *memory, uint64_t address)
{
    struct {
        uint32_t value, waiter_count;
    } semaphore;
    if (!remote_cache_read(memory, address, &semaphore, sizeof semaphore) ||
        (semaphore.value & INT32_MAX && semaphore.value != UINT32_MAX) || semaphore.waiter_count > LOCK_MAX_TID)
        return (struct object_lock_reading){0};
    return (struct object_lock_reading){
        .is_held = true, .has_waiters = semaphore.waiter_count, .wakes_new_owner = true};
}

static struct object_lock_reading read_lock(struct remote_cache *memory, const struct lock *lock)
{
    struct object_lock_reading reading =
        (lock->word_size == 1 ? read_mutex : read_semaphore)(memory, lock->runtime_address);
    uint64_t owner;
    if (reading.is_held && lock->owner_address &&
        remote_cache_read(memory, lock->owner_address, &owner, sizeof owner) && owner)
        reading.owner_pthread = owner;
    return reading;
}

const struct object_locks python_object_locks = {find_guarded, read_lock};
