/* Adds segments, or stretches of them, up again. cut.c makes the segments. */
#include <math.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "profile/edit/copier.h"
#include "profile/edit/cut.h"
#include "profile/edit/heap.h"

/* The part of a segment that is wanted. */
struct stretch {
    struct copier copier;
    uint64_t from_ns, to_ns;
    bool has_start, has_end; /* It reaches that edge of the segment, and so takes what is dated just outside it. */
    bool follows_on;         /* The sum ends where this begins. */
};

static bool has_time(const struct stretch *stretch, uint64_t ts_ns)
{
    return (stretch->has_start || ts_ns >= stretch->from_ns) && (stretch->has_end || ts_ns < stretch->to_ns);
}

static uint64_t thread_key(const struct profile *profile, uint32_t id)
{
    const struct thread *thread = &profile->threads.items[id];
    return map_key_of_pair((uint32_t)thread->pid, (uint32_t)thread->tid) ^
           hash_u64(map_get(&profile->thread_marks, id));
}

/* As in a recording, a thread has the last name that it was seen with. */
static void continue_threads(struct copier *copier)
{
    struct profile *sum = copier->to;
    CLEANUP(map_deinit) struct map of_segment = {0};
    for (uint32_t id = 0; id < copier->from->threads.count; id++)
        map_put(&of_segment, thread_key(copier->from, id), id + 1);
    for (uint32_t id = (uint32_t)sum->threads.count; id-- > 0 && of_segment.count;) {
        uint32_t found = copier_take_entry(&of_segment, thread_key(sum, id));
        const struct thread *later = found ? &copier->from->threads.items[found - 1] : NULL;
        if (!later || copier_string(copier, later->process_name) != sum->threads.items[id].process_name ||
            copier_string(copier, later->cgroup) != sum->threads.items[id].cgroup)
            continue;
        copier->threads[found - 1] = id + 1;
        sum->threads.items[id].name = copier_string(copier, later->name);
    }
}

static void add_events(struct stretch *stretch)
{
    struct copier *copier = &stretch->copier;
    const struct profile *segment = copier->from;
    ARRAY_EACH(wake, &segment->wakes) {
        if (has_time(stretch, wake->ts_ns))
            copier_add_wake(copier, *wake);
    }
    ARRAY_EACH(span, &segment->spans) {
        if (has_time(stretch, span->ts_ns + span->duration_ns))
            copier_add_span(copier, *span);
    }
    ARRAY_EACH(point, &segment->flows) {
        if (has_time(stretch, point->ts_ns))
            copier_add_flow(copier, *point);
    }
    AUTO_FREE counter_list earlier = {0};
    if (!stretch->has_start && !stretch->follows_on)
        earlier = profile_counters_at(segment, stretch->from_ns - 1);
    ARRAY_EACH(value, &earlier) {
        value->ts_ns = stretch->from_ns;
        copier_add_counter(copier, *value);
    }
    ARRAY_EACH(value, &segment->counters) {
        bool is_repeated = stretch->follows_on && value->ts_ns == segment->start_ns;
        if (!is_repeated && has_time(stretch, value->ts_ns))
            copier_add_counter(copier, *value);
    }
}

/* The heap is a level: only the first stretch of a target says what it starts at. */
static void add_heap(struct stretch *stretch)
{
    const struct profile *segment = stretch->copier.from;
    struct profile *sum = stretch->copier.to;
    if (sum->heap.recording_ns != segment->heap.recording_ns) {
        heap_log_deinit(&sum->heap);
        sum->heap.recording_ns = segment->heap.recording_ns;
        AUTO_FREE heap_total_list totals = heap_totals_before(segment, stretch->from_ns);
        ARRAY_EACH(total, &totals) {
            if (total->live_bytes > 0)
                copier_add_heap_change(&stretch->copier, heap_total_carry(total, sum->start_ns));
        }
    }
    ARRAY_EACH(change, &segment->heap.changes) {
        struct heap_change later = *change;
        later.born_ns = MAX(later.born_ns, sum->start_ns);
        if (change->kind != HEAP_CARRIED && has_time(stretch, change->ts_ns))
            copier_add_heap_change(&stretch->copier, later);
    }
}

/* A part of a whole, as the shares of it that come before its start and before its end. */
struct portion {
    double from, to;
};

/* Rounds so that the portions of one total add up to exactly that total. */
static uint64_t portion_of(uint64_t total, struct portion portion)
{
    uint64_t end = portion.to < 1 ? (uint64_t)round((double)total * portion.to) : total;
    return end - MIN(end, (uint64_t)round((double)total * portion.from));
}

static void add_totals(struct stretch *stretch, struct portion weight)
{
    const struct profile *segment = stretch->copier.from;
    struct profile *sum = stretch->copier.to;
    double length_ns = (double)segment->duration_ns;
    struct portion time = {stretch->has_start ? 0 : (double)(stretch->from_ns - segment->start_ns) / length_ns,
                           stretch->has_end ? 1 : (double)(stretch->to_ns - segment->start_ns) / length_ns};
    for (int i = 0; i < TALLY_COUNT; i++) {
        bool is_of_samples = i == TALLY_TRUNCATED || i == TALLY_UNNAMED || i == TALLY_GUESSED;
        sum->tallies[i] += portion_of(segment->tallies[i], is_of_samples && weight.to >= 0 ? weight : time);
    }
    sum->lost_events += portion_of(segment->lost_events, time);
    sum->target_cpu_ns += portion_of(segment->target_cpu_ns, time);
    sum->peak_growth_bytes = MAX(sum->peak_growth_bytes, sum->net_growth_bytes + segment->peak_growth_bytes);
    sum->net_growth_bytes += (int64_t)((double)segment->net_growth_bytes * (time.to - time.from));
    for (uint32_t id = LOCK_NONE + 1; id < segment->locks.count; id++)
        copier_add_lock_totals(&stretch->copier, id, time.to - time.from);
}

/* Returns the added samples' portion of the segment's weight. Its `to` is -1 if the segment has no weight. */
static struct portion add_samples(struct stretch *stretch)
{
    const struct profile *segment = stretch->copier.from;
    double before = 0, within = 0, total = 0;
    ARRAY_EACH(sample, &segment->samples) {
        total += sample->weight;
        if (has_time(stretch, sample->ts_ns)) {
            within += sample->weight;
            copier_add_sample(&stretch->copier, *sample);
        } else if (sample->ts_ns < stretch->from_ns) {
            before += sample->weight;
        }
    }
    return total > 0 ? (struct portion){before / total, (before + within) / total} : (struct portion){0, -1};
}

/* A hold that is still open is in each segment, a little longer each time, so the sum keeps only its latest version. */
static void add_holds(struct stretch *stretch)
{
    struct profile *sum = stretch->copier.to;
    while (sum->holds.count && sum->holds.items[sum->holds.count - 1].is_provisional)
        sum->waiters.count = sum->holds.items[--sum->holds.count].first_waiter;
    ARRAY_EACH(hold, &stretch->copier.from->holds) {
        if (has_time(stretch, hold->ts_ns + hold->duration_ns))
            copier_add_hold(&stretch->copier, *hold);
    }
    ARRAY_EACH(hold, &stretch->copier.from->open_holds) {
        struct hold provisional = *hold;
        provisional.is_provisional = true;
        if (hold->ts_ns < stretch->to_ns)
            copier_add_hold(&stretch->copier, provisional);
    }
}

/* By pid: the longest that the sum has watched any lock of the process; or, if it has watched none, its duration. */
static struct map sum_time_by_pid(const struct profile *sum)
{
    struct map by_pid = {0};
    ARRAY_EACH(lock, &sum->locks) {
        if (lock->watched_ns > map_get(&by_pid, (uint32_t)lock->pid))
            map_put(&by_pid, (uint32_t)lock->pid, lock->watched_ns);
    }
    ARRAY_EACH(thread, &sum->threads) {
        if (sum->duration_ns && !map_get(&by_pid, (uint32_t)thread->pid))
            map_put(&by_pid, (uint32_t)thread->pid, sum->duration_ns);
    }
    return by_pid;
}

/* A lock that is found by its use was looked for in the earlier segments too, and its shares must be of all that time.
 * The locks from `first_new` on have come with a stretch of `length_ns`, and `earlier_ns_by_pid` is from before it. */
static void backdate_locks(struct profile *sum, size_t first_new, uint64_t length_ns,
                           const struct map *earlier_ns_by_pid)
{
    for (size_t id = first_new; id < sum->locks.count; id++) {
        struct profile_lock *lock = &sum->locks.items[id];
        /* One that was watched for little of the stretch could not have been found any sooner. */
        if (lock->watched_ns > length_ns / 2)
            lock->watched_ns += map_get(earlier_ns_by_pid, (uint32_t)lock->pid);
    }
}

static void extend_time(struct stretch *stretch)
{
    const struct profile *segment = stretch->copier.from;
    struct profile *sum = stretch->copier.to;
    uint64_t end_ns = sum->start_ns + sum->duration_ns;
    if (!end_ns) {
        sum->start_ns = stretch->from_ns;
        if (segment->wall_start_ns)
            sum->wall_start_ns = segment->wall_start_ns + (stretch->from_ns - segment->start_ns);
    } else if (stretch->from_ns > end_ns) {
        profile_add_note(sum, "Nothing was sampled for a part of this time.");
    }
    stretch->follows_on = end_ns && end_ns == stretch->from_ns;
    sum->duration_ns = MAX(end_ns, stretch->to_ns) - sum->start_ns;
}

void profile_add_stretch(struct profile *sum, const struct profile *segment, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t end_ns = segment->start_ns + segment->duration_ns;
    struct stretch stretch = {.from_ns = MAX(from_ns, segment->start_ns),
                              .to_ns = MIN(to_ns, end_ns),
                              .has_start = from_ns <= segment->start_ns,
                              .has_end = to_ns >= end_ns};
    if (stretch.from_ns >= stretch.to_ns && !(stretch.has_start && to_ns > end_ns))
        return;
    copier_init(&stretch.copier, segment, sum);
    copier_set_facts(&stretch.copier);
    size_t first_new_lock = sum->locks.count;
    CLEANUP(map_deinit)
    struct map earlier_ns_by_pid = segment->locks.count > 1 ? sum_time_by_pid(sum) : (struct map){0};
    extend_time(&stretch);
    continue_threads(&stretch.copier);
    copier_continue_locks(&stretch.copier);
    add_totals(&stretch, add_samples(&stretch));
    backdate_locks(sum, first_new_lock, stretch.to_ns - stretch.from_ns, &earlier_ns_by_pid);
    add_holds(&stretch);
    add_heap(&stretch);
    if (sum->has_timeline)
        add_events(&stretch);
    copier_add_notes(&stretch.copier);
    copier_deinit(&stretch.copier);
}
