#include "sampler/pipeline/locks/releasers.h"

#include <sys/param.h>

#include "base/memory.h"
#include "sampler/pipeline/locks/known_locks.h"
#include "sampler/pipeline/locks/releaser_holds.h"
#include "sampler/pipeline/locks/releaser_notes.h"

enum {
    TICKS_PER_TIDYING = 64
};

#define FIRST_OPEN_REPORT_NS NS_PER_S
#define HURRY_NS (2 * NS_PER_S)

void releasers_deinit(struct releasers *releasers)
{
    MAP_FREE(&releasers->contentions, contention_free);
    MAP_FREE(&releasers->totals, free);
    map_deinit(&releasers->strangers);
    thread_history_deinit(&releasers->history);
}

void releasers_renumber(struct releasers *releasers, struct copier *copier)
{
    MAP_EACH(entry, &releasers->contentions) {
        struct contention *contention = entry->pointer;
        contention->lock = copier_lock(copier, contention->lock);
    }
    map_deinit(&releasers->strangers);
    thread_history_renumber(&releasers->history, copier);
}

static bool is_on_for(const struct lock_ledger *ledger, const struct process_image *image)
{
    return ledger->releasers.is_on && image->locks.may_have_releasers;
}

/* A sleeper is captured once, and may hold a lock for long before anyone waits for it. A running thread is captured
 * afresh at each tick, so it is spared until the first such lock turns up. */
bool releasers_need_stack(const struct lock_ledger *ledger, const struct process_image *image, enum thread_state state)
{
    return is_on_for(ledger, image) && (ledger->locks->role != LOCK_ROLE_WAITER || ledger->locks->times_holds) &&
           (state != THREAD_RUNNING || ledger->releasers.last_serial);
}

/* Regular sweeps are too far apart to time a hold. */
static void hurry_sweeps(struct lock_ledger *ledger, struct process_image *image, uint64_t ts_ns)
{
    if (!image || !releaser_holds_are_wanted(ledger) || ts_ns + HURRY_NS / 2 < image->locks.hurried_until_ns)
        return;
    image->locks.hurried_until_ns = ts_ns + HURRY_NS;
    lock_mailbox_post(ledger->releasers.mailbox, &(struct lock_order){.pid = image->pid,
                                                                      .program_ns = image->program_ns,
                                                                      .is_addition = true,
                                                                      .hurried_until_ns = ts_ns + HURRY_NS});
}

/* Makes the contention's part of the lock's held time that weight, as far as cuts allow. */
static void count_held(struct lock_ledger *ledger, struct contention *contention, uint64_t weight)
{
    struct profile_lock *lock = &ledger->profile->locks.items[contention->lock];
    /* Polls have measured all of that lock's held time. */
    if (ledger->locks->lists_holds && lock_kind_is_guarded(lock->kind))
        return;
    uint64_t held_ns = weight * NS_PER_S / ledger->sampling->rate_hz;
    lock->held_ns += held_ns;
    lock->held_ns -= MIN(lock->held_ns, contention->counted_ns);
    contention->counted_ns = held_ns;
    /* Any lock with guards has the odd tick with no claim. guarded_locks.h judges whether there are more. */
    lock->has_releasers |= held_ns > 0 && !lock_kind_is_guarded(lock->kind);
}

static void end_tick(struct lock_ledger *ledger, struct contention *contention)
{
    const struct thread_history *history = &ledger->releasers.history;
    enum tick_verdict verdict = contention_end_tick(contention, history);
    if (verdict == TICK_FREE)
        return;
    uint32_t weight = thread_history_tick(history, thread_history_now(history))->weight;
    releaser_notes_count(ledger, contention->lock, weight);
    if (verdict == TICK_HANDING_OVER)
        releaser_notes_count_lapse(ledger, contention->lock, LAPSE_HANDING_OVER, weight);
    else if (contention_counts_as_held(ledger, contention))
        count_held(ledger, contention, contention->weight);
}

static void abandon(struct lock_ledger *ledger, struct contention *contention)
{
    releaser_notes_count_lapse(ledger, contention->lock, LAPSE_NOT_RELEASED, contention->weight);
    releaser_holds_add_unreleased(ledger, contention, HOLD_FINAL);
    map_remove(&ledger->releasers.contentions, contention->serial);
    contention_free(contention);
}

static void report_if_due(struct lock_ledger *ledger, struct contention *contention)
{
    uint64_t age_ns = contention->since_ns ? contention->seen_ns - contention->since_ns : 0;
    if (age_ns < MAX(FIRST_OPEN_REPORT_NS, ledger->locks->threshold_ns) ||
        contention->seen_ns < contention->report_due_ns)
        return;
    contention->report_due_ns = contention->seen_ns + age_ns;
    releaser_holds_add_unreleased(ledger, contention, HOLD_INTERIM);
}

/* With `is_last`, no release is to come. */
static void end_ticks(struct lock_ledger *ledger, bool is_last)
{
    const struct thread_history *history = &ledger->releasers.history;
    uint64_t now = thread_history_now(history);
    AUTO_FREE ARRAY(struct contention *) ended = {0};
    MAP_EACH(entry, &ledger->releasers.contentions) {
        struct contention *contention = entry->pointer;
        end_tick(ledger, contention);
        /* An extra sweep may have left out the waiters' process. */
        if (is_last || (contention->seen_tick != now && thread_history_tick(history, now)->weight))
            ARRAY_PUSH(&ended, contention);
        else
            report_if_due(ledger, contention);
    }
    ARRAY_EACH(contention, &ended) {
        abandon(ledger, *contention);
    }
}

static void tidy(struct releasers *releasers)
{
    struct thread_history *history = &releasers->history;
    uint64_t first_wanted = thread_history_now(history);
    MAP_EACH(entry, &releasers->contentions) {
        struct contention *contention = entry->pointer;
        if (contention->ranges.count && contention->ranges.items[0].last <= history->dropped_count)
            ARRAY_KEEP(range, &contention->ranges, range->last > history->dropped_count);
        if (contention->ranges.count)
            first_wanted = MIN(first_wanted, contention->ranges.items[0].first);
    }
    thread_history_forget(history, first_wanted);
}

/* An extra sweep has the label of the regular one before it. */
static void find_tick(struct lock_ledger *ledger, pid_t tid, const struct sample *sample)
{
    struct thread_history *history = &ledger->releasers.history;
    uint64_t now = thread_history_now(history);
    const struct tick *tick = thread_history_tick(history, now);
    if (tick && tick->label == sample->tick &&
        (sample->weight > 0 ||
         (!tick->weight && !thread_past_at(map_get_pointer(&history->threads, (uint64_t)tid), now))))
        return;
    end_ticks(ledger, false);
    if (now && now % TICKS_PER_TIDYING == 0)
        tidy(&ledger->releasers);
    thread_history_add_tick(history, (struct tick){sample->ts_ns, (uint32_t)sample->weight, sample->tick});
}

static uint64_t *serial_of(struct known_lock *lock)
{
    return lock->shared ? &lock->shared->serial : &lock->serial;
}

static bool is_followed(const struct known_lock *lock)
{
    const struct lock_traits *traits = lock_traits(lock->kind);
    return lock->is_selected && (traits->holder == HOLDER_RELEASER || lock_kind_hides_some_holders(lock->kind) ||
                                 (traits->holder == HOLDER_WRITES && !lock->follows_writes));
}

static struct contention *contention_of(struct lock_ledger *ledger, struct known_lock *lock)
{
    struct releasers *releasers = &ledger->releasers;
    uint64_t *serial = serial_of(lock);
    *serial = *serial ?: ++releasers->last_serial;
    struct contention *contention = map_get_or_zalloc(&releasers->contentions, *serial, sizeof *contention);
    contention->serial = *serial;
    contention->lock = lock->id;
    return contention;
}

/* The lock's owner is known after all, as a rwlock's writer is, and its samples have been counted as they came. */
static void see_owner(struct lock_ledger *ledger, struct known_lock *lock)
{
    if (!lock_kind_hides_some_holders(lock->kind) && !map_get(&ledger->releasers.contentions, *serial_of(lock)))
        return;
    struct contention *contention = contention_of(ledger, lock);
    count_held(ledger, contention, 0);
    contention_restart(contention);
    contention->ignored_tick = thread_history_now(&ledger->releasers.history);
    contention->released_ns = 0;
}

static uint64_t see_waiter(struct lock_ledger *ledger, struct process_image *image, pid_t tid, struct known_lock *lock,
                           const struct sample *sample)
{
    lock_ledger_see_sleeper(ledger, image, lock, sample->ts_ns);
    if (!is_followed(lock) || sample->state == THREAD_STOPPED)
        return *serial_of(lock);
    struct contention *contention = contention_of(ledger, lock);
    if (!contention->seen_tick && contention_counts_as_held(ledger, contention) &&
        !lock_kind_hides_some_holders(lock->kind))
        hurry_sweeps(ledger, image, sample->ts_ns);
    contention_add_waiter(contention, &ledger->releasers.history, image->pid, tid, sample);
    return contention->serial;
}

void releasers_see_thread(struct lock_ledger *ledger, struct process_image *image, pid_t tid,
                          const struct known_thread *thread, const struct sample *sample, uint32_t index)
{
    if (!is_on_for(ledger, image))
        return;
    struct thread_history *history = &ledger->releasers.history;
    find_tick(ledger, tid, sample);
    ARRAY_EACH(lock, &thread->holds) {
        see_owner(ledger, *lock);
    }
    ARRAY_EACH(lock, &image->locks.ownerless) {
        if ((*lock)->owner == tid)
            see_owner(ledger, *lock);
    }
    struct thread_activity activity = {.first_ns = sample->ts_ns,
                                       .stack = thread->last,
                                       .state = sample->state,
                                       .wait_kind = (uint8_t)thread->wait_kind};
    if (thread->waits_for) {
        activity.awaited = thread->waits_for->id;
        activity.awaited_serial = see_waiter(ledger, image, tid, thread->waits_for, sample);
    }
    struct thread_past *past = thread_history_add(history, tid, activity);
    if (index && ledger->profile->has_timeline)
        ARRAY_PUSH(&past->samples, (struct sample_place){thread_history_now(history), index - 1});
}

static holder_sample_list list_samples(struct lock_ledger *ledger, uint32_t lock, const struct blame *blame,
                                       const struct thread_past *past)
{
    holder_sample_list samples = {0};
    ARRAY_EACH(moment, &blame->moments) {
        const struct tick *tick = thread_history_tick(&ledger->releasers.history, moment->tick);
        const struct thread_activity *activity = moment->activity;
        const struct sample_place *place = past ? ARRAY_FLOOR(&past->samples, moment->tick) : NULL;
        struct sample sample = {.ts_ns = tick->ts_ns,
                                .weight = tick->weight,
                                .lock = lock,
                                .waits_for = activity->awaited & 0xffffff,
                                .state = activity->state,
                                .tick = tick->label,
                                .wait_kind = activity->wait_kind};
        if (tick->weight)
            ARRAY_PUSH(&samples, (struct holder_sample){sample, activity->stack,
                                                        place && place->tick == moment->tick ? place->index + 1 : 0});
    }
    return samples;
}

static holder_sample_list release(struct lock_ledger *ledger, struct contention *contention, const struct event *event)
{
    struct releasers *releasers = &ledger->releasers;
    struct process_image *home = process_table_find(ledger->processes, event->wake.waker_pid);
    const struct thread_past *past =
        home ? map_get_pointer(&releasers->history.threads, (uint64_t)event->wake.waker_tid) : NULL;
    if (!home && event->wake.waker_pid)
        releasers->outsider_pid = event->wake.waker_pid;
    struct blame blame = contention_blame(contention, &releasers->history, past);
    count_held(ledger, contention, contention->weight - blame.handing_over_weight);
    releaser_notes_count_lapse(ledger, contention->lock, LAPSE_HANDING_OVER, blame.handing_over_weight);
    releaser_notes_count_lapse(ledger, contention->lock, LAPSE_NOT_SAMPLED, blame.unsampled_weight);
    releaser_notes_count_lapse(ledger, contention->lock, LAPSE_FORGOTTEN, blame.forgotten_weight);
    releaser_holds_add(ledger, contention, &blame, home, event);
    holder_sample_list samples = list_samples(ledger, contention->lock, &blame, past);
    /* Polls show when a lock with guards is held, and bring on the sweeps that it needs. */
    if ((blame.moments.count || !home) && !lock_kind_is_guarded(ledger->profile->locks.items[contention->lock].kind)) {
        hurry_sweeps(ledger, home, event->ts_ns);
        hurry_sweeps(ledger, process_table_find(ledger->processes, event->pid), event->ts_ns);
    }
    free(blame.moments.items);
    return samples;
}

holder_sample_list releasers_see_wake(struct lock_ledger *ledger, const struct event *event)
{
    struct releasers *releasers = &ledger->releasers;
    const struct thread_past *sleeper = map_get_pointer(&releasers->history.threads, (uint64_t)event->tid);
    const struct thread_activity *wait = sleeper ? &sleeper->activities.items[sleeper->activities.count - 1] : NULL;
    struct contention *contention = wait ? map_get_pointer(&releasers->contentions, wait->awaited_serial) : NULL;
    if (contention && event->wake.source == WAKE_OWNER_SEEN)
        contention->owner_pid = event->wake.waker_pid;
    /* A timeout or a signal says nothing of who had the lock. */
    if (!contention || event->wake.source != WAKE_BY_THREAD || event->wake.via == WAIT_SIGNAL)
        return (holder_sample_list){0};
    end_tick(ledger, contention);
    holder_sample_list samples = contention->since_ns ? release(ledger, contention, event) : (holder_sample_list){0};
    contention_restart(contention);
    contention->released_ns = event->ts_ns;
    return samples;
}

void releasers_cut(struct lock_ledger *ledger, uint64_t ts_ns)
{
    MAP_EACH(entry, &ledger->releasers.contentions) {
        const struct contention *contention = entry->pointer;
        /* Sweeps stop when the target has gone. */
        if (ts_ns < contention->seen_ns + NS_PER_S + 2 * NS_PER_S / ledger->sampling->rate_hz)
            releaser_holds_add_unreleased(ledger, contention, HOLD_OPEN_AT_CUT);
    }
    thread_history_forget_samples(&ledger->releasers.history);
}

void releasers_stop(struct lock_ledger *ledger)
{
    end_ticks(ledger, true);
}
