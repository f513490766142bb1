#include "sampler/capture/locks/hold_tracker.h"

#include <sys/param.h>

#include "base/memory.h"

#define FIRST_OPEN_REPORT_NS NS_PER_S
#define SEGMENT_OPEN_REPORT_NS (100 * NS_PER_MS)
#define HELD_TIME_REPORT_NS (100 * NS_PER_MS)

const struct hold_instruments real_hold_instruments = {lock_table_begin_reading, lock_table_read, release_watch_arm,
                                                       release_watch_take_hit, release_watch_close};

uint64_t holds_poll_period_ns(const struct sampling *sampling, const struct lock_options *locks)
{
    return locks->lists_holds ? NS_PER_S / sampling->rate_hz : NS_PER_MS;
}

static void report(const struct hold_tracking *tracking, const struct watched_lock *lock, uint64_t ended_by_ns,
                   bool is_final)
{
    const struct lock_options *options = tracking->locks;
    const struct hold_state *hold = &lock->hold;
    uint64_t threshold_ns = options->threshold_ns;
    if (MAX(ended_by_ns, hold->seen.until_ns) - (hold->earliest_ns ?: hold->seen.from_ns) < threshold_ns)
        return;
    /* The event must sort after the captures of the hold, and before an exec that may have ended it. */
    struct event *event =
        event_new(EVENT_HOLD, MAX(hold->seen.until_ns, hold->sweep_ended_ns), tracking->process->pid, hold->owner);
    struct hold_report *result = &event->hold;
    result->address = lock->lock.runtime_address;
    result->is_final = is_final;
    hold_measure(hold, ended_by_ns,
                 MAX(3 * holds_poll_period_ns(tracking->sampling, tracking->locks), threshold_ns * 2 / 3), result);
    /* Half of the threshold must be proved, or this may be several short holds. */
    bool is_long = result->duration_ns >= threshold_ns && result->proved_ns >= threshold_ns / 2;
    result->is_doubtful = !is_long;
    bool seemed_long = hold->seen.until_ns - hold->seen.from_ns >= threshold_ns;
    if ((is_long || (seemed_long && is_final)) &&
        (hold->waiters.count || options->lists_uncontended || lock_kind_is_loop(lock->lock.kind)))
        ARRAY_PUSH(tracking->events, event);
    else
        event_free(event);
}

static void end_hold(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t ended_by_ns)
{
    tracking->instruments->release_watch_close(TAKE_POINTER(lock->hold.watch));
    if (lock->hold.owner)
        report(tracking, lock, ended_by_ns, true);
    lock->hold.owner = 0;
}

/* `locks` reports an open hold at doubling intervals. Each segment of an endless recording needs a fresh report, or a
 * deadlock would be in no segment. */
static uint64_t open_report_interval_ns(const struct hold_tracking *tracking, uint64_t age_ns)
{
    return tracking->sampling->is_endless ? SEGMENT_OPEN_REPORT_NS : age_ns ?: MAX(FIRST_OPEN_REPORT_NS, tracking->locks->threshold_ns);
}

static uint64_t sweep_interval_ns(const struct hold_tracking *tracking, uint64_t age_ns)
{
    return MAX(tracking->locks->threshold_ns / 7, age_ns / 16);
}

static void begin_hold(const struct hold_tracking *tracking, struct watched_lock *lock, struct lock_reading reading,
                       uint64_t earliest_ns, uint64_t seen_ns)
{
    uint64_t threshold_ns = tracking->locks->threshold_ns;
    hold_begin(&lock->hold, reading.owner, reading.generation, earliest_ns, seen_ns);
    lock->hold.capture_due_ns = seen_ns + threshold_ns / 4;
    /* A loop has no waiters to look for. */
    lock->hold.sweep_due_ns = lock_kind_is_loop(lock->lock.kind) ? lock->hold.capture_due_ns : seen_ns + 1;
    lock->hold.report_due_ns = seen_ns + open_report_interval_ns(tracking, 0);
}

void holds_see_change(const struct hold_tracking *tracking, struct watched_lock *lock, const struct event *change)
{
    if (lock->hold.owner && !change->change.failure) {
        hold_prove(&lock->hold, 0, change->ts_ns);
        lock->hold.seen.until_ns = lock->hold.longest_proof.until_ns = change->ts_ns;
        end_hold(tracking, lock, change->ts_ns);
    }
    begin_hold(tracking, lock, (struct lock_reading){.owner = change->tid}, change->ts_ns, change->ts_ns);
}

/* Only a hold that has outlasted a poll gets a watchpoint, which keeps them off hot locks for the most part. */
static void watch_for_release(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t address)
{
    struct hold_state *hold = &lock->hold;
    struct followed_process *process = tracking->process;
    if (!tracking->watches ||
        !(hold->watch = tracking->instruments->release_watch_arm(tracking->watches, hold->owner, address)))
        return;
    hold->watched_ns = host_now_ns(tracking->host);
    /* If the owner released the lock meanwhile, its next write would be the start of a hold. */
    tracking->instruments->lock_table_begin_reading(&process->locks, process->reader_tid);
    if (tracking->instruments->lock_table_read(&process->locks, &process->runtime, &lock->lock).owner != hold->owner)
        end_hold(tracking, lock, host_now_ns(tracking->host));
}

/* The holder's process times the hold, but needs our sweeps to know who waits here. */
static void follow_foreign_hold(struct lock_table *table, struct watched_lock *lock, struct lock_reading reading,
                                uint64_t read_ns)
{
    pid_t inner_owner = reading.owner ? 0 : reading.inner_owner;
    if (inner_owner && !lock->shared_key)
        table->may_have_outsider = lock->may_have_outsider = true;
    if (inner_owner != TAKE_VALUE(lock->foreign_hold.inner_owner, inner_owner)) {
        lock->foreign_hold.seen_ns = read_ns;
        lock->foreign_hold.sweep_due_ns = read_ns + 1;
    }
}

static bool take_foreign_sweep(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t read_ns)
{
    if (!lock->shared_key || !lock->foreign_hold.inner_owner || read_ns < lock->foreign_hold.sweep_due_ns)
        return false;
    lock->foreign_hold.sweep_due_ns = read_ns + sweep_interval_ns(tracking, read_ns - lock->foreign_hold.seen_ns);
    return true;
}

/* A claim may have been out of date when the watchpoint was armed, which then never sees a release. */
static void prove_by_watch(struct watched_lock *lock, uint64_t until_ns)
{
    if (!watched_lock_needs_claims(lock) || lock->hold.confirmed_ns >= lock->hold.watched_ns)
        hold_prove(&lock->hold, lock->hold.watched_ns, until_ns);
}

/* A claim that is older than a release says nothing of who has the lock now. */
static void end_released_hold(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t released_ns,
                              uint64_t ended_by_ns)
{
    if (lock->claim.confirmed_ns < released_ns)
        lock->claim.tid = 0;
    end_hold(tracking, lock, ended_by_ns);
}

static struct lock_reading poll_lock(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t read_ns)
{
    struct followed_process *process = tracking->process;
    struct hold_state *hold = &lock->hold;
    struct lock_reading reading =
        tracking->instruments->lock_table_read(&process->locks, &process->runtime, &lock->lock);
    hold->last_seen_owner = reading.owner;
    uint64_t earliest_ns = lock->earliest_ns, now_ns = host_now_ns(tracking->host);
    follow_foreign_hold(&process->locks, lock, reading, read_ns);
    bool is_by_claim =
        reading.is_held && lock_kind_is_guarded(lock->lock.kind) && !(reading.owner && lock->lock.owner_address);
    if (is_by_claim)
        lock->earliest_ns = MAX(lock->earliest_ns, lock->claim.confirmed_ns);
    else if (reading.owner || !reading.is_held || (lock->shared_key && process->locks.waits.swept_ns))
        lock->earliest_ns = read_ns;
    uint64_t released_ns = hold->watch ? tracking->instruments->release_watch_take_hit(hold->watch) : 0;
    if (released_ns) {
        prove_by_watch(lock, released_ns);
        end_released_hold(tracking, lock, released_ns, released_ns);
        /* The reading may be from before the release. */
        reading.owner = released_ns >= read_ns ? 0 : is_by_claim ? lock->claim.tid : reading.owner;
        earliest_ns = released_ns;
        lock->earliest_ns = MAX(lock->earliest_ns, is_by_claim ? released_ns : 0);
    } else if (hold->owner && (reading.owner != hold->owner || reading.generation != hold->generation)) {
        end_hold(tracking, lock, now_ns);
    }
    if (!hold->owner) {
        if (reading.owner)
            begin_hold(tracking, lock, reading, earliest_ns, now_ns);
        return reading;
    }
    hold->seen.until_ns = MAX(hold->seen.until_ns, read_ns);
    if (!reading.wakes_on_release)
        hold->sleeping_waiter_count = 0;
    if (lock_kind_is_global(lock->lock.kind) && hold->contended_ns)
        hold_prove(hold, hold->contended_ns, read_ns);
    if (lock_kind_is_loop(lock->lock.kind))
        hold_prove(hold, 0, read_ns);
    else if (hold->watch)
        prove_by_watch(lock, read_ns);
    else
        watch_for_release(tracking, lock, reading.release_address);
    return reading;
}

static void report_held_time(const struct hold_tracking *tracking)
{
    ARRAY_EACH(lock, &tracking->process->locks.locks) {
        if (!lock->unreported_held_ns || !tracking->locks->lists_holds)
            continue;
        struct event *event = event_new(EVENT_HELD_TIME, host_now_ns(tracking->host), tracking->process->pid, 0);
        event->held_time = (struct held_time){.address = lock->lock.runtime_address,
                                              .held_ns = TAKE_VALUE(lock->unreported_held_ns, 0)};
        ARRAY_PUSH(tracking->events, event);
    }
    tracking->process->locks.reported_ns = host_now_ns(tracking->host);
}

/* No poll can tell when a lock that records no owner is held, so these sweeps are steady. */
static bool take_hurried_sweep(const struct hold_tracking *tracking, uint64_t read_ns)
{
    struct lock_table *table = &tracking->process->locks;
    if (read_ns >= table->hurried_until_ns || read_ns < table->hurried_due_ns)
        return false;
    /* The poll that finds it due is half a period late, on average. */
    uint64_t period_ns = holds_poll_period_ns(tracking->sampling, tracking->locks);
    table->hurried_due_ns = read_ns + MAX(tracking->locks->threshold_ns / 4, 2 * period_ns) - period_ns / 2;
    return true;
}

/* Only a sweep can find who has a lock that nobody claims. Most holds are over by the second poll, so it waits for
 * that. */
static bool take_search(const struct hold_tracking *tracking, struct lock_claim *claim, uint64_t read_ns)
{
    if (!claim->unclaimed_ns || read_ns == claim->unclaimed_ns || read_ns < claim->search_due_ns)
        return false;
    claim->search_due_ns = read_ns + sweep_interval_ns(tracking, read_ns - claim->unclaimed_ns);
    return claim->is_searched_for = true;
}

bool holds_poll(const struct hold_tracking *tracking, uint64_t read_ns)
{
    bool wants_sweep = take_hurried_sweep(tracking, read_ns);
    ARRAY_EACH(lock, &tracking->process->locks.locks) {
        struct hold_state *hold = &lock->hold;
        struct lock_reading reading = {0};
        if (lock_kind_holder(lock->lock.kind) != HOLDER_WRITES)
            reading = poll_lock(tracking, lock, read_ns);
        else if (hold->owner)
            hold_prove(hold, 0, read_ns);
        uint64_t polled_ns = lock->polled_ns;
        lock->polled_ns = read_ns;
        wants_sweep |= take_foreign_sweep(tracking, lock, read_ns);
        bool is_held = hold->owner;
        if (lock_kind_is_guarded(lock->lock.kind)) {
            is_held = claims_poll(lock, &reading, read_ns);
            wants_sweep |= is_held && take_search(tracking, &lock->claim, read_ns);
        }
        lock->unreported_held_ns += is_held && polled_ns ? read_ns - polled_ns : 0;
        if (!hold->owner)
            continue;
        wants_sweep |= read_ns >= hold->sweep_due_ns;
        if (read_ns >= hold->report_due_ns) {
            report(tracking, lock, 0, false);
            hold->report_due_ns = read_ns + open_report_interval_ns(tracking, read_ns - hold->seen.from_ns);
        }
    }
    if (read_ns > tracking->process->locks.reported_ns + HELD_TIME_REPORT_NS)
        report_held_time(tracking);
    return wants_sweep;
}

struct waiter_counts {
    size_t count;
    size_t undisturbed_count; /* Waiters that have slept since the last sweep. */
    bool has_woken_one;
    uint64_t swept_ns;  /* The oldest of the sweeps that saw them. */
    uint64_t asleep_ns; /* The oldest capture of one that is still asleep. */
};

static void note_waiters_of(const struct followed_process *process, bool is_own, struct watched_lock *lock,
                            uint64_t started_ns, struct waiter_counts *waiters)
{
    struct hold_state *hold = &lock->hold;
    MAP_EACH(entry, &process->locks.waits.by_tid) {
        const struct last_wait *last = entry->pointer;
        if (!last_wait_is_current(&process->locks.waits, last) ||
            (is_own ? last->address != lock->lock.runtime_address : last->shared_key != lock->shared_key) ||
            (pid_t)entry->key == hold->owner)
            continue;
        uint64_t before_ns = hold->swept_ns ?: hold->earliest_ns, since_ns = last->waiting_since_ns;
        if (since_ns >= last->swept_ns && before_ns && before_ns < since_ns)
            since_ns = before_ns + (since_ns - before_ns) / 2;
        hold_add_waiter(hold, process->pid, (pid_t)entry->key, since_ns, started_ns);
        waiters->count++;
        waiters->swept_ns = MIN(waiters->swept_ns, last->swept_ns);
        if (last->state != THREAD_SLEEPING) {
            waiters->has_woken_one = true;
            continue;
        }
        waiters->undisturbed_count += last->captured_ns <= hold->sweep_ended_ns;
        waiters->asleep_ns = MIN(waiters->asleep_ns, last->captured_ns);
    }
}

static struct waiter_counts note_waiters(const struct hold_tracking *tracking, struct watched_lock *lock,
                                         uint64_t started_ns)
{
    struct waiter_counts waiters = {.swept_ns = started_ns, .asleep_ns = UINT64_MAX};
    note_waiters_of(tracking->process, true, lock, started_ns, &waiters);
    for (size_t i = 0; lock->shared_key && i < tracking->followed->processes.count; i++) {
        const struct followed_process *other = tracking->followed->processes.items[i];
        if (other != tracking->process && !other->died_ns)
            note_waiters_of(other, false, lock, started_ns, &waiters);
    }
    lock->hold.sleeping_waiter_count = waiters.has_woken_one ? 0 : waiters.count;
    return waiters;
}

static void weigh_evidence(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t started_ns)
{
    const struct lock_table *table = &tracking->process->locks;
    struct hold_state *hold = &lock->hold;
    size_t earlier_count = hold->sleeping_waiter_count;
    struct waiter_counts waiters = note_waiters(tracking, lock, started_ns);
    uint64_t earlier_swept_ns = TAKE_VALUE(hold->waiters_swept_ns, waiters.swept_ns);
    /* A waiter proves nothing until it is asleep, and we may have been held up between a sweep's start and its capture.
     */
    if (!hold->contended_ns && waiters.asleep_ns != UINT64_MAX)
        hold->contended_ns = MAX(started_ns, waiters.asleep_ns);
    if (hold->watch || lock_kind_holder(lock->lock.kind) == HOLDER_WRITES)
        return;
    const struct last_wait *owner = map_get_pointer(&table->waits.by_tid, (uint64_t)hold->owner);
    bool had_waiters = earlier_count && !lock_kind_is_global(lock->lock.kind);
    bool have_waiters_slept = had_waiters && waiters.undisturbed_count == earlier_count;
    bool has_owner_stood_still =
        last_wait_is_current(&table->waits, owner) && owner->captured_ns <= hold->seen.until_ns;
    /* Use both proofs: the one from the owner breaks off each time that the owner runs. */
    if (have_waiters_slept)
        hold_prove(hold, MAX(earlier_swept_ns, waiters.asleep_ns), waiters.swept_ns);
    if (has_owner_stood_still)
        hold_prove(hold, owner->captured_ns, started_ns);
    if (had_waiters && !have_waiters_slept && !has_owner_stood_still) {
        /* A waiter was woken, so the lock was let go, though the same thread may have taken it again. */
        hold->seen.until_ns = MAX(hold->proof.until_ns, hold->swept_ns);
        lock->earliest_ns = hold->swept_ns;
        end_released_hold(tracking, lock, started_ns, host_now_ns(tracking->host));
    }
}

/* The sweep's evidence must not go to a holder that the same sweep has shown to be one no more. */
static void follow_claim(const struct hold_tracking *tracking, struct watched_lock *lock)
{
    if (lock->claim.tid == lock->hold.owner || (!lock->claim.tid && !watched_lock_needs_claims(lock)))
        return;
    uint64_t read_ns = host_now_ns(tracking->host);
    tracking->instruments->lock_table_begin_reading(&tracking->process->locks, tracking->process->reader_tid);
    poll_lock(tracking, lock, read_ns);
}

void holds_see_sweep(const struct hold_tracking *tracking, size_t first_event, uint64_t started_ns)
{
    struct lock_table *table = &tracking->process->locks;
    last_waits_note_sweep(&table->waits, tracking->events->items + first_event, tracking->events->count - first_event,
                          started_ns);

    claims_confirm(table, started_ns);
    ARRAY_EACH(lock, &table->locks) {
        follow_claim(tracking, lock);
    }
    uint64_t threshold_ns = tracking->locks->threshold_ns, now_ns = host_now_ns(tracking->host);
    ARRAY_EACH(lock, &table->locks) {
        struct hold_state *hold = &lock->hold;
        if (!hold->owner)
            continue;
        weigh_evidence(tracking, lock, started_ns);
        uint64_t age_ns = now_ns - hold->seen.from_ns;
        hold->confirmed_ns = lock->claim.confirmed_ns;
        hold->swept_ns = started_ns;
        hold->sweep_ended_ns = now_ns;
        hold->sweep_due_ns = started_ns + sweep_interval_ns(tracking, age_ns);
        if (started_ns >= hold->capture_due_ns)
            hold->capture_due_ns = now_ns + MAX(threshold_ns / 4, age_ns / 4);
        if (lock_kind_is_loop(lock->lock.kind))
            hold->sweep_due_ns = hold->capture_due_ns;
    }
}

void holds_stop(const struct hold_tracking *tracking)
{
    ARRAY_EACH(lock, &tracking->process->locks.locks) {
        end_hold(tracking, lock, 0);
        lock->polled_ns = lock->earliest_ns = 0;
    }
    report_held_time(tracking);
}
