#include "profile/analysis/wait_links.h"

#include <sys/param.h>

#include "base/memory.h"
#include "profile/analysis/hold_stacks.h"
#include "profile/names/identity.h"

#define MAX_RUNS_IN_A_WAIT 2
#define MAX_TICKS_TO_PROVE_A_HOLD 64

/* How the wait that a sample shows came to an end. */
struct wait_end {
    const struct wake *wake;  /* Or NULL. */
    const struct wake *owner; /* A sighting of the lock's owner at this tick, or NULL. */
    uint64_t ts_ns;           /* By when it had ended; UINT64_MAX if it never did. */
};

struct timed_index {
    uint64_t ts_ns;
    uint32_t index;
};

typedef ARRAY(struct timed_index) timed_list;

struct lock_timeline {
    timed_list releases; /* Of wakes. */
    timed_list holders;  /* Of samples, like the next. */
    timed_list woken;    /* The waiters that had been woken, and were waiting for a CPU. */
};

static struct lock_timeline *timeline_of(struct wait_links *links, uint32_t lock)
{
    struct lock_timeline *timeline = map_get_pointer(&links->timelines, lock);
    if (!timeline)
        map_put_pointer(&links->timelines, lock, timeline = must_zalloc(sizeof *timeline));
    return timeline;
}

static bool is_asleep(const struct sample *sample)
{
    return sample->state == THREAD_SLEEPING || sample->state == THREAD_DISK;
}

static bool is_same_wait(const struct sample *a, const struct sample *b)
{
    return a->stack == b->stack && a->wait_kind == b->wait_kind && a->waits_for == b->waits_for;
}

/* A signal wakes a lock's waiter without releasing the lock, and an exit or a kill wakes all of them. */
static bool is_release(const struct wake *wake)
{
    return wake->source == WAKE_BY_THREAD && wake->via != WAIT_SIGNAL;
}

/* A lock's waiter that is woken without a release, or any sleeper that a timer's signal disturbs, has not got what it
 * waits for. */
static bool is_interruption(const struct sample *sample, const struct wake *wake)
{
    if (wait_traits(sample->wait_kind)->is_lock_like)
        return !is_release(wake);
    return wake->source == WAKE_BY_TIMER && wake->via == WAIT_SIGNAL;
}

/* `wakes` are the thread's own, in time order. */
static void find_ends(struct wait_links *links, uint32_t thread, const timed_list *wakes)
{
    const struct profile *profile = links->profile;
    const uint32_t *first = links->by_thread.indices + links->by_thread.starts[thread];
    const struct sample *next = NULL;
    uint32_t next_sleep = NO_SAMPLE, runs_before_it = 0;
    size_t wakes_left = wakes->count;
    for (size_t i = links->by_thread.starts[thread + 1] - links->by_thread.starts[thread]; i-- > 0;) {
        const struct sample *sample = &profile->samples.items[first[i]];
        struct wait_end end = {.ts_ns = next ? next->ts_ns : UINT64_MAX};
        for (; wakes_left && wakes->items[wakes_left - 1].ts_ns >= sample->ts_ns; wakes_left--) {
            const struct wake *wake = &profile->wakes.items[wakes->items[wakes_left - 1].index];
            *(wake->source == WAKE_OWNER_SEEN ? &end.owner : &end.wake) = wake;
        }
        if (end.wake)
            end.ts_ns = end.wake->ts_ns;
        if (end.wake && is_release(end.wake) && is_asleep(sample) && sample->waits_for)
            ARRAY_PUSH(&timeline_of(links, sample->waits_for)->releases,
                       (struct timed_index){end.ts_ns, (uint32_t)(end.wake - profile->wakes.items)});
        /* After an interruption, a sample or two may find the thread on its way back to sleep. */
        bool may_go_on = end.wake ? is_interruption(sample, end.wake) && runs_before_it <= MAX_RUNS_IN_A_WAIT
                                  : next && is_asleep(next);
        if (may_go_on && next_sleep != NO_SAMPLE && is_same_wait(sample, &profile->samples.items[next_sleep]))
            end = (struct wait_end){links->ends[next_sleep].wake, end.owner, links->ends[next_sleep].ts_ns};
        next_sleep = is_asleep(sample) ? first[i] : next_sleep;
        runs_before_it = is_asleep(sample) ? 0 : runs_before_it + (sample->state == THREAD_RUNNING);
        links->ends[first[i]] = end;
        next = sample;
    }
}

static void find_all_ends(struct wait_links *links)
{
    const struct profile *profile = links->profile;
    AUTO_FREE timed_list *wakes = must_zalloc(profile->threads.count * sizeof *wakes);
    for (uint32_t i = 0; i < profile->wakes.count; i++)
        ARRAY_PUSH(&wakes[profile->wakes.items[i].thread], (struct timed_index){profile->wakes.items[i].ts_ns, i});
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        ARRAY_SORT(&wakes[thread], array_compare_keys);
        find_ends(links, thread, &wakes[thread]);
        free(wakes[thread].items);
    }
}

static uint32_t *find_own_stacks(const struct profile *profile)
{
    uint32_t *own = must_zalloc(profile->stacks.count * sizeof *own);
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        own[stack] = identity_is_runtime(profile, profile_leaf(profile, stack))
                         ? own[profile->stacks.items[stack].caller]
                         : stack;
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        own[stack] = own[stack] ?: stack;
    return own;
}

void wait_links_init(struct wait_links *links, const struct profile *profile)
{
    *links = (struct wait_links){.profile = profile,
                                 .ends = must_zalloc(profile->samples.count * sizeof *links->ends),
                                 .earlier_threads = must_zalloc(profile->threads.count * sizeof(uint32_t))};
    links->paths = stacks_without_lines(profile);
    links->own_stacks = find_own_stacks(profile);
    thread_samples_init(&links->by_thread, profile);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        uint64_t tid = (uint64_t)profile->threads.items[i].tid;
        links->earlier_threads[i] = (uint32_t)map_get(&links->threads_by_id, tid);
        map_put(&links->threads_by_id, tid, i + 1ULL);
    }
    find_all_ends(links);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        struct timed_index entry = {sample->ts_ns, i};
        for (uint32_t set = sample->held; set != LOCK_SET_EMPTY; set = profile->lock_sets.items[set].rest)
            ARRAY_PUSH(&timeline_of(links, profile->lock_sets.items[set].lock)->holders, entry);
        if (sample->waits_for && sample->state == THREAD_RUNNABLE)
            ARRAY_PUSH(&timeline_of(links, sample->waits_for)->woken, entry);
    }
    MAP_EACH(entry, &links->timelines) {
        struct lock_timeline *timeline = entry->pointer;
        ARRAY_SORT(&timeline->releases, array_compare_keys);
        ARRAY_SORT(&timeline->holders, array_compare_keys);
        ARRAY_SORT(&timeline->woken, array_compare_keys);
    }
}

void wait_links_deinit(struct wait_links *links)
{
    MAP_EACH(entry, &links->timelines) {
        AUTO_FREE struct lock_timeline *timeline = entry->pointer;
        free(timeline->releases.items);
        free(timeline->holders.items);
        free(timeline->woken.items);
    }
    map_deinit(&links->timelines);
    map_deinit(&links->threads_by_id);
    thread_samples_deinit(&links->by_thread);
    free(links->ends);
    free(links->paths);
    free(links->own_stacks);
    free(links->earlier_threads);
}

struct ended_wait *wait_links_ended_waits(const struct wait_links *links)
{
    const struct profile *profile = links->profile;
    struct ended_wait *waits = must_alloc((profile->wakes.count + 1) * sizeof *waits);
    for (size_t i = 0; i < profile->wakes.count; i++)
        waits[i] = (struct ended_wait){NO_SAMPLE, NO_SAMPLE};
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct wake *wakes[] = {links->ends[i].wake, links->ends[i].owner};
        for (size_t k = 0; k < COUNT_OF(wakes) && is_asleep(&profile->samples.items[i]); k++) {
            struct ended_wait *wait = wakes[k] ? &waits[wakes[k] - profile->wakes.items] : NULL;
            if (wait)
                *wait = (struct ended_wait){wait->first == NO_SAMPLE ? i : wait->first, i};
        }
    }
    return waits;
}

/* Of two candidates, either of which may be NO_SAMPLE, one that is of the same tick as `sample`. */
static uint32_t of_same_tick(const struct profile *profile, const struct sample *sample, uint32_t a, uint32_t b)
{
    const struct sample *samples = profile->samples.items;
    if (a != NO_SAMPLE && samples[a].tick == sample->tick)
        return a;
    return b != NO_SAMPLE && samples[b].tick == sample->tick ? b : NO_SAMPLE;
}

static const struct timed_index *first_from(const timed_list *list, uint64_t ts_ns)
{
    const struct timed_index *before = ts_ns ? ARRAY_FLOOR(list, ts_ns - 1) : NULL;
    size_t place = before ? (size_t)(before - list->items) + 1 : 0;
    return place < list->count ? &list->items[place] : NULL;
}

static uint32_t listed_at_tick(const struct profile *profile, const timed_list *list, const struct sample *sample)
{
    const struct timed_index *before = ARRAY_FLOOR(list, sample->ts_ns), *after = first_from(list, sample->ts_ns);
    return of_same_tick(profile, sample, before ? before->index : NO_SAMPLE, after ? after->index : NO_SAMPLE);
}

/* The place, among `by_thread.indices`, of the thread's first sample from that time on. */
static uint32_t first_place_from(const struct wait_links *links, uint32_t thread, uint64_t ts_ns)
{
    const uint32_t *indices = links->by_thread.indices;
    uint32_t low = links->by_thread.starts[thread];
    for (uint32_t high = links->by_thread.starts[thread + 1]; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (links->profile->samples.items[indices[middle]].ts_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t thread_at_tick(const struct wait_links *links, uint32_t thread, const struct sample *sample)
{
    const uint32_t *indices = links->by_thread.indices;
    uint32_t start = links->by_thread.starts[thread], end = links->by_thread.starts[thread + 1];
    uint32_t low = first_place_from(links, thread, sample->ts_ns);
    return of_same_tick(links->profile, sample, low > start ? indices[low - 1] : NO_SAMPLE,
                        low < end ? indices[low] : NO_SAMPLE);
}

uint32_t wait_links_waker(const struct wait_links *links, const struct wake *wake)
{
    uint32_t entry = wake->waker_tid ? (uint32_t)map_get(&links->threads_by_id, (uint64_t)wake->waker_tid) : 0;
    for (; entry; entry = links->earlier_threads[entry - 1]) {
        uint32_t start = links->by_thread.starts[entry - 1];
        if (links->profile->threads.items[entry - 1].pid == wake->waker_pid && start < links->by_thread.starts[entry] &&
            links->profile->samples.items[links->by_thread.indices[start]].ts_ns <= wake->ts_ns)
            break;
    }
    return entry;
}

static struct wait_link link_to_waker(const struct wait_links *links, const struct sample *sample,
                                      const struct wake *wake)
{
    bool is_vague = sample->wait_kind == WAIT_EVENT || sample->wait_kind == WAIT_OTHER;
    struct wait_link link = {.via = is_vague && wake->via ? wake->via : sample->wait_kind,
                             .evidence = wake->source == WAKE_OWNER_SEEN ? EVIDENCE_OWNER : EVIDENCE_RELEASER,
                             .sample = NO_SAMPLE,
                             .wake = wake};
    /* A process that has run another program since the tick has an earlier entry for it. */
    const int max_programs = 8;
    uint32_t entry = wait_links_waker(links, wake);
    for (int i = 0; i < max_programs && entry && link.sample == NO_SAMPLE;
         i++, entry = links->earlier_threads[entry - 1])
        link.sample = thread_at_tick(links, entry - 1, sample);
    link.type = link.sample == NO_SAMPLE ? LINK_NOT_SAMPLED : LINK_THREAD;
    return link;
}

/* While a woken waiter has yet to run, others can take and release the lock and wake nobody, so the next releaser need
 * not be the holder. It is, if it stays in the same function until a tick at which no waiter is in that state. */
static bool holds_throughout(const struct wait_links *links, const struct lock_timeline *timeline,
                             const struct wait_link *link)
{
    const struct profile *profile = links->profile;
    const struct sample *first = &profile->samples.items[link->sample];
    uint32_t place = first_place_from(links, first->thread, first->ts_ns);
    uint32_t end = MIN(links->by_thread.starts[first->thread + 1], place + MAX_TICKS_TO_PROVE_A_HOLD);
    for (; place < end; place++) {
        uint32_t index = links->by_thread.indices[place];
        const struct sample *sample = &profile->samples.items[index];
        if (sample->waits_for != first->waits_for ||
            wait_links_path(links, index) != wait_links_path(links, link->sample) ||
            (index != link->sample && sample->ts_ns > link->wake->ts_ns))
            return false;
        if (listed_at_tick(profile, &timeline->woken, sample) == NO_SAMPLE)
            return true;
    }
    return false;
}

/* Waiters are woken one at a time, so a sleeper's own waker is mostly just the waiter before it. */
static struct wait_link follow_lock(const struct wait_links *links, const struct sample *sample,
                                    const struct wait_end *end)
{
    const struct profile *profile = links->profile;
    const struct lock_timeline *timeline = map_get_pointer(&links->timelines, sample->waits_for);
    struct wait_link link = {.type = LINK_UNKNOWN, .via = sample->wait_kind, .sample = NO_SAMPLE};
    if (!timeline)
        return link;
    uint32_t holder = listed_at_tick(profile, &timeline->holders, sample);
    if (holder != NO_SAMPLE && profile->samples.items[holder].thread != sample->thread)
        return (struct wait_link){LINK_THREAD, link.via,
                                  profile->locks.items[sample->waits_for].has_releasers ? EVIDENCE_RELEASER
                                                                                        : EVIDENCE_OWNER,
                                  .sample = holder};
    const struct timed_index *release = first_from(&timeline->releases, sample->ts_ns);
    if (release && release->ts_ns <= end->ts_ns)
        link = link_to_waker(links, sample, &profile->wakes.items[release->index]);
    if (link.type == LINK_THREAD ? profile->samples.items[link.sample].waits_for == sample->waits_for ||
                                       !holds_throughout(links, timeline, &link)
                                 : listed_at_tick(profile, &timeline->woken, sample) != NO_SAMPLE)
        link.type = LINK_HANDING_OVER;
    return link;
}

static struct wait_link follow(const struct wait_links *links, uint32_t index)
{
    static const enum wait_kind outside[WAKE_SOURCE_COUNT] = {[WAKE_BY_TIMER] = WAIT_TIMER,
                                                              [WAKE_BY_DISK] = WAIT_DISK,
                                                              [WAKE_BY_NETWORK] = WAIT_NETWORK,
                                                              [WAKE_BY_KERNEL] = WAIT_OTHER};
    const struct sample *sample = &links->profile->samples.items[index];
    const struct wait_end *end = &links->ends[index];
    struct wait_link link = {.type = LINK_NONE, .via = sample->wait_kind, .sample = NO_SAMPLE};
    if (!is_asleep(sample))
        return link;
    link.type = LINK_OUTSIDE;
    if (wait_traits(sample->wait_kind)->needs_no_thread)
        return link;
    if (sample->waits_for && wait_traits(sample->wait_kind)->is_lock_like) {
        struct wait_link by_lock = follow_lock(links, sample, end);
        if (by_lock.type != LINK_UNKNOWN)
            return by_lock;
    }
    if (end->wake && end->wake->source == WAKE_BY_THREAD && !is_interruption(sample, end->wake))
        return link_to_waker(links, sample, end->wake);
    if (end->owner)
        return link_to_waker(links, sample, end->owner);
    /* A timeout says nothing of who had the lock. */
    if (end->wake && !wait_traits(sample->wait_kind)->is_lock_like)
        link.via = sample->state == THREAD_DISK && end->wake->source == WAKE_BY_KERNEL ? WAIT_DISK
                                                                                       : outside[end->wake->source];
    else
        link.type = end->ts_ns == UINT64_MAX && links->profile->has_wakes ? LINK_NOT_ENDED : LINK_UNKNOWN;
    return link;
}

struct wait_link wait_links_follow(const struct wait_links *links, uint32_t sample)
{
    struct wait_link link = follow(links, sample);
    link.ended_ns = links->ends[sample].ts_ns;
    return link;
}
