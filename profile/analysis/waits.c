#include "profile/analysis/waits.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/analysis/hold_stacks.h"
#include "profile/analysis/holds.h"

/* By lock: whether its listed holds explain under three quarters of the waiting for it. The caller frees it. */
static bool *find_unexplained(const struct profile *profile)
{
    AUTO_FREE uint64_t *explained_ns = must_zalloc(profile->locks.count * sizeof *explained_ns);
    ARRAY_EACH(hold, &profile->holds) {
        for (uint32_t i = 0; i < hold->waiter_count && hold_has_holder(profile, hold); i++)
            explained_ns[hold->lock] += hold_waiters(profile, hold)[i].waited_ns;
    }
    bool *is_unexplained = must_zalloc(profile->locks.count);
    for (size_t lock = 0; lock < profile->locks.count; lock++)
        is_unexplained[lock] = explained_ns[lock] < profile->locks.items[lock].waited_ns / 4 * 3;
    return is_unexplained;
}

static int compare_sites(const void *first, const void *second)
{
    const struct wait_site *a = first, *b = second;
    return COMPARE(b->waited_ns, a->waited_ns) ?: COMPARE(a->lock, b->lock) ?: COMPARE(a->stack, b->stack);
}

wait_site_list waits_by_site(const struct profile *profile)
{
    AUTO_FREE uint32_t *paths = stacks_without_lines(profile);
    AUTO_FREE bool *is_unexplained = find_unexplained(profile);
    CLEANUP(map_deinit) struct map places = {0}, locks = {0}, threads = {0}, heaviest = {0};
    wait_site_list sites = {0};
    ARRAY_EACH(sample, &profile->samples) {
        const struct profile_lock *lock = &profile->locks.items[sample->waits_for];
        const char *name = profile_string(profile, lock->name);
        /* In a profile of holders, a sample is of the lock that is held, and there may be several of one instant. */
        if (sample->waits_for == LOCK_NONE || !lock->waited_ns || lock_kind_is_global(lock->kind) ||
            profile->lock_role == LOCK_ROLE_HOLDER)
            continue;
        uint32_t group = text_starts_with(name, LOCK_FUTEX_PREFIX) ? UINT32_MAX : lock->name;
        uint64_t key = map_key_of_pair(group, paths[sample->stack]);
        struct wait_site *site = MAP_ITEM(&places, key, &sites, (struct wait_site){0});
        size_t place = (size_t)(site - sites.items);
        uint64_t waited_ns = (uint64_t)(sample->weight * profile->ns_per_weight);
        site->waited_ns += waited_ns;
        site->lock_count += map_add(&locks, map_key_of_pair((uint32_t)place, sample->waits_for));
        site->thread_count += map_add(&threads, map_key_of_pair((uint32_t)place, sample->thread));
        site->is_unexplained |= is_unexplained[sample->waits_for];
        if (waited_ns >= map_get(&heaviest, place)) {
            map_put(&heaviest, place, waited_ns + 1);
            site->lock = sample->waits_for;
            site->stack = sample->stack;
        }
    }
    ARRAY_SORT(&sites, compare_sites);
    return sites;
}
