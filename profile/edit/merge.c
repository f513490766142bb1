#include "profile/edit/merge.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/edit/align.h"
#include "profile/edit/copier.h"

/* Two recordings that agree this well on when the machine started share a clock. */
#define MAX_BOOT_SKEW_NS NS_PER_S
#define MAX_END_NS 0x1p63 /* Files hold times as signed numbers. */

static bool counts_nothing(const struct profile *profile)
{
    return !profile->samples.count && !profile->holds.count && !profile->tallies[TALLY_LOST];
}

static bool is_blank(const struct profile *profile)
{
    return counts_nothing(profile) && !profile_has_events(profile);
}

static bool is_same_text(const struct profile *a, uint32_t in_a, const struct profile *b, uint32_t in_b)
{
    return strcmp(profile_string(a, in_a), profile_string(b, in_b)) == 0;
}

static bool rates_differ(const struct profile *a, const struct profile *b)
{
    return profile_counts_time(a) && profile_counts_time(b) && a->ns_per_weight != b->ns_per_weight;
}

static struct error *check_meaning(const struct merger *merger, const struct profile *next)
{
    const struct profile *sum = merger->sum;
    if (!profile_units_agree(sum, next))
        return error_hint(
            error_new("it counts %s, and what came before it counts %s", profile_unit(next), profile_unit(sum)),
            "Profiles add up if they count the same thing, or if each tells how much time it counts.");
    if (sum->lock_role != next->lock_role)
        return error_hint(error_new("it has %s, and what came before it has %s", lock_role_threads(next->lock_role),
                                    lock_role_threads(sum->lock_role)),
                          "If one was recorded with --track-lock, --lock-held or --lock-waiting makes them alike.");
    if (sum->mode != next->mode)
        return error_hint(
            error_new("it counts %s, and what came before it counts %s", mode_traits(next->mode)->quantity,
                      mode_traits(sum->mode)->quantity),
            "Record them with the same --mode. A format that does not tell its mode is taken to count CPU time.");
    if ((merger->has_unknown_rate || profile_counts_time(sum) != profile_counts_time(next)) &&
        (merger->has_several_rates || rates_differ(sum, next)))
        return error_hint(error_new("the inputs have different rates, and one does not tell its rate"),
                          "Leave that one out, or merge only profiles of one rate.");
    return NULL;
}

/* A profile that has only events takes on the unit and mode of the other, and so can be merged with any. */
static void adopt_meaning(struct profile *profile, const struct profile *other)
{
    profile->unit = profile_add_string(profile, profile_unit(other));
    profile->ns_per_weight = other->ns_per_weight;
    profile->rate_hz = other->rate_hz;
    profile->mode = other->mode;
    profile->lock_role = other->lock_role;
    profile->has_wakes = other->has_wakes;
}

static void scale_weights(struct profile *profile, double factor)
{
    static const enum tally of_samples[] = {TALLY_LOST, TALLY_TRUNCATED, TALLY_UNNAMED, TALLY_GUESSED};
    ARRAY_EACH(sample, &profile->samples) {
        sample->weight *= factor;
    }
    for (size_t i = 0; i < COUNT_OF(of_samples); i++) {
        double scaled = (double)profile->tallies[of_samples[i]] * factor + 0.5;
        profile->tallies[of_samples[i]] = (uint64_t)MIN(scaled, 0x1p62);
    }
}

static void agree_on_unit(struct merger *merger, struct profile *next)
{
    struct profile *sum = merger->sum;
    merger->has_unknown_rate |= profile_counts_time(sum) != profile_counts_time(next);
    bool takes_next =
        profile_counts_time(next) && (!profile_counts_time(sum) || next->ns_per_weight < sum->ns_per_weight);
    if (rates_differ(sum, next)) {
        merger->has_several_rates = true;
        struct profile *coarse = takes_next ? sum : next, *fine = takes_next ? next : sum;
        /* Periods are rounded, so 900 Hz would not be exactly three times 300. */
        bool are_samples = strcmp(profile_unit(coarse), "samples") == 0 && strcmp(profile_unit(fine), "samples") == 0;
        scale_weights(coarse, are_samples && coarse->rate_hz && fine->rate_hz
                                  ? (double)fine->rate_hz / coarse->rate_hz
                                  : coarse->ns_per_weight / fine->ns_per_weight);
    } else if (profile_counts_time(sum) && profile_counts_time(next) && sum->rate_hz != next->rate_hz) {
        sum->rate_hz = 0;
    }
    if (takes_next) {
        sum->ns_per_weight = next->ns_per_weight;
        sum->rate_hz = next->rate_hz;
        sum->unit = profile_add_string(sum, profile_unit(next));
    }
}

static void drop_timeline(struct profile *profile)
{
    size_t count;
    AUTO_FREE struct sample *samples = profile_take_samples(profile, &count);
    profile->has_timeline = profile->has_wakes = false;
    profile->wakes.count = 0;
    for (size_t i = 0; i < count; i++)
        profile_add_sample(profile, &samples[i]);
    CLEANUP(heap_log_deinit) struct heap_log log = TAKE_VALUE(profile->heap, (struct heap_log){0});
    ARRAY_EACH(change, &log.changes) {
        heap_log_add(&profile->heap, *change, false);
    }
}

static void cover(struct profile *profile, uint64_t ts_ns, uint64_t duration_ns)
{
    uint64_t end_ns = MAX(profile->start_ns + profile->duration_ns, ts_ns + duration_ns);
    uint64_t earlier_ns = profile->start_ns - MIN(profile->start_ns, ts_ns);
    profile->start_ns -= earlier_ns;
    profile->wall_start_ns -= MIN(profile->wall_start_ns, earlier_ns);
    profile->duration_ns = end_ns - profile->start_ns;
}

/* Widens the profile's start and end to cover all that it has. An import may not know its bounds, and the last sample
 * of a recording may come just after them. A span that reached into the next input would be taken for the parent of
 * what is there. */
static void cover_contents(struct profile *profile)
{
    for (size_t i = 0; profile->has_timeline && i < profile->samples.count; i++)
        cover(profile, profile->samples.items[i].ts_ns, 0);
    ARRAY_EACH(wake, &profile->wakes) {
        cover(profile, wake->ts_ns, 0);
    }
    ARRAY_EACH(span, &profile->spans) {
        cover(profile, span->ts_ns, span->duration_ns);
    }
    ARRAY_EACH(point, &profile->flows) {
        cover(profile, point->ts_ns, 0);
    }
    ARRAY_EACH(counter, &profile->counters) {
        cover(profile, counter->ts_ns, 0);
    }
}

static bool share_a_process(const struct profile *a, const struct profile *b)
{
    CLEANUP(map_deinit) struct map pids = {0};
    ARRAY_EACH(thread, &a->threads) {
        map_put(&pids, (uint32_t)thread->pid, 1);
    }
    return ARRAY_ANY(thread, &b->threads, map_get(&pids, (uint32_t)thread->pid));
}

static bool ran_side_by_side(const struct profile *a, const struct profile *b)
{
    uint64_t a_boot_ns = a->wall_start_ns - a->start_ns, b_boot_ns = b->wall_start_ns - b->start_ns;
    return a->wall_start_ns && b->wall_start_ns && is_same_text(a, a->host, b, b->host) &&
           MAX(a_boot_ns, b_boot_ns) - MIN(a_boot_ns, b_boot_ns) < MAX_BOOT_SKEW_NS &&
           a->start_ns < b->start_ns + b->duration_ns && b->start_ns < a->start_ns + a->duration_ns &&
           !share_a_process(a, b);
}

/* Widens the sum's bounds, and returns what to add to the times of `next`. */
static uint64_t place_in_time(struct profile *sum, const struct profile *next)
{
    uint64_t end_ns = sum->start_ns + sum->duration_ns;
    if (!ran_side_by_side(sum, next)) {
        sum->duration_ns += next->duration_ns;
        return end_ns - next->start_ns;
    }
    if (next->start_ns < sum->start_ns) {
        sum->start_ns = next->start_ns;
        sum->wall_start_ns = next->wall_start_ns;
    }
    sum->duration_ns = MAX(end_ns, next->start_ns + next->duration_ns) - sum->start_ns;
    return 0;
}

static uint64_t thread_key(const struct thread *thread)
{
    return map_key_of_pair((uint32_t)thread->tid, thread->name);
}

/* Threads that the part keeps apart stay apart, so each of the sum's threads is continued at most once. */
static void copy_threads(struct copier *copier)
{
    const struct profile *sum = copier->to;
    CLEANUP(map_deinit) struct map earlier = {0};
    for (size_t id = 0; id < sum->threads.count; id++)
        map_put(&earlier, thread_key(&sum->threads.items[id]), id + 1);
    for (uint32_t id = 0; id < copier->from->threads.count; id++) {
        struct thread thread = copier->from->threads.items[id];
        thread.name = copier_string(copier, thread.name);
        thread.process_name = copier_string(copier, thread.process_name);
        thread.cgroup = copier_string(copier, thread.cgroup);
        uint32_t found = copier_take_entry(&earlier, thread_key(&thread));
        if (found && memcmp(&sum->threads.items[found - 1], &thread, sizeof thread) == 0)
            copier->threads[id] = found;
        else
            copier_thread(copier, id);
    }
}

/* Each recording counts its own ticks, and samples with equal ticks are taken to be of one instant. Returns what to add
 * to the ticks of `part`, so that they follow those of the profiles before it. */
static uint16_t take_ticks(struct merger *merger, const struct profile *part)
{
    const struct sample *first = NULL, *last = NULL;
    ARRAY_EACH(sample, &part->samples) {
        if (sample->tick && (!first || sample->ts_ns < first->ts_ns))
            first = sample;
        if (sample->tick && (!last || sample->ts_ns > last->ts_ns))
            last = sample;
    }
    if (!first || !last)
        return 0;
    /* One is left free on each side, as a recording may begin or end with tick 0. */
    uint16_t shift = part == merger->sum ? 0 : (uint16_t)(merger->last_tick + 3 - first->tick);
    merger->last_tick = (uint16_t)(last->tick + shift);
    return shift;
}

/* Copies all that `part` has, and adds `shift_ns` to its times, modulo 2^64. A thread or a lock that the sum has
 * already is continued, so with a timeline its samples must all come later. */
static void add_contents(struct merger *merger, const struct profile *part, uint64_t shift_ns)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, part, merger->sum);
    copier.tick_shift = take_ticks(merger, part);
    copier.shift_ns = shift_ns;
    for (uint32_t id = STACK_EMPTY + 1; id < part->stacks.count; id++)
        copier_stack(&copier, id);
    copy_threads(&copier);
    copier_continue_locks(&copier);
    for (uint32_t id = LOCK_NONE + 1; id < part->locks.count; id++)
        copier_add_lock_totals(&copier, id, 1);
    copier_add_contents(&copier);
    copier_add_notes(&copier);
}

static void add_facts(struct merger *merger, const struct profile *next)
{
    struct profile *sum = merger->sum;
    merger->has_several_commands |= !is_same_text(sum, sum->command, next, next->command);
    if (!is_same_text(sum, sum->backend, next, next->backend))
        sum->backend = STRING_EMPTY;
    if (!is_same_text(sum, sum->host, next, next->host))
        sum->host = STRING_EMPTY;
    if (!is_same_text(sum, sum->options, next, next->options))
        sum->options = STRING_EMPTY;
    if (!is_same_text(sum, sum->title, next, next->title))
        sum->title = STRING_EMPTY;
    sum->lost_events += next->lost_events;
    sum->has_wakes &= next->has_wakes;
    sum->has_process_roots &= next->has_process_roots;
    sum->merges_programs &= next->merges_programs;
    sum->target_cpu_ns = sum->target_cpu_ns && next->target_cpu_ns ? sum->target_cpu_ns + next->target_cpu_ns : 0;
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        sum->tallies[tally] += next->tallies[tally];
}

struct error *merger_add(struct merger *merger, struct profile *next)
{
    struct profile *sum = merger->sum;
    if (is_blank(next))
        return NULL;
    if (is_blank(sum)) {
        struct profile blank = *sum;
        *sum = *next;
        *next = blank;
        return NULL;
    }
    if (counts_nothing(next))
        adopt_meaning(next, sum);
    else if (counts_nothing(sum))
        adopt_meaning(sum, next);
    TRY(check_meaning(merger, next));
    if (!merger->has_begun) {
        cover_contents(sum);
        take_ticks(merger, sum);
    }
    cover_contents(next);
    if (merger->wants_timeline &&
        (double)sum->start_ns + (double)sum->duration_ns + (double)next->duration_ns >= MAX_END_NS)
        return error_hint(error_new("with what came before it, its times span centuries"),
                          "Its times may be in the wrong unit. Leave it out, or read it alone.");
    merger->has_lost_timeline |= merger->wants_timeline && sum->has_timeline != next->has_timeline;
    bool keeps_timeline = merger->wants_timeline && sum->has_timeline && next->has_timeline;
    if (!keeps_timeline && (sum->has_timeline || !merger->has_begun))
        drop_timeline(sum);
    merger->has_begun = true;

    agree_on_unit(merger, next);
    profile_align(next, sum);
    add_contents(merger, next, place_in_time(sum, next));
    add_facts(merger, next);
    return NULL;
}

void merger_finish(struct merger *merger)
{
    struct profile *sum = merger->sum;
    if (merger->has_several_commands && sum->command != STRING_EMPTY) {
        AUTO_FREE char *commands = must_format("%s, and others", profile_string(sum, sum->command));
        sum->command = profile_add_string(sum, commands);
    }
    if (merger->has_unknown_rate) {
        sum->ns_per_weight = sum->rate_hz = 0;
        profile_add_note(sum, "An input does not tell its rate, so samples were added one for one, and not as time.");
    }
    if (merger->has_several_rates && strcmp(profile_unit(sum), "samples") == 0)
        profile_add_note(sum, "The inputs have different rates, so each was weighed by time, as samples at %.6g Hz.",
                         NS_PER_S / sum->ns_per_weight);
    else if (merger->has_several_rates)
        profile_add_note(sum, "The inputs have different units, so each was weighed by time, in %s.",
                         profile_unit(sum));
    if (merger->has_lost_timeline)
        profile_add_note(sum, "An input has no times, so the merged profile has no timeline.");
}
