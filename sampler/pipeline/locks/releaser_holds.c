#include "sampler/pipeline/locks/releaser_holds.h"

#include "profile/analysis/hold_stacks.h"

enum {
    MAX_HOLD_STACKS = 64
};

/* A hold that is open for less than this is merely the one that the recording ended in. */
#define NOTABLE_HOLD_NS (250 * NS_PER_MS)

bool releaser_holds_are_wanted(const struct lock_ledger *ledger)
{
    return ledger->locks->lists_holds || ledger->locks->times_holds;
}

/* Many programs have a thread that waits for ever on a semaphore, for a signal that never comes. */
bool contention_counts_as_held(const struct lock_ledger *ledger, const struct contention *contention)
{
    const struct profile_lock *lock = &ledger->profile->locks.items[contention->lock];
    return !lock_traits(lock->kind)->may_be_signal || lock->has_releasers || ledger->locks->name_count;
}

/* The profile's thread for a holder that is not in the target. With no `wake`, it is not known at all. */
static uint32_t stranger_entry(struct lock_ledger *ledger, const struct contention *contention,
                               const struct wake_report *wake)
{
    struct profile *profile = ledger->profile;
    struct thread thread = {.pid = profile->locks.items[contention->lock].pid};
    if (wake && wake->waker_tid)
        thread = (struct thread){.pid = wake->waker_pid, .tid = wake->waker_tid};
    uint64_t key = map_key_of_pair((uint32_t)thread.pid, (uint32_t)thread.tid);
    if (!map_get(&ledger->releasers.strangers, key)) {
        const struct process_image *image = process_table_find(ledger->processes, thread.pid);
        thread.name = profile_add_string(profile, thread.tid ? wake->waker_name : FRAME_NAME_UNKNOWN);
        thread.process_name = image ? image->name : thread.name;
        map_put(&ledger->releasers.strangers, key, profile_add_thread(profile, &thread) + 1ULL);
    }
    return (uint32_t)map_get(&ledger->releasers.strangers, key) - 1;
}

/* As for a lock with an owner, half of the threshold must be proved. */
static bool is_long(const struct lock_ledger *ledger, const struct hold_report *report)
{
    uint64_t threshold_ns = ledger->locks->threshold_ns;
    return report->duration_ns >= threshold_ns && report->proved_ns >= threshold_ns / 2;
}

void releaser_holds_add_unreleased(struct lock_ledger *ledger, const struct contention *contention,
                                   enum hold_entry entry)
{
    if (!releaser_holds_are_wanted(ledger) || !contention->since_ns || !contention_counts_as_held(ledger, contention))
        return;
    struct hold_report report = {.is_open = true};
    contention_measure(contention, &ledger->releasers.history, 0, contention->since_ns, contention->seen_ns, &report);
    if (is_long(ledger, &report)) {
        struct hold hold = {
            .lock = contention->lock, .thread = stranger_entry(ledger, contention, NULL), .is_by_releaser = true};
        long_holds_enter(ledger, hold, &report, entry);
        if (contention->owner_pid && report.duration_ns >= NOTABLE_HOLD_NS)
            profile_add_passing_note(ledger->profile, "The kernel names pid %d as the owner of %s.",
                                     contention->owner_pid, profile_lock_name(ledger->profile, contention->lock));
    }
    free(report.waiters.items);
}

static uint32_t choose_stack(struct profile *profile, const struct blame *blame)
{
    uint32_t stacks[MAX_HOLD_STACKS];
    size_t count = 0, step = (blame->moments.count - blame->first_of_hold) / MAX_HOLD_STACKS + 1;
    for (size_t i = blame->first_of_hold; i < blame->moments.count; i += step)
        if (blame->moments.items[i].activity->stack.stack != STACK_EMPTY)
            stacks[count++] = blame->moments.items[i].activity->stack.stack;
    return stacks_mostly_shared(profile, stacks, count);
}

void releaser_holds_add(struct lock_ledger *ledger, const struct contention *contention, const struct blame *blame,
                        struct process_image *home, const struct event *event)
{
    pid_t tid = event->wake.waker_tid;
    /* With no sample of the releaser, nothing shows that it was not an owner, whose holds are listed anyway. */
    bool may_be_owner = home && !blame->moments.count &&
                        lock_kind_hides_some_holders(ledger->profile->locks.items[contention->lock].kind);
    if (!releaser_holds_are_wanted(ledger) || !blame->proved_ns || may_be_owner ||
        (home && !long_holds_want_thread(ledger, home, tid)))
        return;
    struct hold_report report = {.successor = event->tid};
    contention_measure(contention, &ledger->releasers.history, blame->earliest_ns, blame->proved_ns, event->ts_ns,
                       &report);
    ARRAY_KEEP(waiter, &report.waiters, waiter->tid != tid);
    if (is_long(ledger, &report)) {
        struct hold hold = {.lock = contention->lock,
                            .thread = home ? process_image_thread_entry(home, ledger->profile, tid)
                                           : stranger_entry(ledger, contention, &event->wake),
                            .stack = choose_stack(ledger->profile, blame),
                            .is_by_releaser = true};
        long_holds_enter(ledger, hold, &report, HOLD_FINAL);
    }
    free(report.waiters.items);
}
