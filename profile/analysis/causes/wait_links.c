#include "profile/analysis/causes/wait_links.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/causes/critical_sections.h"
#include "profile/analysis/causes/own_stacks.h"
#include "profile/analysis/hold_stacks.h"

/* Samples further apart are of different sweeps, whatever their ticks: at 10 kHz, those wrap round in 6.5 s. */
#define MAX_SWEEP_NS (3 * NS_PER_S)

/* Of the locks that a thread holds and others ever wait for. The waiters for any more are left to the releaser. */
#define MAX_LOCKS_OF_A_HOLDER 64

struct timed_index {
    uint64_t ts_ns;
    uint32_t index;
};

typedef ARRAY(struct timed_index) timed_list;

struct lock_timeline {
    timed_list releases;  /* Of wakes. */
    timed_list holders;   /* Of samples, like the rest. */
    timed_list woken;     /* The waiters that had been woken, and were waiting for a CPU. */
    timed_list releasers; /* The next releaser, at the ticks with neither of those. */
    timed_list presumed;  /* The threads that were in its critical sections, at the ticks with a woken waiter. */
};

static struct lock_timeline *timeline_of(struct wait_links *links, uint32_t lock)
{
    return map_get_or_zalloc(&links->timelines, lock, sizeof(struct lock_timeline));
}

/* Only the locks that are waited for get a timeline. */
static void list_waiters_and_releases(struct wait_links *links)
{
    const struct profile *profile = links->profile;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        struct lock_timeline *timeline = sample->waits_for ? timeline_of(links, sample->waits_for) : NULL;
        if (timeline && sample->state == THREAD_RUNNABLE)
            ARRAY_PUSH(&timeline->woken, (struct timed_index){sample->ts_ns, i});
    }
    for (uint32_t i = 0; i < profile->wakes.count; i++) {
        uint32_t last = links->ends.of_wakes[i].last;
        if (last == NO_SAMPLE || !profile->samples.items[last].waits_for || !wake_is_release(&profile->wakes.items[i]))
            continue;
        struct lock_timeline *timeline = timeline_of(links, profile->samples.items[last].waits_for);
        ARRAY_PUSH(&timeline->releases, (struct timed_index){profile->wakes.items[i].ts_ns, i});
    }
}

static void list_holders(struct wait_links *links)
{
    const struct profile *profile = links->profile;
    const struct lock_set_node *sets = profile->lock_sets.items;
    /* By set: its first node whose lock is waited for. */
    AUTO_FREE uint32_t *awaited = must_zalloc(profile->lock_sets.count * sizeof *awaited);
    for (uint32_t set = LOCK_SET_EMPTY + 1; set < profile->lock_sets.count; set++)
        awaited[set] = map_get_pointer(&links->timelines, sets[set].lock) ? set : awaited[sets[set].rest];
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        uint32_t set = awaited[sample->held];
        for (int count = 0; count < MAX_LOCKS_OF_A_HOLDER && set; count++, set = awaited[sets[set].rest]) {
            struct lock_timeline *timeline = timeline_of(links, sets[set].lock);
            ARRAY_PUSH(&timeline->holders, (struct timed_index){sample->ts_ns, i});
        }
    }
}

static bool is_same_tick(const struct sample *a, const struct sample *b)
{
    return a->tick == b->tick && MAX(a->ts_ns, b->ts_ns) - MIN(a->ts_ns, b->ts_ns) < MAX_SWEEP_NS;
}

/* Of two candidates, either of which may be NO_SAMPLE, one that is of the same tick as `sample`. */
static uint32_t of_same_tick(const struct profile *profile, const struct sample *sample, uint32_t a, uint32_t b)
{
    const struct sample *samples = profile->samples.items;
    if (a != NO_SAMPLE && is_same_tick(&samples[a], sample))
        return a;
    return b != NO_SAMPLE && is_same_tick(&samples[b], sample) ? b : NO_SAMPLE;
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

static uint32_t thread_at_tick(const struct wait_links *links, uint32_t thread, const struct sample *sample)
{
    const uint32_t *indices = links->ends.by_thread.indices;
    uint32_t start = links->ends.by_thread.starts[thread], end = links->ends.by_thread.starts[thread + 1];
    uint32_t low = thread_samples_first_from(&links->ends.by_thread, links->profile, thread, sample->ts_ns);
    return of_same_tick(links->profile, sample, low > start ? indices[low - 1] : NO_SAMPLE,
                        low < end ? indices[low] : NO_SAMPLE);
}

static struct wait_link link_to_waker(const struct wait_links *links, const struct sample *sample,
                                      const struct wake *wake)
{
    struct wait_link link = {.via = wake_means(wake, sample),
                             .evidence = wake->source == WAKE_OWNER_SEEN ? EVIDENCE_OWNER : EVIDENCE_RELEASER,
                             .sample = NO_SAMPLE,
                             .wake = wake};
    /* A process that has run another program since the tick has an earlier entry for it. */
    const int max_programs = 8;
    uint32_t entry = wait_ends_waker(&links->ends, wake);
    for (int i = 0; i < max_programs && entry && link.sample == NO_SAMPLE;
         i++, entry = links->ends.earlier_threads[entry - 1])
        if (links->profile->threads.items[entry - 1].pid == wake->waker_pid)
            link.sample = thread_at_tick(links, entry - 1, sample);
    link.type = link.sample == NO_SAMPLE ? LINK_NOT_SAMPLED : LINK_THREAD;
    return link;
}

/* Waiters are woken one at a time, so a sleeper's own waker is mostly just the waiter before it. */
static struct wait_link link_to_releaser(const struct wait_links *links, const struct lock_timeline *timeline,
                                         uint32_t waiter)
{
    const struct profile *profile = links->profile;
    const struct sample *sample = &profile->samples.items[waiter];
    const struct timed_index *release = first_from(&timeline->releases, sample->ts_ns);
    if (!release || release->ts_ns > links->ends.of_samples[waiter].ts_ns)
        return (struct wait_link){LINK_UNKNOWN, sample->wait_kind, .sample = NO_SAMPLE};
    struct wait_link link = link_to_waker(links, sample, &profile->wakes.items[release->index]);
    if (link.type == LINK_THREAD && profile->samples.items[link.sample].waits_for == sample->waits_for)
        link.type = LINK_HANDING_OVER;
    return link;
}

static bool has_tick(const struct profile *profile, const timed_list *list, const struct sample *sample)
{
    return listed_at_tick(profile, list, sample) != NO_SAMPLE;
}

/* A function that runs with a lock held may also sleep on a condition, without it. */
static uint64_t place_of(const struct wait_links *links, uint32_t index)
{
    const struct sample *sample = &links->profile->samples.items[index];
    return map_key_of_pair(wait_links_path(links, index), sample_is_asleep(sample) ? sample->wait_kind : WAIT_NONE);
}

static void list_releasers(struct wait_links *links, struct critical_sections *sections)
{
    const struct profile *profile = links->profile;
    AUTO_FREE uint32_t *counted_for = must_zalloc(profile->samples.count * sizeof *counted_for);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        struct lock_timeline *timeline = map_get_pointer(&links->timelines, sample->waits_for);
        if (!timeline || !timeline->woken.count || !sample_is_asleep(sample) ||
            has_tick(profile, &timeline->woken, sample) || has_tick(profile, &timeline->holders, sample))
            continue;
        struct wait_link link = link_to_releaser(links, timeline, i);
        if (link.type != LINK_THREAD || TAKE_VALUE(counted_for[link.sample], sample->waits_for) == sample->waits_for)
            continue;
        ARRAY_PUSH(&timeline->releasers, (struct timed_index){profile->samples.items[link.sample].ts_ns, link.sample});
        critical_sections_add_releaser(sections, place_of(links, link.sample), sample->waits_for);
    }
}

static void list_presumed_holders(struct wait_links *links, const struct critical_sections *sections)
{
    const struct profile *profile = links->profile;
    struct candidate {
        const struct section *section;
        struct timed_index sample;
    };
    AUTO_FREE ARRAY(struct candidate) candidates = {0};
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        struct section_list *list = critical_sections_at(sections, place_of(links, i));
        for (size_t k = 0; list && k < list->count; k++) {
            struct section *section = &list->items[k];
            const struct lock_timeline *timeline = timeline_of(links, section->lock);
            if (sample->waits_for == section->lock)
                continue;
            if (has_tick(profile, &timeline->releasers, sample) || has_tick(profile, &timeline->holders, sample)) {
                section->settled_count++;
            } else if (has_tick(profile, &timeline->woken, sample)) {
                section->open_count++;
                ARRAY_PUSH(&candidates, (struct candidate){section, {sample->ts_ns, i}});
            }
        }
    }
    ARRAY_EACH(candidate, &candidates) {
        if (!section_is_critical(candidate->section))
            continue;
        struct lock_timeline *timeline = timeline_of(links, candidate->section->lock);
        ARRAY_PUSH(&timeline->presumed, candidate->sample);
    }
}

#define SORT_EACH(links, list) \
    MAP_EACH(entry, &(links)->timelines) \
    ARRAY_SORT(&((struct lock_timeline *)entry->pointer)->list, array_compare_keys)

void wait_links_init(struct wait_links *links, const struct profile *profile)
{
    *links = (struct wait_links){
        .profile = profile, .paths = stacks_without_lines(profile), .own_stacks = own_stacks_find(profile)};
    wait_ends_init(&links->ends, profile);
    list_waiters_and_releases(links);
    list_holders(links);
    SORT_EACH(links, releases);
    SORT_EACH(links, holders);
    SORT_EACH(links, woken);
    CLEANUP(critical_sections_deinit) struct critical_sections sections = {0};
    list_releasers(links, &sections);
    SORT_EACH(links, releasers);
    list_presumed_holders(links, &sections);
    SORT_EACH(links, presumed);
}

void wait_links_deinit(struct wait_links *links)
{
    MAP_EACH(entry, &links->timelines) {
        AUTO_FREE struct lock_timeline *timeline = entry->pointer;
        free(timeline->releases.items);
        free(timeline->holders.items);
        free(timeline->woken.items);
        free(timeline->releasers.items);
        free(timeline->presumed.items);
    }
    map_deinit(&links->timelines);
    wait_ends_deinit(&links->ends);
    free(links->paths);
    free(links->own_stacks);
}

static struct wait_link follow_lock(const struct wait_links *links, uint32_t waiter)
{
    const struct profile *profile = links->profile;
    const struct sample *sample = &profile->samples.items[waiter];
    const struct lock_timeline *timeline = map_get_pointer(&links->timelines, sample->waits_for);
    uint32_t holder = listed_at_tick(profile, &timeline->holders, sample);
    if (holder != NO_SAMPLE && profile->samples.items[holder].thread != sample->thread) {
        bool is_owner = !profile->locks.items[sample->waits_for].has_releasers;
        return (struct wait_link){LINK_THREAD, sample->wait_kind, is_owner ? EVIDENCE_OWNER : EVIDENCE_RELEASER,
                                  .sample = holder};
    }
    /* With no wakes and no owner, we could see no hold, and must not say that there is none. */
    if (!has_tick(profile, &timeline->woken, sample) || (!profile->has_wakes && !timeline->holders.count))
        return link_to_releaser(links, timeline, waiter);
    holder = listed_at_tick(profile, &timeline->presumed, sample);
    return (struct wait_link){holder == NO_SAMPLE ? LINK_HANDING_OVER : LINK_THREAD, sample->wait_kind,
                              EVIDENCE_RELEASER, .sample = holder};
}

/* A thread that times out and waits again may be awaiting a slow answer, or its timer, after which it asks something.
 * The answer was under way if the thread that gives it was busy until the timeout, or itself waited for a third. */
static bool follow_retries(const struct wait_links *links, uint32_t index, struct wait_link *link)
{
    const struct profile *profile = links->profile;
    const struct sample *sample = &profile->samples.items[index];
    const struct wait_end *ends = links->ends.of_samples, *end = &ends[index];
    const struct wake *answer = end->last_retry == NO_SAMPLE ? NULL : ends[end->last_retry].wake;
    if (!answer || answer->source != WAKE_BY_THREAD)
        return false;
    struct wait_link found = link_to_waker(links, sample, answer);
    if (found.type != LINK_THREAD)
        return false;
    uint32_t idle = ends[found.sample].next_idle;
    if (idle != NO_SAMPLE && profile->samples.items[idle].ts_ns < end->ts_ns) {
        const struct wait_end *own = &ends[ends[idle].last_retry == NO_SAMPLE ? idle : ends[idle].last_retry];
        if (own->ts_ns < end->ts_ns || !own->wake || own->wake->source == WAKE_BY_TIMER ||
            own->wake->waker_tid == profile->threads.items[sample->thread].tid)
            return false;
    }
    *link = found;
    return true;
}

static struct wait_link follow(const struct wait_links *links, uint32_t index)
{
    static const enum wait_kind outside[WAKE_SOURCE_COUNT] = {[WAKE_BY_TIMER] = WAIT_TIMER,
                                                              [WAKE_BY_DISK] = WAIT_DISK,
                                                              [WAKE_BY_NETWORK] = WAIT_NETWORK,
                                                              [WAKE_BY_KERNEL] = WAIT_OTHER};
    const struct sample *sample = &links->profile->samples.items[index];
    const struct wait_end *end = &links->ends.of_samples[index];
    struct wait_link link = {.type = LINK_NONE, .via = sample->wait_kind, .sample = NO_SAMPLE};
    /* A woken waiter would get no further with a CPU while another thread has the lock. A semaphore's would. */
    if (sample->state == THREAD_RUNNABLE && sample->waits_for && sample->wait_kind == WAIT_LOCK) {
        struct wait_link by_lock = follow_lock(links, index);
        return by_lock.type == LINK_THREAD ? by_lock : link;
    }
    if (!sample_is_asleep(sample))
        return link;
    link.type = LINK_OUTSIDE;
    if (wait_traits(sample->wait_kind)->needs_no_thread)
        return link;
    bool is_lock_like = wait_traits(sample->wait_kind)->is_lock_like;
    if (sample->waits_for && is_lock_like) {
        struct wait_link by_lock = follow_lock(links, index);
        if (by_lock.type == LINK_HANDING_OVER && end->owner)
            return link_to_waker(links, sample, end->owner);
        if (by_lock.type != LINK_UNKNOWN)
            return by_lock;
    }
    if (end->wake && (is_lock_like ? wake_is_release(end->wake) : end->wake->source == WAKE_BY_THREAD))
        return link_to_waker(links, sample, end->wake);
    if (end->owner)
        return link_to_waker(links, sample, end->owner);
    if (follow_retries(links, index, &link))
        return link;
    /* A timeout says nothing of who had the lock, nor does the kernel's delivery of a packet say who sent it. */
    if (end->wake && !is_lock_like && !(end->wake->source == WAKE_BY_KERNEL && end->wake->via == WAIT_SOCKET))
        link.via = outside[end->wake->source];
    else
        link.type = end->ts_ns == UINT64_MAX && links->profile->has_wakes ? LINK_NOT_ENDED : LINK_UNKNOWN;
    return link;
}

struct wait_link wait_links_follow(const struct wait_links *links, uint32_t sample)
{
    struct wait_link link = follow(links, sample);
    link.ended_ns = links->ends.of_samples[sample].ts_ns;
    return link;
}
