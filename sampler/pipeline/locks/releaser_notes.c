#include "sampler/pipeline/locks/releaser_notes.h"

#include "base/memory.h"

/* Each recording ends in the middle of some hold, which needs no explaining. */
#define NOTABLE_SHARE 0.05

struct contended_time {
    uint64_t weight, lapses[LAPSE_COUNT];
};

static struct contended_time *time_of(struct lock_ledger *ledger, uint32_t lock)
{
    return map_get_or_zalloc(&ledger->releasers.totals, lock, sizeof(struct contended_time));
}

void releaser_notes_count(struct lock_ledger *ledger, uint32_t lock, uint64_t weight)
{
    if (weight)
        time_of(ledger, lock)->weight += weight;
}

void releaser_notes_count_lapse(struct lock_ledger *ledger, uint32_t lock, enum lapse lapse, uint64_t weight)
{
    if (weight)
        time_of(ledger, lock)->lapses[lapse] += weight;
}

/* One of the counts, over all locks. */
struct sum {
    uint64_t weight, greatest_weight;
    uint32_t greatest_lock;
    size_t lock_count;
};

static void add_to_sum(struct sum *sum, uint32_t lock, uint64_t weight)
{
    sum->weight += weight;
    sum->lock_count += weight > 0;
    if (weight > sum->greatest_weight) {
        sum->greatest_weight = weight;
        sum->greatest_lock = lock;
    }
}

static char *name_locks(const struct lock_ledger *ledger, const struct sum *sum)
{
    const char *name = profile_lock_name(ledger->profile, sum->greatest_lock);
    /* A count for each segment would make as many notes. */
    return sum->lock_count > 1 && !ledger->sampling->is_endless
               ? must_format("%s and %zu more", name, sum->lock_count - 1)
               : must_strdup(name);
}

static char *explain(const struct lock_ledger *ledger, enum lapse lapse)
{
    pid_t pid = ledger->releasers.outsider_pid;
    if (lapse == LAPSE_NOT_RELEASED)
        return must_strdup("no thread was seen to release it. The waits timed out, or had not ended");
    if (lapse == LAPSE_FORGOTTEN)
        return must_strdup("the hold outlasted what perfspy remembers of each thread. A lower --rate reaches further");
    if (!pid)
        return must_strdup("the thread that released it has no sample of that time");
    if (ledger->sampling->is_endless)
        return must_strdup("a process that is not in the target released it. Add it with --pid or --subprocesses");
    return must_format("pid %d released it, and is not in the target. Add it with --pid or --subprocesses", pid);
}

static void add_overview(struct lock_ledger *ledger, const struct sum *all, const struct sum *lapses)
{
    static const char method[] =
        "the holder is taken to be the thread that next wakes a waiter, and is seen only while "
        "a thread waits";
    if (ledger->sampling->is_endless) {
        profile_add_note(ledger->profile, "Where a lock records no owner, %s.", method);
        return;
    }
    double ms_per_weight = 1e3 / ledger->sampling->rate_hz;
    uint64_t unknown_weight =
        lapses[LAPSE_NOT_RELEASED].weight + lapses[LAPSE_NOT_SAMPLED].weight + lapses[LAPSE_FORGOTTEN].weight;
    AUTO_FREE char *names = name_locks(ledger, all);
    profile_add_note(ledger->profile,
                     "For %s, %s. Of those %.0f ms, %.0f were [handing over] and nobody's hold, and for %.0f the "
                     "holder is not known.",
                     names, method, (double)all->weight * ms_per_weight,
                     (double)lapses[LAPSE_HANDING_OVER].weight * ms_per_weight, (double)unknown_weight * ms_per_weight);
}

void releaser_notes_add(struct lock_ledger *ledger)
{
    struct sum all = {0}, lapses[LAPSE_COUNT] = {0};
    MAP_EACH(entry, &ledger->releasers.totals) {
        AUTO_FREE struct contended_time *time = entry->pointer;
        const struct profile_lock *lock = &ledger->profile->locks.items[entry->key];
        if (lock_kind_is_guarded(lock->kind) && !lock->has_releasers)
            continue;
        add_to_sum(&all, (uint32_t)entry->key, time->weight);
        for (enum lapse lapse = 0; lapse < LAPSE_COUNT; lapse++)
            add_to_sum(&lapses[lapse], (uint32_t)entry->key, time->lapses[lapse]);
    }
    map_deinit(&ledger->releasers.totals);
    /* A profile of waiters makes no claim about holders. */
    if (ledger->locks->role == LOCK_ROLE_WAITER)
        return;
    if (all.weight)
        add_overview(ledger, &all, lapses);
    for (enum lapse lapse = LAPSE_HANDING_OVER + 1; lapse < LAPSE_COUNT; lapse++) {
        if ((double)lapses[lapse].weight <= NOTABLE_SHARE * (double)all.weight)
            continue;
        AUTO_FREE char *names = name_locks(ledger, &lapses[lapse]);
        AUTO_FREE char *reason = explain(ledger, lapse);
        profile_add_passing_note(ledger->profile, "Threads waited for %s while its holder is not known: %s.", names,
                                 reason);
    }
    ledger->releasers.outsider_pid = 0;
}
