#include "sampler/locks/long_holds.h"

enum {
    MAX_SIGHTINGS = 64
};

void long_holds_add_sighting(struct known_lock *lock, struct sighting sighting)
{
    /* Every other one goes, so that those of a long hold still span it. */
    if (lock->sightings.count == MAX_SIGHTINGS) {
        for (size_t i = 0; i < MAX_SIGHTINGS / 2; i++)
            lock->sightings.items[i] = lock->sightings.items[2 * i + 1];
        lock->sightings.count /= 2;
    }
    ARRAY_PUSH(&lock->sightings, sighting);
}

static uint32_t commonest_stack(const struct known_lock *lock, pid_t tid, uint64_t from_ns, uint64_t until_ns)
{
    struct map counts = {0};
    uint32_t commonest = STACK_EMPTY;
    ARRAY_EACH(sighting, &lock->sightings) {
        if (sighting->tid != tid || sighting->ts_ns < from_ns || sighting->ts_ns > until_ns)
            continue;
        map_put(&counts, sighting->stack, map_get(&counts, sighting->stack) + 1);
        if (map_get(&counts, sighting->stack) > map_get(&counts, commonest))
            commonest = sighting->stack;
    }
    map_deinit(&counts);
    return commonest;
}

static int compare_waits(const void *a, const void *b)
{
    return COMPARE(((const struct waiter *)b)->waited_ns, ((const struct waiter *)a)->waited_ns);
}

void long_holds_add(struct profile *profile, const struct recorder_options *options, struct process_image *image,
                    const struct known_lock *lock, const struct event *event)
{
    const struct hold_report *report = &event->hold;
    if (!process_image_thread(image, event->tid)->is_wanted && options->thread_glob_count)
        return;
    struct hold hold = {
        .ts_ns = report->start_ns,
        .duration_ns = report->duration_ns,
        .error_ns = report->error_ns,
        .lock = lock->id,
        .thread = process_image_thread_entry(image, profile, event->tid),
        .stack = commonest_stack(lock, event->tid, report->start_ns, report->start_ns + report->duration_ns),
        .first_waiter = (uint32_t)profile->waiters.count,
        .waiter_count = (uint32_t)report->waiters.count,
        .successor = report->successor ? process_image_thread_entry(image, profile, report->successor) + 1 : 0,
        .began_earlier = report->began_earlier,
        .is_open = report->is_open,
    };
    ARRAY_RESERVE(&profile->waiters, profile->waiters.count + 1);
    ARRAY_EACH(waiter, &report->waiters) {
        ARRAY_PUSH(&profile->waiters,
                   (struct waiter){process_image_thread_entry(image, profile, waiter->tid), waiter->waited_ns});
    }
    struct waiter *waiters = profile->waiters.items + hold.first_waiter;
    array_sort(waiters, hold.waiter_count, sizeof *waiters, compare_waits);
    if (report->is_final)
        ARRAY_PUSH(&profile->holds, hold);
    if (options->locks.on_hold)
        options->locks.on_hold(options->locks.context, profile, &hold, waiters);
    if (!report->is_final)
        profile->waiters.count = hold.first_waiter;
}
