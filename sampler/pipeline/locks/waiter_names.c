#include "sampler/pipeline/locks/waiter_names.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/pipeline/locks/known_locks.h"
#include "symbolize/locks/waits/functions.h"

enum {
    MAX_VOTES = 200, /* After this many waiters, a lock keeps its name. */
    MAX_CANDIDATES = 16,
    MAX_NUMBERED_NAMES = 1 << 16,
};

static bool may_rename(const struct lock_ledger *ledger, const struct known_lock *lock)
{
    /* A dump is of one instant, in which only its address tells a lock from the others of its function. */
    if (!lock->lacks_symbol || lock->was_ordered || lock->was_claimed || ledger->sampling->is_single_sweep)
        return false;
    bool may_have_been_shown = ledger->cut_ns || (ledger->locks->on_hold && ledger->profile->holds.count);
    return lock->vote_count < (may_have_been_shown ? 1 : MAX_VOTES);
}

bool waiter_names_need_stack(const struct lock_ledger *ledger, const struct process_image *image,
                             const struct known_lock *lock)
{
    return !lock || (may_rename(ledger, lock) && lock->is_selected) ||
           (image->locks.awaits_waiters && !lock->was_claimed);
}

const struct lock *waiter_names_find_range(const struct process_image *image, uint64_t address)
{
    ARRAY_EACH(range, &image->locks.named_ranges) {
        if (address - range->runtime_address < range->word_size)
            return range;
    }
    return NULL;
}

static struct name_candidate *vote(struct known_lock *lock, const char *name)
{
    lock->vote_count++;
    ARRAY_EACH(candidate, &lock->candidates) {
        if (strcmp(candidate->name, name) == 0) {
            candidate->vote_count++;
            return candidate;
        }
    }
    if (lock->candidates.count == MAX_CANDIDATES)
        return NULL;
    ARRAY_PUSH(&lock->candidates, (struct name_candidate){.name = must_strdup(name), .vote_count = 1});
    return &lock->candidates.items[lock->candidates.count - 1];
}

/* The first by name of the functions that wait often. The one that waits most would be a toss-up between equals. */
static struct name_candidate *elect(const struct known_lock *lock)
{
    const unsigned least_share = 5;
    unsigned most = 0;
    ARRAY_EACH(candidate, &lock->candidates) {
        most = MAX(most, candidate->vote_count);
    }
    struct name_candidate *first = NULL;
    ARRAY_EACH(candidate, &lock->candidates) {
        if (candidate->vote_count * least_share > most && (!first || strcmp(candidate->name, first->name) < 0))
            first = candidate;
    }
    return first;
}

static void give_name(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                      struct name_candidate *candidate)
{
    /* The first process to name a shared lock does so for all. */
    if (lock->shared && !TAKE_VALUE(lock->shared->has_namer, true))
        lock->names_shared = true;
    if (lock->shared && !lock->names_shared)
        return;
    struct map *counts = &image->locks.counts_by_name;
    uint64_t key = counts->count < MAX_NUMBERED_NAMES ? hash_bytes(candidate->name, strlen(candidate->name)) | 1 : 2;
    if (!candidate->number)
        map_put(counts, key, candidate->number = map_get(counts, key) + 1);
    AUTO_FREE char *name = candidate->number > 1 ? must_format("%s#%ju", candidate->name, (uintmax_t)candidate->number)
                                                 : must_strdup(candidate->name);
    known_lock_entry(ledger, lock)->name = profile_add_string(ledger->profile, name);
}

/* The number in "lock@f#2" depends on the order in which locks are met, so such a name stands for all of them. */
static bool is_asked_for(struct lock_ledger *ledger, const char *name)
{
    bool is_asked = false;
    for (size_t i = 0; name && i < ledger->locks->name_count; i++) {
        AUTO_FREE char *pattern = lock_name_without_number(ledger->locks->names[i]);
        if (lock_name_needs_waiter(pattern) && lock_name_covers(pattern, name))
            map_put(&ledger->met_names, i + 1, is_asked = true);
    }
    return is_asked;
}

static void claim(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock, uint64_t address)
{
    lock->was_claimed = true;
    known_lock_reconsider(ledger, image, lock, host_now_ns(image->host));
    if (lock_kind_holder(lock->kind) == HOLDER_OWNER_FIELD)
        ARRAY_PUSH(&image->locks.recognised, (struct lock){.runtime_address = address, .kind = lock->kind});
}

void waiter_names_see(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                      const struct known_thread *thread, uint64_t address, const char *kernel_name)
{
    if (lock->was_claimed || lock->was_ordered || lock_kind_is_global(lock->kind))
        return;
    const struct lock *range = waiter_names_find_range(image, address);
    if (range) {
        if (range->runtime_address == address)
            known_lock_entry(ledger, lock)->name = profile_add_string(ledger->profile, range->name);
        /* If its address could not be read before, it can now. */
        image->locks.has_new_code |= TAKE_VALUE(image->locks.has_unread_address, false);
        claim(ledger, image, lock, address);
        return;
    }
    bool is_renamed = may_rename(ledger, lock);
    if (!is_renamed && !image->locks.awaits_waiters)
        return;
    const char *function = wait_traits(thread->wait_kind)->is_lock_like
                               ? waiting_function_caller(ledger->profile, thread->last.stack)
                               : NULL;
    const char *prefix = thread->wait_kind == WAIT_SEMAPHORE ? SEMAPHORE_BY_FUNCTION_PREFIX : LOCK_BY_FUNCTION_PREFIX;
    AUTO_FREE char *name = function ? must_format("%s%s", prefix, function) : NULL;
    if (is_asked_for(ledger, kernel_name)) {
        if (lock->lacks_symbol)
            known_lock_entry(ledger, lock)->name = profile_add_string(ledger->profile, kernel_name);
        claim(ledger, image, lock, address);
        return;
    }
    /* Many a runtime's lock is a semaphore inside, so it answers to that name too. */
    AUTO_FREE char *alias =
        function && lock->kind == LOCK_OBJECT ? must_format(SEMAPHORE_BY_FUNCTION_PREFIX "%s", function) : NULL;
    bool is_claimed = is_asked_for(ledger, name) || is_asked_for(ledger, alias);
    struct name_candidate *candidate =
        name && lock->lacks_symbol && (is_renamed || is_claimed) ? vote(lock, name) : NULL;
    if (candidate)
        give_name(ledger, image, lock, is_claimed ? candidate : elect(lock));
    if (is_claimed)
        claim(ledger, image, lock, address);
}
