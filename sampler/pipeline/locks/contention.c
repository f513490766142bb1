#include "sampler/pipeline/locks/contention.h"

#include <sys/param.h>

#include "base/memory.h"

enum {
    MAX_WAITERS = 1 << 14 /* Threads can come and go for ever during one hold. */
};

/* The wake that marks a hold's end comes a system call after the release. */
#define END_ERROR_NS (NS_PER_MS / 20)

void contention_free(struct contention *contention)
{
    free(contention->ranges.items);
    free(contention->waiters.items);
    map_deinit(&contention->waiter_places);
    free(contention);
}

void contention_restart(struct contention *contention)
{
    contention->ranges.count = contention->waiters.count = 0;
    contention->since_ns = contention->weight = contention->counted_ns = contention->report_due_ns = 0;
    contention->asleep_ns = 0;
    contention->owner_pid = 0;
    contention->has_woken_waiter = false;
    map_deinit(&contention->waiter_places);
}

void contention_add_waiter(struct contention *contention, const struct thread_history *history, pid_t pid, pid_t tid,
                           const struct sample *sample)
{
    uint64_t now = thread_history_now(history);
    contention->seen_ns = sample->ts_ns;
    contention->seen_tick = now;
    if (contention->ignored_tick == now)
        return;
    if (sample->state == THREAD_RUNNABLE) {
        contention->has_woken_waiter = true;
        return;
    }
    contention->asleep_ns = contention->asleep_ns ?: sample->ts_ns;
    uint64_t place = map_get(&contention->waiter_places, (uint64_t)tid);
    if (place) {
        contention->waiters.items[place - 1].seen_ns = sample->ts_ns;
        contention->waiters.items[place - 1].seen_tick = now;
    } else if (contention->waiters.count < MAX_WAITERS) {
        const struct tick *before = thread_history_tick(history, now - 1);
        uint64_t since_ns = before ? (before->ts_ns + sample->ts_ns) / 2 : sample->ts_ns;
        ARRAY_PUSH(&contention->waiters, (struct contender){pid, tid, since_ns, sample->ts_ns, now});
        map_put(&contention->waiter_places, (uint64_t)tid, contention->waiters.count);
    }
}

enum tick_verdict contention_end_tick(struct contention *contention, const struct thread_history *history)
{
    uint64_t now = thread_history_now(history), asleep_ns = TAKE_VALUE(contention->asleep_ns, 0);
    if (asleep_ns || contention->has_woken_waiter)
        contention->ignored_tick = now;
    if (TAKE_VALUE(contention->has_woken_waiter, false)) {
        contention->is_interrupted = true;
        return TICK_HANDING_OVER;
    }
    if (!asleep_ns)
        return TICK_FREE;
    if (TAKE_VALUE(contention->is_interrupted, false) || !contention->ranges.count)
        ARRAY_PUSH(&contention->ranges, (struct tick_range){now, now, asleep_ns});
    contention->ranges.items[contention->ranges.count - 1].last = now;
    contention->since_ns = contention->since_ns ?: asleep_ns;
    contention->weight += thread_history_tick(history, now)->weight;
    return TICK_HELD;
}

static void blame_tick(struct blame *blame, const struct contention *contention, const struct thread_history *history,
                       const struct thread_past *past, uint64_t number)
{
    const struct thread_activity *activity = thread_past_at(past, number);
    uint32_t weight = thread_history_tick(history, number)->weight;
    if (activity && activity->awaited_serial != contention->serial) {
        ARRAY_PUSH(&blame->moments, (struct held_moment){number, activity});
        blame->held_weight += weight;
    } else if (activity || (past && number == thread_history_now(history))) {
        /* The releaser was still waiting, or it let go during this sweep, before its turn came. */
        blame->handing_over_weight += weight;
    } else if (!past || number > past->forgotten_tick) {
        blame->unsampled_weight += weight;
    }
}

/* A releaser that was seen waiting for the lock took it after that. */
static void bound_by_own_wait(struct blame *blame, const struct contention *contention,
                              const struct thread_history *history, const struct thread_past *past)
{
    for (size_t i = past ? past->activities.count : 0; i-- > 0;) {
        const struct thread_activity *activity = &past->activities.items[i];
        if (activity->last_tick < contention->ranges.items[0].first)
            return;
        if (activity->awaited_serial != contention->serial)
            continue;
        const struct tick *tick = thread_history_tick(history, activity->last_tick);
        blame->earliest_ns = MAX(blame->earliest_ns, tick ? tick->ts_ns : 0);
        while (blame->first_of_hold < blame->moments.count &&
               blame->moments.items[blame->first_of_hold].tick <= activity->last_tick)
            blame->first_of_hold++;
        blame->proved_ns = 0;
        if (blame->first_of_hold < blame->moments.count) {
            const struct held_moment *first = &blame->moments.items[blame->first_of_hold];
            blame->proved_ns = MAX(first->activity->first_ns, ARRAY_FLOOR(&contention->ranges, first->tick)->asleep_ns);
        }
        return;
    }
}

struct blame contention_blame(const struct contention *contention, const struct thread_history *history,
                              const struct thread_past *past)
{
    struct blame blame = {.earliest_ns = contention->released_ns, .proved_ns = contention->since_ns};
    ARRAY_EACH(range, &contention->ranges) {
        for (uint64_t tick = MAX(range->first, history->dropped_count + 1); tick <= range->last; tick++)
            blame_tick(&blame, contention, history, past, tick);
    }
    uint64_t known_weight = blame.held_weight + blame.handing_over_weight + blame.unsampled_weight;
    blame.forgotten_weight = contention->weight - MIN(contention->weight, known_weight);
    if (contention->ranges.count)
        bound_by_own_wait(&blame, contention, history, past);
    return blame;
}

void contention_measure(const struct contention *contention, const struct thread_history *history, uint64_t earliest_ns,
                        uint64_t proved_ns, uint64_t end_ns, struct hold_report *report)
{
    report->proved_ns = end_ns - MIN(end_ns, proved_ns);
    /* A bound that is far off would make a worse estimate than "at least". */
    report->began_earlier = !earliest_ns || earliest_ns + report->proved_ns < proved_ns;
    uint64_t margin_ns = report->began_earlier ? 0 : (proved_ns - MIN(proved_ns, earliest_ns)) / 2;
    report->start_ns = proved_ns - margin_ns;
    report->duration_ns = report->proved_ns + margin_ns;
    report->error_ns = margin_ns + END_ERROR_NS;
    ARRAY_EACH(waiter, &contention->waiters) {
        uint64_t from_ns = MAX(waiter->since_ns, report->start_ns);
        uint64_t until_ns = waiter->seen_tick >= history->weighted_tick ? end_ns : MIN(waiter->seen_ns, end_ns);
        if (until_ns > from_ns)
            ARRAY_PUSH(&report->waiters, (struct reported_waiter){waiter->pid, waiter->tid, until_ns - from_ns});
    }
}
