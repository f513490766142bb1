#include "sampler/pipeline/locks/image_locks.h"

#include "base/memory.h"
#include "bpf/lock_addresses.h"
#include "sampler/pipeline/process_image.h"

static void known_lock_free(struct known_lock *lock)
{
    if (lock->shared) {
        lock->shared->user_count--;
        lock->shared->watched.watcher_count -= lock->is_selected;
    }
    ARRAY_FREE(candidate, &lock->candidates, free(candidate->name));
    free(lock->sightings.items);
    free(lock->open_hold.waiters.items);
    free(lock);
}

void image_locks_deinit(struct image_locks *locks)
{
    object_names_deinit(&locks->object_names);
    lock_lookups_deinit(&locks->lookups);
    MAP_FREE(&locks->by_address, known_lock_free);
    map_deinit(&locks->ids_by_name);
    free(locks->ownerless.items);
    free(locks->recognised.items);
    MAP_FREE(&locks->waits_by_tid, free);
    map_deinit(&locks->waiting_functions);
    map_deinit(&locks->counts_by_name);
    lock_list_deinit(&locks->named_ranges);
}

static void mark_those_of_threads(const struct process_image *image)
{
    MAP_EACH(entry, &image->threads) {
        struct known_thread *thread = entry->pointer;
        ARRAY_EACH(lock, &thread->holds) {
            (*lock)->is_in_use = true;
        }
        if (thread->waits_for)
            thread->waits_for->is_in_use = true;
    }
    ARRAY_EACH(lock, &image->locks.ownerless) {
        (*lock)->is_in_use = true;
    }
}

static bool stays(struct known_lock *lock)
{
    return TAKE_VALUE(lock->is_in_use, false) || lock->was_ordered || lock->was_adopted || lock->is_running ||
           lock_kind_is_global(lock->kind);
}

void image_locks_forget_unused(struct process_image *image)
{
    /* This few may all be watched still, and an idle lock's watched time counts too. */
    if (image->locks.by_address.count <= LOCKS_MAX_COUNT)
        return;
    mark_those_of_threads(image);
    MAP_KEEP(entry, &image->locks.by_address, stays(entry->pointer), known_lock_free);
}

void image_locks_renumber(struct process_image *image, struct copier *copier)
{
    map_deinit(&image->locks.waiting_functions);
    map_deinit(&image->locks.ids_by_name);
    MAP_EACH(entry, &image->locks.waits_by_tid) {
        copier_rename_sample(copier, entry->pointer);
    }
    MAP_EACH(entry, &image->locks.by_address) {
        struct known_lock *lock = entry->pointer;
        lock->id = copier_lock(copier, lock->id);
        if (lock->shared)
            lock->shared->id = lock->id;
        else
            map_put(&image->locks.ids_by_name, lock_name_key(copier->to->locks.items[lock->id].name, lock->kind),
                    lock->id);
        ARRAY_EACH(sighting, &lock->sightings) {
            sighting->stack = copier_stack(copier, sighting->stack);
            sighting->task = copier_string(copier, sighting->task);
        }
    }
}
