#include "sampler/pipeline/locks/known_locks.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

struct known_lock *known_lock_add(struct lock_ledger *ledger, struct process_image *image, const struct lock *found)
{
    struct known_lock *lock = map_get_or_zalloc(&image->locks.by_address, found->runtime_address, sizeof *lock);
    lock->kind = found->kind;
    lock->is_in_use = true;
    struct profile *profile = ledger->profile;
    uint32_t name = profile_add_string(profile, found->name);
    if (lock->shared)
        return lock;
    uint64_t key = lock_name_key(name, found->kind);
    if (!map_get(&image->locks.ids_by_name, key)) {
        map_put(&image->locks.ids_by_name, key, profile->locks.count);
        ARRAY_PUSH(&profile->locks,
                   (struct profile_lock){.name = name, .pid = image->pid, .is_unsure = found->is_unsure});
    }
    lock->id = (uint32_t)map_get(&image->locks.ids_by_name, key);
    known_lock_entry(ledger, lock)->kind = found->kind;
    return lock;
}

static struct watched_time *watched_time_of(struct known_lock *lock)
{
    return lock->shared ? &lock->shared->watched : &lock->watched;
}

void known_lock_settle(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns)
{
    struct watched_time *watched = watched_time_of(lock);
    uint64_t since_ns = MAX(watched->since_ns, ledger->profile->start_ns), until_ns = lock_ledger_clock(ledger, ts_ns);
    if (!lock->is_selected || until_ns <= since_ns)
        return;
    known_lock_entry(ledger, lock)->watched_ns += until_ns - since_ns;
    watched->since_ns = watched->counted_ns = until_ns;
}

static void select_since(struct lock_ledger *ledger, const struct process_image *image, struct known_lock *lock,
                         uint64_t since_ns)
{
    enum holder_source source = lock_kind_holder(lock->kind);
    bool needs_releasers = source == HOLDER_RELEASER || (source == HOLDER_WRITES && !lock->was_ordered);
    struct watched_time *watched = watched_time_of(lock);
    since_ns = MAX(since_ns, watched->counted_ns);
    if (!TAKE_VALUE(lock->is_selected, true))
        watched->since_ns = watched->watcher_count++ ? MIN(watched->since_ns, since_ns) : since_ns;
    known_lock_entry(ledger, lock)->is_watched |=
        needs_releasers ? image->locks.sees_releasers : source != HOLDER_UNKNOWN;
}

void known_lock_deselect(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns)
{
    known_lock_settle(ledger, lock, ts_ns);
    watched_time_of(lock)->watcher_count -= TAKE_VALUE(lock->is_selected, false);
}

void known_lock_reconsider(struct lock_ledger *ledger, const struct process_image *image, struct known_lock *lock,
                           uint64_t ts_ns)
{
    const struct image_locks *locks = &image->locks;
    bool has_holder = lock_kind_holder(lock->kind) != HOLDER_UNKNOWN && !lock_kind_is_global(lock->kind) &&
                      !lock_kind_is_loop(lock->kind);
    bool is_wanted =
        lock_kind_is_guarded(lock->kind) || lock->is_object ? locks->wants_objects : locks->wants_contended;
    if (lock_kind_is_global(lock->kind) && locks->wants_gil)
        select_since(ledger, image, lock, MAX(lock_ledger_clock(ledger, image->program_ns), locks->settled_ns));
    else if (lock->was_ordered || lock->is_running)
        select_since(ledger, image, lock, lock_ledger_clock(ledger, ts_ns));
    else if (lock->was_claimed || (has_holder && (is_wanted || lock->was_adopted)))
        select_since(
            ledger, image, lock,
            MAX(MIN(locks->first_order_ns ?: UINT64_MAX, lock_ledger_clock(ledger, ts_ns)), locks->settled_ns));
    else
        known_lock_deselect(ledger, lock, ts_ns);
}

static char *find_name(struct lock_ledger *ledger, struct process_image *image, uint64_t address, enum lock_kind kind,
                       bool *lacks_symbol)
{
    bool has_symbol;
    char *name = lock_name_at(ledger->finder, &image->space, address, kind, &has_symbol);
    *lacks_symbol = !has_symbol && !strchr(name, '+');
    bool is_mere_futex = kind == LOCK_OTHER || (*lacks_symbol && lock_kind_holder(kind) == HOLDER_RELEASER);
    if (has_symbol || !is_mere_futex)
        return name;
    AUTO_FREE char *bare = name;
    return must_format(LOCK_FUTEX_PREFIX "%s", bare);
}

/* A lock that is just changing hands looks like any other futex, and one that was first seen held is taken for a mutex.
 * So is most of what was named by its address while it was free. A later sight may tell more. */
static bool tells_more(const struct lock_ledger *ledger, enum lock_kind kind, const struct known_lock *lock)
{
    if (kind == LOCK_OTHER || kind == lock->kind || lock_kind_is_global(kind) || lock_kind_is_global(lock->kind))
        return lock->kind == LOCK_OTHER && kind != LOCK_OTHER;
    if (lock->was_ordered || lock_kind_is_loop(lock->kind))
        return known_lock_entry(ledger, lock)->is_unsure && !lock->is_certain;
    if (lock_kind_holder(lock->kind) == HOLDER_OWNER_FIELD)
        return lock->kind == LOCK_MUTEX && lock_kind_holder(kind) == HOLDER_OWNER_FIELD;
    return lock->kind == LOCK_OTHER || lock_kind_holder(kind) != HOLDER_RELEASER;
}

struct known_lock *known_lock_at(struct lock_ledger *ledger, struct process_image *image, uint64_t address,
                                 enum lock_kind kind, const char *name)
{
    struct known_lock *lock = map_get_pointer(&image->locks.by_address, address);
    if (lock && !tells_more(ledger, kind, lock)) {
        lock->is_in_use = true;
        return lock;
    }
    if (!lock || (!lock->was_ordered && !lock->was_claimed && !lock->vote_count)) {
        bool lacks_symbol = name && kind == LOCK_SEMAPHORE;
        AUTO_FREE char *text = name ? must_strdup(name) : find_name(ledger, image, address, kind, &lacks_symbol);
        if (lock)
            known_lock_entry(ledger, lock)->name = profile_add_string(ledger->profile, text);
        else
            lock =
                known_lock_add(ledger, image, &(struct lock){.runtime_address = address, .kind = kind, .name = text});
        lock->lacks_symbol = lacks_symbol;
    }
    lock->kind = known_lock_entry(ledger, lock)->kind = kind;
    if (lock->was_claimed && lock_kind_holder(kind) == HOLDER_OWNER_FIELD)
        ARRAY_PUSH(&image->locks.recognised, (struct lock){.runtime_address = address, .kind = kind});
    known_lock_reconsider(ledger, image, lock, host_now_ns(image->host));
    return lock;
}

struct known_lock *known_lock_of_gil(struct lock_ledger *ledger, struct process_image *image,
                                     const struct runtime_result *result)
{
    AUTO_FREE char *name =
        result->global_lock_number ? must_format(SUBINTERPRETER_GIL_PREFIX "%u", result->global_lock_number) : NULL;
    return known_lock_at(ledger, image, result->global_lock, LOCK_GIL, name ?: GIL_NAME);
}

void known_lock_share(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock, uint64_t key)
{
    if (!key || (lock->shared && lock->shared->key == key))
        return;
    bool was_selected = lock->is_selected;
    uint64_t since_ns = watched_time_of(lock)->since_ns;
    struct profile_lock own = *known_lock_entry(ledger, lock);
    known_lock_deselect(ledger, lock, 0);
    if (lock->shared) {
        /* Other memory has been mapped at its address. The old entry stays with the old lock. */
        lock->shared->user_count--;
        own = (struct profile_lock){.name = own.name, .pid = image->pid, .kind = lock->kind};
        lock->id = (uint32_t)ledger->profile->locks.count;
        ARRAY_PUSH(&ledger->profile->locks, own);
    }
    map_remove(&image->locks.ids_by_name, lock_name_key(own.name, own.kind));

    lock->shared = map_get_pointer(&ledger->shared_locks, key);
    if (lock->shared) {
        /* No table shows an unsure lock that nobody used. */
        *known_lock_entry(ledger, lock) =
            (struct profile_lock){.name = own.name, .pid = own.pid, .is_unsure = true, .kind = own.kind};
        lock->id = lock->shared->id;
        known_lock_entry(ledger, lock)->held_ns += own.held_ns;
        known_lock_entry(ledger, lock)->waited_ns += own.waited_ns;
    } else {
        lock->shared = must_alloc(sizeof *lock->shared);
        *lock->shared = (struct shared_lock){.key = key, .id = lock->id};
        map_put_pointer(&ledger->shared_locks, key, lock->shared);
    }
    lock->shared->user_count++;
    if (was_selected)
        select_since(ledger, image, lock, since_ns);
}
