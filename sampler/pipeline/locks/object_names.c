#include "sampler/pipeline/locks/object_names.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/lock_namer.h"
#include "sampler/pipeline/locks/known_locks.h"

enum {
    MAX_NUMBERS = 1 << 16,
    REFRESH_REST_FACTOR = 5, /* A listing that only checks old names can wait this much longer than the pacer asks. */
};

void object_names_deinit(struct object_names *names)
{
    lock_list_deinit(&names->locks);
    map_deinit(&names->by_address);
    map_deinit(&names->numbers);
}

static uint64_t hash_of(const char *name)
{
    return hash_bytes(name, strlen(name));
}

/* The second lock to be met with a name gets "#2" after it, and so on. The caller frees the result. */
static char *numbered(struct object_names *names, const struct lock *lock)
{
    if (names->numbers.count > MAX_NUMBERS)
        map_deinit(&names->numbers);
    uint64_t count_key = hash_of(lock->name), own_key = count_key ^ lock->runtime_address;
    uint64_t number = map_get(&names->numbers, own_key);
    if (!number) {
        number = map_get(&names->numbers, count_key) + 1;
        map_put(&names->numbers, count_key, number);
        map_put(&names->numbers, own_key, number);
    }
    return number > 1 ? must_format("%s#%" PRIu64, lock->name, number) : must_strdup(lock->name);
}

static void list_locks(struct process_image *image)
{
    struct object_names *names = &image->locks.object_names;
    lock_list locks = {0};
    pacer_begin(&names->pacer, image->host);
    const struct lock_namer *namer = lock_namer_of(&image->runtime);
    void *heap = namer->open_heap(&image->runtime, process_image_live_thread(image));
    namer->list(heap, &image->locks.by_address, &locks);
    namer->close_heap(heap);
    pacer_end(&names->pacer, image->host);
    uint64_t now_ns = host_now_ns(image->host), rest_ns = names->pacer.next_ns - MIN(now_ns, names->pacer.next_ns);
    names->refresh_ns = now_ns + MAX(NS_PER_S, REFRESH_REST_FACTOR * rest_ns);
    names->listing++;
    /* The process has exited, and its last captures can do with what was listed before. */
    if (!locks.count)
        return;
    lock_list_deinit(&names->locks);
    map_deinit(&names->by_address);
    names->locks = locks;
    ARRAY_EACH(lock, &names->locks)
        map_put_pointer(&names->by_address, lock->runtime_address, lock);
}

/* What has been counted so far stays with the lock if this is its first real name. Otherwise its address has passed to
 * another lock. */
static void give_name(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                      uint64_t address, char *name)
{
    struct map *ids = &image->locks.ids_by_name;
    struct profile_lock *entry = known_lock_entry(ledger, lock);
    uint32_t text = profile_add_string(ledger->profile, name);
    if (text == entry->name)
        return;
    if (lock->lacks_symbol && !map_get(ids, lock_name_key(text, lock->kind))) {
        map_remove(ids, lock_name_key(entry->name, lock->kind));
        map_put(ids, lock_name_key(text, lock->kind), lock->id);
        entry->name = text;
        return;
    }
    known_lock_deselect(ledger, lock, host_now_ns(image->host));
    known_lock_add(ledger, image, &(struct lock){.runtime_address = address, .kind = lock->kind, .name = name});
    known_lock_reconsider(ledger, image, lock, host_now_ns(image->host));
}

void object_names_see(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                      uint64_t address)
{
    struct object_names *names = &image->locks.object_names;
    if (!lock_namer_of(&image->runtime) || lock->was_ordered || lock->was_claimed || lock->shared)
        return;
    /* A lock may be newer than the last listing, but not than one that follows its first sight. */
    lock->sure_listing = lock->sure_listing ?: names->listing + 1;
    bool may_be_new = !map_get(&names->by_address, address) && names->listing < lock->sure_listing;
    if (host_now_ns(image->host) >= names->refresh_ns || (may_be_new && pacer_is_due(&names->pacer, image->host)))
        list_locks(image);
    const struct lock *found = map_get_pointer(&names->by_address, address);
    if (TAKE_VALUE(lock->named_listing, names->listing) == names->listing || !found)
        return;
    AUTO_FREE char *name = numbered(names, found);
    give_name(ledger, image, lock, address, name);
    lock->lacks_symbol = false;
}

void object_names_number(struct object_names *names, lock_list *locks)
{
    CLEANUP(map_deinit) struct map counts = {0};
    ARRAY_EACH(lock, locks)
        map_put(&counts, hash_of(lock->name), map_get(&counts, hash_of(lock->name)) + 1);
    ARRAY_EACH(lock, locks) {
        if (map_get(&counts, hash_of(lock->name)) > 1)
            free(TAKE_VALUE(lock->name, numbered(names, lock)));
    }
}
