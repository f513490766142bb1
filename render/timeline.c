#include "render/timeline.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"

/* An import may claim any weight. Beyond this, about 146 years, sums of nanoseconds would overflow. */
#define MAX_TOTAL_NS 0x1p62

/* For a profile that has no rate, and no thread with two samples from which to estimate one. */
#define FALLBACK_PERIOD_NS NS_PER_MS

/* The stretch of the time axis that the latest sample of a track got. */
struct slot {
    uint64_t start_ns, end_ns;
    bool is_placed;
    double weight_so_far;
    uint64_t ns_so_far;
};

struct walk {
    const struct view_node *nodes;
    timeline_visitor *visit;
    void *context;
    uint32_t open_node; /* The stack whose frames have been opened and not yet closed. */
    ARRAY(uint32_t) to_open;
};

static uint64_t minus_or_zero(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* A sample stands for the time that led up to it, and gets exactly its weight. Sampling times are jittered, so a sample
 * that overlaps the previous one, or misses it by less than a period, is placed directly after it. */
static void slot_advance(struct slot *slot, const struct timeline *timeline, const struct sample *sample)
{
    uint64_t length_ns = timeline->period_ns, slack_ns = timeline->period_ns;
    if (timeline->ns_per_weight > 0) {
        /* Rounding the sum, and not each sample, keeps the error from growing. */
        slot->weight_so_far += sample->weight;
        length_ns = (uint64_t)llround(slot->weight_so_far * timeline->ns_per_weight) - slot->ns_so_far;
        slot->ns_so_far += length_ns;
    }
    if (!timeline->profile->rate_hz && length_ns < slack_ns)
        slack_ns = length_ns;

    uint64_t at_ns = minus_or_zero(sample->ts_ns, timeline->origin_ns), wanted_ns = minus_or_zero(at_ns, length_ns);
    bool follows_gap = !slot->is_placed || wanted_ns >= slot->end_ns + slack_ns;
    slot->start_ns = follows_gap ? wanted_ns : slot->end_ns;
    if (timeline->ns_per_weight == 0)
        length_ns = minus_or_zero(at_ns, slot->start_ns) ?: 1;
    slot->end_ns = slot->start_ns + length_ns;
    slot->is_placed = true;
}

static int compare_tracks(const void *first, const void *second)
{
    const struct track *a = first, *b = second;
    int order = COMPARE(a->thread->pid, b->thread->pid);
    order = order ?: COMPARE(a->thread->tid, b->thread->tid);
    order = order ?: COMPARE(a->lock, b->lock);
    order = order ?: COMPARE(a->first_ns, b->first_ns);
    return order ?: COMPARE(a->samples[0], b->samples[0]);
}

static void add_track(struct timeline *timeline, struct track track)
{
    const struct sample *samples = timeline->profile->samples.items;
    track.first_ns = samples[track.samples[0]].ts_ns;
    for (size_t i = 0; i < track.count; i++)
        track.weight += samples[track.samples[i]].weight;
    ARRAY_PUSH(&timeline->tracks, track);
}

static int compare_by_lock(const void *first, const void *second, void *context)
{
    const struct sample *samples = context;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return COMPARE(samples[a].lock, samples[b].lock) ?: COMPARE(a, b);
}

/* A thread that holds two locks has two samples at one instant, which one track could not show. */
static void add_tracks_of_thread(struct timeline *timeline, const struct thread *thread, uint32_t *indices,
                                 size_t count)
{
    struct sample *samples = timeline->profile->samples.items;
    if (timeline->profile->lock_role != LOCK_ROLE_HOLDER) {
        add_track(timeline, (struct track){.thread = thread, .samples = indices, .count = count});
        return;
    }
    qsort_r(indices, count, sizeof *indices, compare_by_lock, samples);
    for (size_t start = 0, end = 0; start < count; start = end) {
        uint32_t lock = samples[indices[start]].lock;
        while (end < count && samples[indices[end]].lock == lock)
            end++;
        add_track(timeline,
                  (struct track){.thread = thread, .lock = lock, .samples = indices + start, .count = end - start});
    }
}

static void find_tracks(struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    struct thread_samples *groups = &timeline->groups;
    thread_samples_init(groups, profile);
    for (size_t thread = 0; thread < profile->threads.count; thread++) {
        size_t start = groups->starts[thread], count = groups->starts[thread + 1] - start;
        if (count)
            add_tracks_of_thread(timeline, &profile->threads.items[thread], groups->indices + start, count);
    }
    ARRAY_SORT(&timeline->tracks, compare_tracks);
    struct track *suspended = &timeline->suspended;
    suspended->samples = groups->indices + groups->starts[profile->threads.count];
    suspended->count = profile->samples.count - groups->starts[profile->threads.count];
    for (size_t i = 0; i < suspended->count; i++)
        suspended->weight += profile->samples.items[suspended->samples[i]].weight;
}

static uint64_t median_spacing_ns(const struct timeline *timeline)
{
    const struct sample *samples = timeline->profile->samples.items;
    AUTO_FREE ARRAY(uint64_t) spacings = {0};
    ARRAY_EACH(track, &timeline->tracks) {
        for (size_t i = 1; i < track->count; i++) {
            uint64_t spacing_ns = minus_or_zero(samples[track->samples[i]].ts_ns, samples[track->samples[i - 1]].ts_ns);
            if (spacing_ns)
                ARRAY_PUSH(&spacings, spacing_ns);
        }
    }
    ARRAY_SORT(&spacings, array_compare_keys);
    return spacings.count ? spacings.items[(spacings.count - 1) / 2] : FALLBACK_PERIOD_NS;
}

/* An import may start at its first sample, which stands for time before that. */
static uint64_t find_origin_ns(const struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    uint64_t origin_ns = profile->start_ns;
    if (profile->rate_hz && timeline->ns_per_weight > 0)
        return origin_ns;
    ARRAY_EACH(track, &timeline->tracks) {
        double length_ns = profile->samples.items[track->samples[0]].weight * timeline->ns_per_weight;
        uint64_t start_ns = minus_or_zero(track->first_ns, (uint64_t)llround(length_ns) ?: timeline->period_ns);
        if (start_ns < origin_ns)
            origin_ns = start_ns;
    }
    return origin_ns;
}

static void find_axis(struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    if (!mode_weighs_bytes(profile->mode) &&
        timeline->view.nodes.items[VIEW_ROOT].total * profile->ns_per_weight < MAX_TOTAL_NS)
        timeline->ns_per_weight = profile->ns_per_weight;
    timeline->period_ns = profile->rate_hz ? NS_PER_S / profile->rate_hz : median_spacing_ns(timeline);
    timeline->origin_ns = find_origin_ns(timeline);
    timeline->end_ns = profile->start_ns - timeline->origin_ns + profile->duration_ns;
    ARRAY_EACH(track, &timeline->tracks) {
        struct slot slot = {0};
        for (size_t i = 0; i < track->count; i++)
            slot_advance(&slot, timeline, &profile->samples.items[track->samples[i]]);
        if (slot.end_ns > timeline->end_ns)
            timeline->end_ns = slot.end_ns;
    }
}

void timeline_init(struct timeline *timeline, const struct profile *profile, const struct view_options *options)
{
    *timeline = (struct timeline){.profile = profile};
    struct view_options view_options = *options;
    view_options.omits_thread_roots = true;
    view_options.reverse = false;
    view_init(&timeline->view, profile, &view_options);
    find_tracks(timeline);
    find_axis(timeline);
}

void timeline_deinit(struct timeline *timeline)
{
    view_deinit(&timeline->view);
    thread_samples_deinit(&timeline->groups);
    free(timeline->tracks.items);
}

/* Closes and opens only the frames in which the open stack and the stack of `target` differ. */
static void move_to(struct walk *walk, uint32_t target, uint64_t at_ns)
{
    const struct view_node *nodes = walk->nodes;
    uint32_t shared = walk->open_node;
    for (; target < shared || target >= nodes[shared].end; shared = nodes[shared].parent)
        walk->visit(walk->context, false, shared, at_ns);
    for (uint32_t node = target; node != shared; node = nodes[node].parent)
        ARRAY_PUSH(&walk->to_open, node);
    while (walk->to_open.count)
        walk->visit(walk->context, true, walk->to_open.items[--walk->to_open.count], at_ns);
    walk->open_node = target;
}

void timeline_walk(const struct timeline *timeline, const struct track *track, timeline_visitor *visit,
                   sample_visitor *visit_sample, void *context)
{
    struct walk walk = {.nodes = timeline->view.nodes.items, .visit = visit, .context = context};
    struct slot slot = {0};
    for (size_t i = 0; i < track->count; i++) {
        uint64_t previous_end_ns = slot.end_ns;
        slot_advance(&slot, timeline, &timeline->profile->samples.items[track->samples[i]]);
        if (slot.start_ns > previous_end_ns)
            move_to(&walk, VIEW_ROOT, previous_end_ns);
        if (slot.end_ns > slot.start_ns)
            move_to(&walk, timeline->view.sample_nodes[track->samples[i]], slot.start_ns);
        if (visit_sample)
            visit_sample(context, &timeline->profile->samples.items[track->samples[i]], slot.start_ns);
    }
    move_to(&walk, VIEW_ROOT, slot.end_ns);
    free(walk.to_open.items);
}

static char *thread_title(const struct timeline *timeline, const struct thread *thread)
{
    const char *name = profile_string(timeline->profile, thread->name);
    const char *process_name = profile_string(timeline->profile, thread->process_name);
    const struct track *tracks = timeline->tracks.items;
    if (!thread->tid && !thread->pid)
        return must_strdup(*name ? name : *process_name ? process_name : "all threads");
    if (!thread->tid)
        return must_format("%s (%d)", process_name, thread->pid);
    if (tracks[0].thread->pid == tracks[timeline->tracks.count - 1].thread->pid)
        return must_format("%s (%d)", name, thread->tid);
    return must_format("%s (%d): %s (%d)", process_name, thread->pid, name, thread->tid);
}

char *timeline_track_name(const struct timeline *timeline, const struct track *track)
{
    const struct profile *profile = timeline->profile;
    AUTO_FREE char *title = thread_title(timeline, track->thread);
    if (track->lock == LOCK_NONE)
        return TAKE_POINTER(title);
    return must_format("%s holding %s", title, profile_lock_name(profile, track->lock));
}
