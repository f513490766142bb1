#include "profile/analysis/holds.h"

#include <sys/param.h>

#include "base/memory.h"
#include "profile/analysis/hold_stacks.h"
#include "profile/names/identity.h"
#include "profile/thread_samples.h"

struct keyed_hold {
    uint64_t key;
    const struct hold *hold;
};

const struct waiter *hold_waiters(const struct profile *profile, const struct hold *hold)
{
    return hold->waiter_count ? &profile->waiters.items[hold->first_waiter] : NULL;
}

bool hold_has_holder(const struct profile *profile, const struct hold *hold)
{
    return !hold->is_by_releaser || profile->threads.items[hold->thread].tid;
}

const char *hold_evidence(const struct profile *profile, const struct hold *hold)
{
    if (!hold->is_by_releaser)
        return "owner";
    return hold_has_holder(profile, hold) ? "releaser" : "none";
}

static void mark_sample(struct profile *profile, struct sample *sample, uint32_t lock)
{
    for (uint32_t set = sample->held; set != LOCK_SET_EMPTY; set = profile->lock_sets.items[set].rest)
        if (profile->lock_sets.items[set].lock == lock)
            return;
    if (sample->waits_for != lock)
        sample->held = profile_add_lock_set(profile, sample->held, lock);
}

void holds_mark_releasers(struct profile *profile)
{
    if (!profile->has_timeline || profile->lock_role != LOCK_ROLE_ANY || !profile->holds.count)
        return;
    CLEANUP(thread_samples_deinit) struct thread_samples groups;
    thread_samples_init(&groups, profile);
    struct sample *samples = profile->samples.items;
    ARRAY_EACH(hold, &profile->holds) {
        if (!hold->is_by_releaser)
            continue;
        /* Only the part that is sure to have been held. */
        uint64_t from_ns = hold->ts_ns + (hold->began_earlier ? 0 : hold->error_ns);
        uint32_t end = thread_samples_first_from(&groups, profile, hold->thread, hold->ts_ns + hold->duration_ns);
        for (uint32_t i = thread_samples_first_from(&groups, profile, hold->thread, from_ns); i < end; i++)
            mark_sample(profile, &samples[groups.indices[i]], hold->lock);
    }
}

bool lock_total_is_used(const struct lock_total *total)
{
    return total->facts->held_ns || total->facts->waited_ns || total->hold_count;
}

static int compare_totals(const void *first, const void *second)
{
    const struct lock_total *a = first, *b = second;
    /* Idle threads wait longer than any victim does. */
    int order = COMPARE(b->facts->is_watched && lock_total_is_used(b), a->facts->is_watched && lock_total_is_used(a));
    order = order ?: COMPARE(b->facts->waited_ns, a->facts->waited_ns);
    order = order ?: COMPARE(b->held_fraction, a->held_fraction);
    order = order ?: COMPARE(b->hold_count, a->hold_count);
    return order ?: COMPARE(a->lock, b->lock);
}

lock_total_list holds_by_lock(const struct profile *profile)
{
    AUTO_FREE struct lock_total *by_id = must_zalloc(profile->locks.count * sizeof *by_id);
    ARRAY_EACH(hold, &profile->holds) {
        by_id[hold->lock].hold_count++;
        by_id[hold->lock].longest_ns = MAX(by_id[hold->lock].longest_ns, hold->duration_ns);
    }
    lock_total_list totals = {0};
    for (uint32_t id = LOCK_NONE + 1; id < profile->locks.count; id++) {
        const struct profile_lock *lock = &profile->locks.items[id];
        struct lock_total *total = &by_id[id];
        total->lock = id;
        total->facts = lock;
        /* The held time comes in whole periods, so it can overshoot. */
        if (lock->watched_ns)
            total->held_fraction = (double)MIN(lock->held_ns, lock->watched_ns) / (double)lock->watched_ns;
        if (!lock->is_unsure || lock_total_is_used(total))
            ARRAY_PUSH(&totals, *total);
    }
    ARRAY_SORT(&totals, compare_totals);
    return totals;
}

uint32_t hold_own_stack(const struct profile *profile, const struct hold *hold, bool only_interpreted)
{
    for (uint32_t rest = hold->stack; rest != STACK_EMPTY; rest = profile->stacks.items[rest].caller) {
        const struct frame *frame = profile_leaf(profile, rest);
        if (identity_is_collector(profile, frame))
            return rest;
        if (!identity_is_runtime(profile, frame) && (!only_interpreted || frame->kind == FRAME_INTERPRETED))
            return rest;
    }
    return hold->stack;
}

static uint64_t key_of(const struct profile *profile, const struct hold *hold, uint32_t path)
{
    return map_key_of_pair(profile->locks.items[hold->lock].name, path);
}

/* A hold whose stack ends in a frame with no line was seen in several calls of that function. So the lock is taken
 * there or further out, and the holds that were caught in just one of those calls are the same code's. */
static struct map find_spanning(const struct profile *profile, const uint32_t *paths)
{
    struct map spanning = {0};
    ARRAY_EACH(hold, &profile->holds) {
        if (hold->stack != STACK_EMPTY && !profile_leaf(profile, hold->stack)->line &&
            !identity_is_runtime(profile, profile_leaf(profile, hold->stack)) &&
            !profile_lock_is_global(profile, hold->lock))
            map_put(&spanning, key_of(profile, hold, paths[hold->stack]), true);
    }
    return spanning;
}

static uint64_t find_culprit(const struct profile *profile, const struct hold *hold, const uint32_t *paths,
                             const struct map *spanning)
{
    /* An interpreter's global lock is held on behalf of interpreted code, whatever native code that calls. */
    uint32_t stack = hold_own_stack(profile, hold, profile_lock_is_global(profile, hold->lock));
    for (uint32_t rest = stack; rest != STACK_EMPTY; rest = profile->stacks.items[rest].caller)
        if (map_get(spanning, key_of(profile, hold, paths[rest])))
            stack = rest;
    return key_of(profile, hold, paths[stack]);
}

/* The calls, from the root, that two stacks share. In `paths` a caller's number is below its callees', so the stack
 * with the greater number cannot be part of the other. */
static uint32_t shared_part(const struct profile *profile, const uint32_t *paths, uint32_t stack, uint32_t other)
{
    while (paths[stack] != paths[other]) {
        uint32_t *later = paths[stack] > paths[other] ? &stack : &other;
        *later = profile->stacks.items[*later].caller;
    }
    return stack;
}

static int compare_keyed_holds(const void *first, const void *second)
{
    const struct keyed_hold *a = first, *b = second;
    int order = COMPARE(a->key, b->key);
    order = order ?: COMPARE(a->hold->duration_ns, b->hold->duration_ns);
    return order ?: COMPARE(a->hold, b->hold);
}

/* `run` is sorted by duration. */
static struct culprit add_up(const struct profile *profile, const uint32_t *paths, const struct keyed_hold *run,
                             size_t count)
{
    const struct hold *longest = run[count - 1].hold;
    struct culprit culprit = {
        .lock = longest->lock,
        .stack = longest->stack,
        .count = count,
        .median_ns = (run[(count - 1) / 2].hold->duration_ns + run[count / 2].hold->duration_ns) / 2,
        .p99_ns = run[(count * 99 + 99) / 100 - 1].hold->duration_ns,
        .longest_ns = longest->duration_ns,
    };
    for (size_t i = 0; i < count; i++) {
        const struct hold *hold = run[i].hold;
        culprit.stack = shared_part(profile, paths, culprit.stack, hold->stack);
        culprit.total_ns += hold->duration_ns;
        for (uint32_t waiter = 0; waiter < hold->waiter_count; waiter++)
            culprit.waited_ns += hold_waiters(profile, hold)[waiter].waited_ns;
    }
    culprit.harm_ns = profile_lock_is_loop(profile, culprit.lock) ? culprit.total_ns : culprit.waited_ns;
    return culprit;
}

static int compare_culprits(const void *first, const void *second)
{
    const struct culprit *a = first, *b = second;
    int order = COMPARE(b->harm_ns, a->harm_ns);
    order = order ?: COMPARE(b->total_ns, a->total_ns);
    order = order ?: COMPARE(a->lock, b->lock);
    return order ?: COMPARE(a->stack, b->stack);
}

culprit_list holds_by_culprit(const struct profile *profile)
{
    size_t count = profile->holds.count;
    AUTO_FREE uint32_t *paths = stacks_without_lines(profile);
    CLEANUP(map_deinit) struct map spanning = find_spanning(profile, paths);
    AUTO_FREE struct keyed_hold *keyed = must_zalloc((count + 1) * sizeof *keyed);
    for (size_t i = 0; i < count; i++) {
        const struct hold *hold = &profile->holds.items[i];
        keyed[i] = (struct keyed_hold){find_culprit(profile, hold, paths, &spanning), hold};
    }
    array_sort(keyed, count, sizeof *keyed, compare_keyed_holds);

    culprit_list culprits = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && keyed[end].key == keyed[start].key)
            end++;
        ARRAY_PUSH(&culprits, add_up(profile, paths, keyed + start, end - start));
    }
    ARRAY_SORT(&culprits, compare_culprits);
    return culprits;
}
