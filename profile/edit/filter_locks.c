#include "profile/edit/filter_parts.h"

#include "base/memory.h"
#include "profile/analysis/holds.h"

enum {
    MAX_LISTED_LOCKS = 20
};

/* By lock, for the caller to free. Waits are noted for any lock, and holders only for those that were watched. An
 * import may tell no more of a lock than that it has samples. */
static bool *find_tracked(const struct profile *profile, enum lock_role role)
{
    bool *is_tracked = must_zalloc(profile->locks.count);
    for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count; lock++)
        is_tracked[lock] =
            profile->locks.items[lock].is_watched || (role == LOCK_ROLE_WAITER && profile->locks.items[lock].waited_ns);
    for (size_t i = 0; profile->lock_role == role && i < profile->samples.count; i++)
        is_tracked[profile->samples.items[i].lock] = true;
    for (size_t i = 0; role == LOCK_ROLE_WAITER && i < profile->samples.count; i++)
        is_tracked[profile->samples.items[i].waits_for] = true;
    return is_tracked;
}

/* Each name once; NULL if there are none. */
static char *list_tracked(const struct profile *profile, const bool *is_tracked)
{
    CLEANUP(map_deinit) struct map listed = {0};
    char *list = NULL;
    for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count && listed.count <= MAX_LISTED_LOCKS; lock++) {
        if (!is_tracked[lock] || !map_add(&listed, profile->locks.items[lock].name))
            continue;
        const char *word = listed.count > MAX_LISTED_LOCKS ? "..." : profile_lock_name(profile, lock);
        must_append(&list, "%s%s", list ? ", " : "", word);
    }
    return list;
}

static struct error *not_tracked(const struct profile *profile, const bool *is_tracked, const char *name)
{
    AUTO_FREE char *tracked = list_tracked(profile, is_tracked);
    const char *wanted = name ? name : "NAME";
    if (!tracked)
        return error_hint(error_new("the profile tracked no lock"),
                          "Record with --track-lock %s, into a .perfspy file.", wanted);
    return error_hint(error_new("the profile did not track a lock called %s", wanted),
                      "It tracked %s. For another, record with --track-lock NAME.", tracked);
}

static bool select_unnamed(const struct profile *profile, const bool *is_tracked, bool *is_selected)
{
    CLEANUP(map_deinit) struct map has_global = {0}; /* By pid. */
    for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count; lock++)
        if (profile->locks.items[lock].is_watched && profile_lock_is_global(profile, lock))
            map_put(&has_global, (uint32_t)profile->locks.items[lock].pid, 1);
    bool has_any = false;
    for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count; lock++) {
        const struct profile_lock *entry = &profile->locks.items[lock];
        bool is_beside_global = map_get(&has_global, (uint32_t)entry->pid) && !profile_lock_is_global(profile, lock) &&
                                !lock_kind_is_guarded(entry->kind);
        has_any |= is_selected[lock] = is_tracked[lock] && !is_beside_global && !profile_lock_is_loop(profile, lock);
    }
    return has_any;
}

static bool matches(const struct filter *filter, const char *pattern, const struct profile *profile, size_t lock)
{
    return filter->lock_matches(pattern, profile_lock_name(profile, lock)) ||
           (profile_lock_is_global(profile, lock) && filter->lock_matches(pattern, GIL_NAME));
}

static struct error *select_locks(const struct filter *filter, const struct profile *profile, bool *is_selected)
{
    AUTO_FREE bool *is_tracked = find_tracked(profile, filter->lock_role);
    if (!filter->locks.count)
        return select_unnamed(profile, is_tracked, is_selected) ? NULL : not_tracked(profile, is_tracked, NULL);
    ARRAY_EACH(pattern, &filter->locks) {
        bool is_found = false;
        for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count; lock++)
            if (is_tracked[lock] && matches(filter, *pattern, profile, lock))
                is_found = is_selected[lock] = true;
        if (!is_found)
            return not_tracked(profile, is_tracked, *pattern);
    }
    return NULL;
}

static void add_sample_of(struct profile *profile, struct sample sample, uint32_t lock, const bool *is_selected)
{
    if (!is_selected[lock])
        return;
    sample.lock = lock;
    sample.held = LOCK_SET_EMPTY;
    profile_add_sample(profile, &sample);
}

/* A thread that holds two locks gives a sample of each, so this cannot be done in place. */
static void keep_samples(struct profile *profile, enum lock_role role, const bool *is_selected)
{
    size_t count;
    AUTO_FREE struct sample *samples = profile_take_samples(profile, &count);
    const struct lock_set_node *sets = profile->lock_sets.items;
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &samples[i];
        if (profile->lock_role == role)
            add_sample_of(profile, *sample, sample->lock, is_selected);
        else if (role == LOCK_ROLE_WAITER)
            add_sample_of(profile, *sample, sample->waits_for, is_selected);
        else
            for (uint32_t set = sample->held; set != LOCK_SET_EMPTY; set = sets[set].rest)
                add_sample_of(profile, *sample, sets[set].lock, is_selected);
    }
}

struct error *filter_apply_locks(const struct filter *filter, struct profile *profile)
{
    enum lock_role role = filter->lock_role;
    bool has_other_role = profile->lock_role != LOCK_ROLE_ANY && profile->lock_role != role;
    /* A file from `locks` has samples of waiters, but what it is about is its holds. */
    if (has_other_role && role == LOCK_ROLE_HOLDER && profile->holds.count)
        profile_add_note(profile, "Only the long holds are kept, as the samples are of threads that waited.");
    else if (has_other_role)
        return error_hint(error_new("the profile has only the threads that %s a lock",
                                    role == LOCK_ROLE_HOLDER ? "waited for" : "held"),
                          "Record with --track-lock NAME, which keeps both holders and waiters.");
    /* An import that has no samples may not name its lock. */
    if (profile->lock_role == role && (!filter->locks.count || profile->locks.count == LOCK_NONE + 1))
        return NULL;
    AUTO_FREE bool *is_selected = must_zalloc(profile->locks.count);
    TRY(select_locks(filter, profile, is_selected));
    holds_mark_releasers(profile);
    keep_samples(profile, role, is_selected);
    profile->lock_role = role;
    ARRAY_KEEP(hold, &profile->holds, is_selected[hold->lock]);
    /* The holders of the others are gone, so a later filter must not take them for locks that were never held. */
    for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count; lock++)
        profile->locks.items[lock].is_watched &= is_selected[lock];
    return NULL;
}
