#include "sampler/pipeline/locks/thread_history.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* Whatever reaches its limit loses its older half. */
enum {
    MAX_TICKS = 1 << 17,
    MAX_ACTIVITIES = 1 << 18, /* Shared evenly among the threads, within the next two. */
    MOST_PER_THREAD = 1 << 14,
    LEAST_PER_THREAD = 32,
};

#define DROP_FIRST(array, dropped) \
    do { \
        size_t dropped_count = (dropped); \
        (array)->count -= dropped_count; \
        if (dropped_count) \
            memmove((array)->items, (array)->items + dropped_count, (array)->count * sizeof *(array)->items); \
    } while (0)

static void free_past(struct thread_past *past)
{
    free(past->activities.items);
    free(past->samples.items);
    free(past);
}

void thread_history_deinit(struct thread_history *history)
{
    MAP_FREE(&history->threads, free_past);
    free(history->ticks.items);
}

void thread_history_add_tick(struct thread_history *history, struct tick tick)
{
    if (history->ticks.count && history->ticks.items[history->ticks.count - 1].weight)
        history->weighted_tick = thread_history_now(history);
    ARRAY_PUSH(&history->ticks, tick);
}

static bool are_alike(const struct thread_activity *a, const struct thread_activity *b)
{
    return a->stack.stack == b->stack.stack && a->stack.is_guessed == b->stack.is_guessed && a->state == b->state &&
           a->wait_kind == b->wait_kind && a->awaited == b->awaited && a->awaited_serial == b->awaited_serial;
}

struct thread_past *thread_history_add(struct thread_history *history, pid_t tid, struct thread_activity activity)
{
    struct thread_past *past = map_get_or_zalloc(&history->threads, (uint64_t)tid, sizeof *past);
    size_t count = past->activities.count;
    struct thread_activity *items = past->activities.items;
    activity.first_tick = activity.last_tick = thread_history_now(history);
    if (count && items[count - 1].last_tick >= history->weighted_tick && are_alike(&items[count - 1], &activity)) {
        items[count - 1].last_tick = activity.last_tick;
        return past;
    }
    if (count >= MAX(LEAST_PER_THREAD, MIN(MOST_PER_THREAD, MAX_ACTIVITIES / history->threads.count))) {
        past->forgotten_tick = past->activities.items[count / 2 - 1].last_tick;
        DROP_FIRST(&past->activities, count / 2);
    }
    ARRAY_PUSH(&past->activities, activity);
    return past;
}

static void forget_before(struct thread_past *past, uint64_t tick)
{
    const struct thread_activity *activity = ARRAY_FLOOR(&past->activities, tick);
    DROP_FIRST(&past->activities, activity ? (size_t)(activity - past->activities.items) : 0);
    const struct sample_place *place = ARRAY_FLOOR(&past->samples, tick);
    DROP_FIRST(&past->samples, place ? (size_t)(place - past->samples.items) : 0);
}

/* If there are too many threads, as where they come and go during a wait that never ends, those that have gone are
 * dropped whether or not they are wanted. */
static void forget_threads(struct thread_history *history, uint64_t first_wanted_tick)
{
    bool is_crowded = history->threads.count > MAX_ACTIVITIES / LEAST_PER_THREAD;
    uint64_t gone_tick = is_crowded ? history->weighted_tick : MIN(first_wanted_tick, history->weighted_tick);
    AUTO_FREE pid_list gone = {0};
    MAP_EACH(entry, &history->threads) {
        struct thread_past *past = entry->pointer;
        forget_before(past, first_wanted_tick);
        if (past->activities.items[past->activities.count - 1].last_tick < gone_tick)
            ARRAY_PUSH(&gone, (pid_t)entry->key);
    }
    ARRAY_EACH(tid, &gone) {
        free_past(map_get_pointer(&history->threads, (uint64_t)*tid));
        map_remove(&history->threads, (uint64_t)*tid);
    }
}

void thread_history_forget(struct thread_history *history, uint64_t first_wanted_tick)
{
    uint64_t now = thread_history_now(history);
    if (history->ticks.count >= MAX_TICKS)
        first_wanted_tick = MAX(first_wanted_tick, now - MAX_TICKS / 2);
    first_wanted_tick = MAX(MIN(first_wanted_tick, now), history->dropped_count + 1);
    DROP_FIRST(&history->ticks, first_wanted_tick - 1 - history->dropped_count);
    history->dropped_count = first_wanted_tick - 1;
    forget_threads(history, first_wanted_tick);
}

void thread_history_forget_samples(struct thread_history *history)
{
    MAP_EACH(entry, &history->threads) {
        ((struct thread_past *)entry->pointer)->samples.count = 0;
    }
}

void thread_history_renumber(struct thread_history *history, struct copier *copier)
{
    MAP_EACH(entry, &history->threads) {
        ARRAY_EACH(activity, &((struct thread_past *)entry->pointer)->activities) {
            activity->stack.stack = copier_stack(copier, activity->stack.stack);
            activity->awaited = copier_lock(copier, activity->awaited);
        }
    }
}

const struct thread_activity *thread_past_at(const struct thread_past *past, uint64_t tick)
{
    const struct thread_activity *activity = past ? ARRAY_FLOOR(&past->activities, tick) : NULL;
    return activity && tick <= activity->last_tick ? activity : NULL;
}
