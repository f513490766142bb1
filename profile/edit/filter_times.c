#include "profile/edit/filter_parts.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"

/* Chance decides whether a span gets one sample more or less. Missing time within this many standard deviations is not
 * shown. */
#define NOISE_DEVIATIONS 2
#define MAX_VARIANCE 0.25

/* From this share on, the frame's name says that its time may be that of lost samples. */
#define NOTABLE_LOSS 0.1

bool filter_overlaps_time(const struct filter *filter, const struct profile *profile, uint64_t ts_ns,
                          uint64_t duration_ns)
{
    return (!filter->from_ns || ts_ns + duration_ns >= profile->start_ns + filter->from_ns) &&
           (!filter->to_ns || ts_ns < profile->start_ns + filter->to_ns);
}

struct interval filter_chosen_range(const struct filter *filter, const struct profile *profile)
{
    uint64_t end_ns = filter->to_ns ? MIN(filter->to_ns, profile->duration_ns) : profile->duration_ns;
    return (struct interval){.start_ns = profile->start_ns + MIN(filter->from_ns, end_ns),
                             .end_ns = profile->start_ns + end_ns};
}

static struct interval clipped(struct interval interval, const struct interval *range)
{
    interval.start_ns = MAX(interval.start_ns, range->start_ns);
    interval.end_ns = MAX(interval.start_ns, MIN(interval.end_ns, range->end_ns));
    return interval;
}

/* Time in a chosen span that leads up to a sample or to the span's end, and that no sample stands for. In weights. */
struct gap {
    uint64_t owner, end_ns;
    uint32_t thread;
    double weight;   /* Negative if samples came closer than a period. */
    double variance; /* Of the span's number of samples. Only the span's last gap has it. */
};

typedef ARRAY(struct gap) gap_list;

static gap_list find_gaps(const struct span_choice *choice, const struct interval *range, const struct profile *profile)
{
    const interval_list *spans = &choice->of_threads;
    AUTO_FREE uint64_t *covered_ns = must_zalloc(spans->count * sizeof *covered_ns);
    gap_list gaps = {0};
    ARRAY_EACH(sample, &profile->samples) {
        const struct interval *span = span_choice_find(choice, &profile->threads.items[sample->thread], sample->ts_ns);
        if (!span || sample->is_suspended || sample->ts_ns < range->start_ns || sample->ts_ns >= range->end_ns)
            continue;
        uint64_t *covered = &covered_ns[span - spans->items];
        uint64_t from_ns = MAX(*covered, clipped(*span, range).start_ns);
        *covered = MAX(from_ns, sample->ts_ns);
        double length = (double)(*covered - from_ns) / profile->ns_per_weight;
        uint64_t sampled_ns = (uint64_t)(MIN(length, sample->weight) * profile->ns_per_weight);
        ARRAY_PUSH(&gaps, (struct gap){span->owner, *covered - sampled_ns, span->thread, length - sample->weight, 0});
    }
    for (size_t i = 0; i < spans->count; i++) {
        struct interval span = clipped(spans->items[i], range);
        double whole = (double)(span.end_ns - span.start_ns) / profile->ns_per_weight;
        double rest = (double)(span.end_ns - MAX(covered_ns[i], span.start_ns)) / profile->ns_per_weight;
        ARRAY_PUSH(&gaps, (struct gap){span.owner, span.end_ns - 1, span.thread, rest, MIN(whole, MAX_VARIANCE)});
    }
    return gaps;
}

static int compare_gaps(const void *first, const void *second)
{
    const struct gap *a = first, *b = second;
    return COMPARE(a->owner, b->owner) ?: COMPARE(a->end_ns, b->end_ns);
}

/* Gives the gaps of one thread whole weights, which add up to the time that its samples lack. Returns that sum. */
static double settle_gaps(struct gap *gaps, size_t count)
{
    double missing = 0, room = 0, variance = 0, so_far = 0, given = 0;
    for (size_t i = 0; i < count; i++) {
        missing += gaps[i].weight;
        room += fmax(gaps[i].weight, 0);
        variance += gaps[i].variance;
    }
    double scale = missing > NOISE_DEVIATIONS * sqrt(variance) ? missing / room : 0;
    for (size_t i = 0; i < count; i++) {
        so_far += fmax(gaps[i].weight, 0) * scale;
        gaps[i].weight = round(so_far) - given;
        given += gaps[i].weight;
    }
    return given;
}

static int compare_samples(const void *first, const void *second)
{
    const struct sample *a = first, *b = second;
    return COMPARE(a->ts_ns, b->ts_ns) ?: COMPARE(a->thread, b->thread);
}

static void add_gaps(struct profile *profile, const gap_list *gaps, double missing)
{
    bool is_waiting = mode_counts_cpu_time(profile->mode);
    bool may_be_lost = (double)profile->tallies[TALLY_LOST] > NOTABLE_LOSS * missing;
    AUTO_FREE char *name =
        must_format("[%s%s]", is_waiting ? "waiting off CPU" : "running on CPU", may_be_lost ? ", or lost" : "");
    uint32_t stack = profile_add_stack(profile, STACK_EMPTY, profile_add_marker(profile, name));
    ARRAY_EACH(gap, gaps) {
        if (gap->weight > 0)
            profile_add_sample(profile, &(struct sample){.ts_ns = gap->end_ns,
                                                         .weight = gap->weight,
                                                         .thread = gap->thread,
                                                         .stack = stack,
                                                         .state = is_waiting ? THREAD_SLEEPING : THREAD_RUNNING});
    }
    ARRAY_SORT(&profile->samples, compare_samples);
    profile_add_note(profile, "%s is the spans' time less their samples. To see its stacks, record with --mode wall.",
                     name);
}

void filter_add_unsampled_time(const struct filter *filter, const struct span_choice *choice, struct profile *profile)
{
    bool is_partial = !mode_traits(profile->mode)->has_running || !mode_traits(profile->mode)->has_off_cpu;
    /* An import does not tell its clock. */
    if (!choice->count || !is_partial || profile->backend == STRING_EMPTY || !profile_counts_time(profile) ||
        profile->lock_role != LOCK_ROLE_ANY || filter->lock_role != LOCK_ROLE_ANY)
        return;
    struct interval range = filter_chosen_range(filter, profile);
    AUTO_FREE gap_list gaps = find_gaps(choice, &range, profile);
    ARRAY_SORT(&gaps, compare_gaps);
    double missing = 0;
    for (size_t start = 0, end; start < gaps.count; start = end) {
        for (end = start + 1; end < gaps.count && gaps.items[end].owner == gaps.items[start].owner;)
            end++;
        missing += settle_gaps(gaps.items + start, end - start);
    }
    if (missing > 0)
        add_gaps(profile, &gaps, missing);
}

/* The weight of some samples: of all of them, and of those in the chosen times. */
struct part {
    double all, chosen;
};

struct lock_parts {
    struct part held, waited;
};

static void add_to_part(struct part *part, const struct sample *sample, bool is_chosen)
{
    part->all += sample->weight;
    part->chosen += is_chosen ? sample->weight : 0;
}

static uint64_t scaled(uint64_t ns, struct part part, double otherwise)
{
    return (uint64_t)llround(fmin((double)ns * (part.all > 0 ? part.chosen / part.all : otherwise), 0x1p62));
}

/* Returns, by pid, the end of its last sample. */
static struct map weigh_locks(const struct filter *filter, const struct span_choice *choice,
                              const struct profile *profile, struct lock_parts *parts)
{
    struct map ends = {0};
    const struct lock_set_node *sets = profile->lock_sets.items;
    ARRAY_EACH(sample, &profile->samples) {
        int32_t pid = profile->threads.items[sample->thread].pid;
        bool is_chosen = filter_overlaps_time(filter, profile, sample->ts_ns, 0) &&
                         span_choice_has_process(choice, pid, sample->ts_ns, 0);
        add_to_part(&parts[sample->waits_for].waited, sample, is_chosen);
        for (uint32_t set = sample->held; set != LOCK_SET_EMPTY; set = sets[set].rest)
            add_to_part(&parts[sets[set].lock].held, sample, is_chosen);
        map_put(&ends, (uint32_t)pid, MAX(map_get(&ends, (uint32_t)pid), sample->ts_ns + 1));
    }
    return ends;
}

/* A lock is taken to have been watched up to the end of its process. */
static uint64_t watched_within(const struct profile *profile, const struct profile_lock *lock, const struct map *ends,
                               const struct interval *range, const struct span_choice *choice)
{
    uint64_t last_ns = map_get(ends, (uint32_t)lock->pid);
    uint64_t end_ns = MAX(last_ns ?: profile->start_ns + profile->duration_ns, profile->start_ns + lock->watched_ns);
    struct interval watched =
        clipped((struct interval){.start_ns = end_ns - lock->watched_ns, .end_ns = end_ns}, range);
    return span_choice_process_ns(choice, lock->pid, watched.start_ns, watched.end_ns);
}

void filter_narrow_lock_totals(const struct filter *filter, const struct span_choice *choice, struct profile *profile)
{
    if (!filter_needs_timeline(filter) || profile->locks.count <= LOCK_NONE + 1)
        return;
    if (profile->lock_role != LOCK_ROLE_ANY || !mode_samples_all_time(profile->mode)) {
        profile_add_note(profile, "Each lock's totals are those of the whole recording, which did not keep every "
                                  "thread's samples. Record with --track-lock for those of the chosen times.");
        return;
    }
    AUTO_FREE struct lock_parts *parts = must_zalloc(profile->locks.count * sizeof *parts);
    CLEANUP(map_deinit) struct map ends = weigh_locks(filter, choice, profile, parts);
    struct interval range = filter_chosen_range(filter, profile);
    for (size_t id = LOCK_NONE + 1; id < profile->locks.count; id++) {
        struct profile_lock *lock = &profile->locks.items[id];
        uint64_t watched_ns = watched_within(profile, lock, &ends, &range, choice);
        double share = lock->watched_ns ? (double)watched_ns / (double)lock->watched_ns : 0;
        lock->held_ns = scaled(lock->held_ns, parts[id].held, share);
        lock->waited_ns = scaled(lock->waited_ns, parts[id].waited, share);
        lock->watched_ns = watched_ns;
    }
}
