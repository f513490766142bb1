#include "sampler/pipeline/locks/long_holds.h"

#include <string.h>

#include "base/clock.h"
#include "profile/analysis/hold_stacks.h"

enum {
    MAX_SIGHTINGS = 64
};

/* The older a hold is, the further apart its sightings are kept, or its last moments would outvote the rest. */
static bool is_too_soon(const struct known_lock *lock, const struct sighting *sighting)
{
    if (lock->open_holder != sighting->tid || !lock->sightings.count || sighting->ts_ns <= lock->open_hold.start_ns)
        return false;
    uint64_t gap_ns = sighting->ts_ns - lock->sightings.items[lock->sightings.count - 1].ts_ns;
    return gap_ns < (sighting->ts_ns - lock->open_hold.start_ns) / (MAX_SIGHTINGS * 3 / 4);
}

void long_holds_add_sighting(struct known_lock *lock, struct sighting sighting)
{
    if (is_too_soon(lock, &sighting))
        return;
    /* Drop every other capture, so that the rest still span a long hold. */
    if (lock->sightings.count == MAX_SIGHTINGS) {
        for (size_t i = 0; i < MAX_SIGHTINGS / 2; i++)
            lock->sightings.items[i] = lock->sightings.items[2 * i + 1];
        lock->sightings.count /= 2;
    }
    ARRAY_PUSH(&lock->sightings, sighting);
}

static bool is_during(const struct sighting *sighting, pid_t tid, const struct hold_report *report)
{
    return sighting->tid == tid && sighting->ts_ns - report->start_ns <= report->duration_ns &&
           sighting->stack != STACK_EMPTY;
}

/* The ends of a hold are estimates, so a sighting near one may be of the callback before or after. */
static void describe_callback(const struct known_lock *lock, pid_t tid, const struct hold_report *report,
                              struct hold *hold)
{
    uint32_t tasks[MAX_SIGHTINGS], states[MAX_SIGHTINGS];
    size_t count = 0;
    ARRAY_EACH(sighting, &lock->sightings) {
        if (!is_during(sighting, tid, report))
            continue;
        tasks[count] = sighting->task;
        states[count++] = sighting->state + 1;
    }
    hold->task = stacks_commonest(tasks, count);
    hold->state = stacks_commonest(states, count);
}

static uint32_t choose_stack(struct profile *profile, const struct known_lock *lock, pid_t tid,
                             const struct hold_report *report)
{
    uint32_t stacks[MAX_SIGHTINGS];
    size_t count = 0;
    ARRAY_EACH(sighting, &lock->sightings) {
        if (is_during(sighting, tid, report))
            stacks[count++] = sighting->stack;
    }
    /* No function takes the GIL, so the caller of all that ran under it would tell nothing. */
    return lock_kind_is_global(lock->kind) ? stacks_commonest(stacks, count)
                                           : stacks_mostly_shared(profile, stacks, count);
}

static int compare_waits(const void *a, const void *b)
{
    return COMPARE(((const struct waiter *)b)->waited_ns, ((const struct waiter *)a)->waited_ns);
}

bool long_holds_want_thread(const struct lock_ledger *ledger, struct process_image *image, pid_t tid)
{
    return !ledger->processes->threads->glob_count || process_image_thread(image, tid)->is_wanted;
}

void long_holds_enter(struct lock_ledger *ledger, struct hold hold, const struct hold_report *report,
                      enum hold_entry entry)
{
    const struct lock_options *options = ledger->locks;
    struct profile *profile = ledger->profile;
    if (entry == HOLD_INTERIM && !options->on_hold)
        return;
    hold.ts_ns = report->start_ns;
    hold.duration_ns = report->duration_ns;
    hold.error_ns = report->error_ns;
    hold.first_waiter = (uint32_t)profile->waiters.count;
    hold.began_earlier = report->began_earlier;
    hold.is_open = report->is_open;
    ARRAY_RESERVE(&profile->waiters, profile->waiters.count + 1);
    ARRAY_EACH(waiter, &report->waiters) {
        struct process_image *home = process_table_find(ledger->processes, waiter->pid);
        /* If the waiter's process has gone meanwhile, only its ids are left. */
        uint32_t thread = home ? process_image_thread_entry(home, profile, waiter->tid)
                               : profile_add_thread(profile, &(struct thread){.pid = waiter->pid, .tid = waiter->tid});
        ARRAY_PUSH(&profile->waiters, (struct waiter){thread, waiter->waited_ns});
        hold.waiter_count++;
        if (waiter->tid == report->successor)
            hold.successor = thread + 1;
    }
    array_sort(profile->waiters.items + hold.first_waiter, hold.waiter_count, sizeof(struct waiter), compare_waits);
    if (entry == HOLD_FINAL)
        ARRAY_PUSH(&profile->holds, hold);
    if (entry == HOLD_OPEN_AT_CUT)
        ARRAY_PUSH(&profile->open_holds, hold);
    else if (options->on_hold)
        options->on_hold(options->context, profile, &hold, profile->waiters.items + hold.first_waiter);
    if (entry == HOLD_INTERIM)
        profile->waiters.count = hold.first_waiter;
}

static void enter_reported(struct lock_ledger *ledger, struct process_image *image, const struct known_lock *lock,
                           pid_t tid, const struct hold_report *report, enum hold_entry entry)
{
    if (!long_holds_want_thread(ledger, image, tid))
        return;
    struct hold hold = {.lock = lock->id,
                        .thread = process_image_thread_entry(image, ledger->profile, tid),
                        .stack = choose_stack(ledger->profile, lock, tid, report)};
    if (lock_kind_is_loop(lock->kind))
        describe_callback(lock, tid, report, &hold);
    long_holds_enter(ledger, hold, report, entry);
}

static void keep_if_open(struct known_lock *lock, const struct event *event)
{
    const struct hold_report *report = &event->hold;
    free(lock->open_hold.waiters.items);
    lock->open_hold = *report;
    lock->open_reported_ns = event->ts_ns;
    memset(&lock->open_hold.waiters, 0, sizeof lock->open_hold.waiters);
    /* A runtime with one thread never drops the GIL. */
    lock->open_holder =
        report->is_final || (lock_kind_is_global(lock->kind) && !report->waiters.count) ? 0 : event->tid;
    for (size_t i = 0; lock->open_holder && i < report->waiters.count; i++)
        ARRAY_PUSH(&lock->open_hold.waiters, report->waiters.items[i]);
}

void long_holds_add(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                    const struct event *event)
{
    keep_if_open(lock, event);
    if (!event->hold.is_doubtful && (event->hold.is_final || ledger->locks->on_hold))
        enter_reported(ledger, image, lock, event->tid, &event->hold, event->hold.is_final ? HOLD_FINAL : HOLD_INTERIM);
}

void long_holds_add_open(struct lock_ledger *ledger, struct process_image *image, const struct known_lock *lock,
                         uint64_t ts_ns)
{
    /* An open hold is reported several times a second, unless the backend has stopped watching the lock. */
    if (lock->open_holder && ts_ns <= lock->open_reported_ns + NS_PER_S)
        enter_reported(ledger, image, lock, lock->open_holder, &lock->open_hold, HOLD_OPEN_AT_CUT);
}
