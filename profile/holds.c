#include "profile/holds.h"

#include <sys/param.h>

#include "base/memory.h"

/* A call with its line left out. It is interned by its bytes. */
struct call {
    uint32_t path_of_caller;
    uint32_t name, place;
};

struct keyed_hold {
    uint64_t key;
    const struct hold *hold;
};

const struct waiter *hold_waiters(const struct profile *profile, const struct hold *hold)
{
    return hold->waiter_count ? &profile->waiters.items[hold->first_waiter] : NULL;
}

bool lock_total_is_used(const struct lock_total *total)
{
    return total->facts->held_ns || total->facts->waited_ns || total->hold_count;
}

static int compare_totals(const void *first, const void *second)
{
    const struct lock_total *a = first, *b = second;
    int order = COMPARE(b->facts->waited_ns, a->facts->waited_ns);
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

void lock_total_list_deinit(lock_total_list *totals)
{
    free(totals->items);
}

/* For each stack, a number that it shares with those that differ from it only in lines. */
static uint32_t *number_paths(const struct profile *profile)
{
    uint32_t *paths = must_zalloc(profile->stacks.count * sizeof *paths);
    CLEANUP(interner_deinit) struct interner calls = {0};
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        const struct stack_node *node = &profile->stacks.items[stack];
        const struct frame *frame = profile_frame(profile, node->frame);
        struct call call = {paths[node->caller], frame->name,
                            frame->kind == FRAME_PYTHON ? frame->file : frame->module};
        paths[stack] = interner_add(&calls, &call, sizeof call) + 1;
    }
    return paths;
}

static int compare_keyed_holds(const void *first, const void *second)
{
    const struct keyed_hold *a = first, *b = second;
    int order = COMPARE(a->key, b->key);
    order = order ?: COMPARE(a->hold->duration_ns, b->hold->duration_ns);
    return order ?: COMPARE(a->hold, b->hold);
}

/* `run` is sorted by duration. */
static struct culprit add_up(const struct profile *profile, const struct keyed_hold *run, size_t count)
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
        culprit.total_ns += hold->duration_ns;
        for (uint32_t waiter = 0; waiter < hold->waiter_count; waiter++)
            culprit.waited_ns += profile->waiters.items[hold->first_waiter + waiter].waited_ns;
    }
    return culprit;
}

static int compare_culprits(const void *first, const void *second)
{
    const struct culprit *a = first, *b = second;
    int order = COMPARE(b->waited_ns, a->waited_ns);
    order = order ?: COMPARE(b->total_ns, a->total_ns);
    order = order ?: COMPARE(a->lock, b->lock);
    return order ?: COMPARE(a->stack, b->stack);
}

culprit_list holds_by_culprit(const struct profile *profile)
{
    size_t count = profile->holds.count;
    AUTO_FREE uint32_t *paths = number_paths(profile);
    AUTO_FREE struct keyed_hold *keyed = must_zalloc((count + 1) * sizeof *keyed);
    for (size_t i = 0; i < count; i++) {
        const struct hold *hold = &profile->holds.items[i];
        keyed[i] =
            (struct keyed_hold){map_key_of_pair(profile->locks.items[hold->lock].name, paths[hold->stack]), hold};
    }
    array_sort(keyed, count, sizeof *keyed, compare_keyed_holds);

    culprit_list culprits = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && keyed[end].key == keyed[start].key)
            end++;
        ARRAY_PUSH(&culprits, add_up(profile, keyed + start, end - start));
    }
    ARRAY_SORT(&culprits, compare_culprits);
    return culprits;
}

void culprit_list_deinit(culprit_list *culprits)
{
    free(culprits->items);
}
