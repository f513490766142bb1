#include "sampler/locks/hold_tracker.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

#define FIRST_OPEN_REPORT_NS NS_PER_S
#define HELD_TIME_REPORT_NS (100 * NS_PER_MS)

/* A thread as its last capture had it. */
struct last_wait {
    uint64_t address; /* Of the lock that it waits for, or 0. */
    uint64_t waiting_since_ns, captured_ns, swept_ns;
    enum thread_state state;
};

uint64_t holds_poll_period_ns(const struct recorder_options *options)
{
    return options->locks.lists_holds ? NS_PER_S / options->rate_hz : NS_PER_MS;
}

static void report(const struct hold_tracking *tracking, const struct watched_lock *lock, uint64_t ended_by_ns,
                   bool is_final)
{
    const struct lock_options *options = &tracking->options->locks;
    const struct hold_state *hold = &lock->hold;
    uint64_t threshold_ns = options->threshold_ns;
    if (MAX(ended_by_ns, hold->seen.until_ns) - (hold->earliest_ns ?: hold->seen.from_ns) < threshold_ns)
        return;
    /* After the captures that saw it, and before an exec that may have ended it. */
    struct event *event =
        event_new(EVENT_HOLD, MAX(hold->seen.until_ns, hold->sweep_ended_ns), tracking->process->pid, hold->owner);
    struct hold_report *result = &event->hold;
    result->address = lock->lock.runtime_address;
    result->is_final = is_final;
    hold_measure(hold, ended_by_ns, MAX(3 * holds_poll_period_ns(tracking->options), threshold_ns * 2 / 3), result);
    /* Most of it must be proved, or it may be several holds. */
    bool is_long = result->duration_ns >= threshold_ns && result->proved_ns >= threshold_ns / 2;
    result->is_doubtful = !is_long;
    bool seemed_long = hold->seen.until_ns - hold->seen.from_ns >= threshold_ns;
    if ((is_long || (seemed_long && is_final)) && (hold->waiters.count || options->lists_uncontended))
        ARRAY_PUSH(tracking->events, event);
    else
        event_free(event);
}

static void end_hold(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t ended_by_ns)
{
    release_watch_close(TAKE_POINTER(lock->hold.watch));
    if (lock->hold.owner)
        report(tracking, lock, ended_by_ns, true);
    lock->hold.owner = 0;
}

static void begin_hold(const struct hold_tracking *tracking, struct watched_lock *lock, struct lock_reading reading,
                       uint64_t earliest_ns, uint64_t seen_ns)
{
    uint64_t threshold_ns = tracking->options->locks.threshold_ns;
    hold_begin(&lock->hold, reading.owner, reading.generation, earliest_ns, seen_ns);
    lock->hold.sweep_due_ns = seen_ns + 1;
    lock->hold.capture_due_ns = seen_ns + threshold_ns / 4;
    lock->hold.report_due_ns = seen_ns + MAX(FIRST_OPEN_REPORT_NS, threshold_ns);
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
    if (!tracking->watches || !(hold->watch = release_watch_arm(tracking->watches, hold->owner, address)))
        return;
    hold->watched_ns = clock_now_ns();
    /* If it let go meanwhile, the next write would be the start of a hold. */
    lock_table_begin_reading(&process->locks, process->reader_tid);
    if (lock_table_read(&process->locks, &process->python.interpreter.layout, &lock->lock).owner != hold->owner)
        end_hold(tracking, lock, clock_now_ns());
}

static void poll_lock(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t read_ns)
{
    struct followed_process *process = tracking->process;
    struct hold_state *hold = &lock->hold;
    struct lock_reading reading = lock_table_read(&process->locks, &process->python.interpreter.layout, &lock->lock);
    hold->last_seen_owner = reading.owner;
    uint64_t earliest_ns = lock->earliest_ns, now_ns = clock_now_ns();
    if (reading.owner || !reading.is_held)
        lock->earliest_ns = read_ns;
    uint64_t released_ns = hold->watch ? release_watch_take_hit(hold->watch) : 0;
    if (released_ns) {
        hold_prove(hold, hold->watched_ns, released_ns);
        end_hold(tracking, lock, released_ns);
        /* The reading may be from before the release. */
        reading.owner = released_ns < read_ns ? reading.owner : 0;
        earliest_ns = released_ns;
    } else if (hold->owner && (reading.owner != hold->owner || reading.generation != hold->generation)) {
        end_hold(tracking, lock, now_ns);
    }
    if (!hold->owner) {
        if (reading.owner)
            begin_hold(tracking, lock, reading, earliest_ns, now_ns);
        return;
    }
    hold->seen.until_ns = MAX(hold->seen.until_ns, read_ns);
    if (!reading.wakes_on_release)
        hold->sleeping_waiter_count = 0;
    if (lock->lock.kind == LOCK_GIL && hold->contended_ns)
        hold_prove(hold, hold->contended_ns, read_ns);
    if (hold->watch)
        hold_prove(hold, hold->watched_ns, read_ns);
    else
        watch_for_release(tracking, lock, reading.release_address);
}

static void report_held_time(const struct hold_tracking *tracking)
{
    ARRAY_EACH(lock, &tracking->process->locks.locks) {
        if (!lock->unreported_held_ns || !tracking->options->locks.lists_holds)
            continue;
        struct event *event = event_new(EVENT_HELD_TIME, clock_now_ns(), tracking->process->pid, 0);
        event->held_time = (struct held_time){.address = lock->lock.runtime_address,
                                              .held_ns = TAKE_VALUE(lock->unreported_held_ns, 0)};
        ARRAY_PUSH(tracking->events, event);
    }
    tracking->process->locks.reported_ns = clock_now_ns();
}

bool holds_poll(const struct hold_tracking *tracking, uint64_t read_ns)
{
    bool wants_sweep = false;
    ARRAY_EACH(lock, &tracking->process->locks.locks) {
        struct hold_state *hold = &lock->hold;
        if (lock->lock.kind != LOCK_OWNERLESS)
            poll_lock(tracking, lock, read_ns);
        else if (hold->owner)
            hold_prove(hold, 0, read_ns);
        uint64_t polled_ns = lock->polled_ns;
        lock->polled_ns = read_ns;
        if (!hold->owner)
            continue;
        lock->unreported_held_ns += polled_ns ? read_ns - polled_ns : 0;
        wants_sweep |= read_ns >= hold->sweep_due_ns;
        if (read_ns >= hold->report_due_ns) {
            report(tracking, lock, 0, false);
            hold->report_due_ns = read_ns + (read_ns - hold->seen.from_ns);
        }
    }
    if (read_ns > tracking->process->locks.reported_ns + HELD_TIME_REPORT_NS)
        report_held_time(tracking);
    return wants_sweep;
}

static struct last_wait *last_wait_of(struct lock_table *table, pid_t tid)
{
    struct last_wait *last = map_get_pointer(&table->last_waits, (uint64_t)tid);
    if (!last) {
        last = must_zalloc(sizeof *last);
        map_put_pointer(&table->last_waits, (uint64_t)tid, last);
    }
    return last;
}

static void note_threads(struct lock_table *table, const struct event *event, uint64_t started_ns)
{
    if (event->type == EVENT_CAPTURE) {
        struct last_wait *last = last_wait_of(table, event->tid);
        uint64_t address = event->capture.wait.is_lock ? event->capture.wait.address : 0;
        *last = (struct last_wait){address, address == last->address ? last->waiting_since_ns : started_ns,
                                   event->ts_ns, started_ns, event->capture.state};
    } else if (event->type == EVENT_REPEATS) {
        ARRAY_EACH(repeat, &event->repeats) {
            struct last_wait *last = last_wait_of(table, repeat->tid);
            last->swept_ns = started_ns;
            last->state = repeat->state;
        }
    }
}

static void forget_unswept_threads(struct lock_table *table, uint64_t started_ns)
{
    pid_list unswept = {0};
    MAP_EACH(entry, &table->last_waits) {
        if (((const struct last_wait *)entry->pointer)->swept_ns != started_ns)
            ARRAY_PUSH(&unswept, (pid_t)entry->key);
    }
    ARRAY_EACH(tid, &unswept) {
        free(map_get_pointer(&table->last_waits, (uint64_t)*tid));
        map_remove(&table->last_waits, (uint64_t)*tid);
    }
    free(unswept.items);
}

/* Returns how many of the last sweep's waiters have slept since. */
static size_t note_waiters(const struct lock_table *table, struct watched_lock *lock, uint64_t started_ns)
{
    struct hold_state *hold = &lock->hold;
    size_t undisturbed_count = 0, count = 0;
    bool are_all_asleep = true;
    MAP_EACH(entry, &table->last_waits) {
        const struct last_wait *last = entry->pointer;
        if (last->address != lock->lock.runtime_address || (pid_t)entry->key == hold->owner)
            continue;
        uint64_t before_ns = hold->swept_ns ?: hold->earliest_ns;
        uint64_t since_ns = last->waiting_since_ns == started_ns && before_ns ? before_ns + (started_ns - before_ns) / 2
                                                                              : last->waiting_since_ns;
        hold_add_waiter(hold, (pid_t)entry->key, since_ns, started_ns);
        count++;
        are_all_asleep &= last->state == THREAD_SLEEPING;
        undisturbed_count += last->state == THREAD_SLEEPING && last->captured_ns <= hold->sweep_ended_ns;
    }
    hold->sleeping_waiter_count = are_all_asleep ? count : 0;
    return undisturbed_count;
}

static void weigh_evidence(const struct hold_tracking *tracking, struct watched_lock *lock, uint64_t started_ns)
{
    const struct lock_table *table = &tracking->process->locks;
    struct hold_state *hold = &lock->hold;
    size_t earlier_count = hold->sleeping_waiter_count, undisturbed_count = note_waiters(table, lock, started_ns);
    if (hold->watch || lock->lock.kind == LOCK_OWNERLESS)
        return;
    const struct last_wait *owner = map_get_pointer(&table->last_waits, (uint64_t)hold->owner);
    if (owner && owner->captured_ns <= hold->seen.until_ns) {
        hold_prove(hold, owner->captured_ns, started_ns);
    } else if (earlier_count && lock->lock.kind != LOCK_GIL && undisturbed_count == earlier_count) {
        hold_prove(hold, hold->swept_ns, started_ns);
    } else if (earlier_count && lock->lock.kind != LOCK_GIL) {
        /* A waiter was woken, so the lock was let go, though the same thread may have taken it again. */
        hold->seen.until_ns = MAX(hold->proof.until_ns, hold->swept_ns);
        lock->earliest_ns = hold->swept_ns;
        end_hold(tracking, lock, clock_now_ns());
    }
}

void holds_see_sweep(const struct hold_tracking *tracking, size_t first_event, uint64_t started_ns)
{
    struct lock_table *table = &tracking->process->locks;
    for (size_t i = first_event; i < tracking->events->count; i++)
        note_threads(table, tracking->events->items[i], started_ns);
    forget_unswept_threads(table, started_ns);

    uint64_t threshold_ns = tracking->options->locks.threshold_ns, now_ns = clock_now_ns();
    ARRAY_EACH(lock, &table->locks) {
        struct hold_state *hold = &lock->hold;
        if (!hold->owner)
            continue;
        weigh_evidence(tracking, lock, started_ns);
        uint64_t age_ns = now_ns - hold->seen.from_ns;
        hold->swept_ns = started_ns;
        hold->sweep_ended_ns = now_ns;
        hold->sweep_due_ns = started_ns + MAX(threshold_ns / 7, age_ns / 16);
        if (started_ns >= hold->capture_due_ns)
            hold->capture_due_ns = now_ns + MAX(threshold_ns / 4, age_ns / 4);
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
