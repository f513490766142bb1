#include "profile/edit/cut.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "profile/edit/copier.h"
#include "profile/edit/sum_locks.h"

enum {
    MAX_CARRIED_COUNTERS = 1024,
    MAX_LASTING_NOTES = 32
};

typedef ARRAY(struct counter_value) counter_list;

/* The last value that each counter had by that instant, dated to it. Where there are too many, the newest counters. */
static counter_list values_at(const struct profile *profile, uint64_t ts_ns)
{
    counter_list values = {0};
    CLEANUP(map_deinit) struct map places = {0};
    for (size_t i = profile->counters.count; i-- > 0;) {
        const struct counter_value *value = &profile->counters.items[i];
        uint64_t key = map_key_of_pair((uint32_t)value->pid, value->label.name), place = map_get(&places, key);
        if (value->ts_ns > ts_ns)
            continue;
        if (!place && values.count < MAX_CARRIED_COUNTERS) {
            ARRAY_PUSH(&values, *value);
            map_put(&places, key, values.count);
        } else if (place && values.items && value->ts_ns > values.items[place - 1].ts_ns) {
            values.items[place - 1] = *value;
        }
    }
    counter_list oldest_first = {0};
    for (size_t i = values.count; i-- > 0;) {
        values.items[i].ts_ns = ts_ns;
        values.items[i].label.argument_count = 0;
        ARRAY_PUSH(&oldest_first, values.items[i]);
    }
    free(values.items);
    return oldest_first;
}

static void move_samples(struct copier *copier, struct profile *profile, const struct cut *cut, uint64_t limit_ns)
{
    size_t kept = 0;
    ARRAY_EACH(sample, &profile->samples) {
        /* One may be late, as when ptrace had to wait for the thread to stop. */
        sample->ts_ns = MAX(sample->ts_ns, cut->start_ns);
        if (cut->is_last)
            sample->ts_ns = MIN(sample->ts_ns, cut->end_ns - 1);
        if (sample->ts_ns < limit_ns)
            copier_add_sample(copier, *sample);
        else
            profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
    ARRAY_EACH(hold, &profile->holds) {
        copier_add_hold(copier, *hold);
    }
    struct profile *segment = copier->to;
    ARRAY_EACH(hold, &profile->open_holds) {
        copier_add_hold(copier, *hold);
        ARRAY_PUSH(&segment->open_holds, segment->holds.items[--segment->holds.count]);
    }
    profile->holds.count = profile->open_holds.count = profile->waiters.count = 0;
}

typedef ARRAY(struct argument) kept_arguments;

static void keep_arguments(const struct profile *profile, struct event_label *label, kept_arguments *kept)
{
    uint32_t first = TAKE_VALUE(label->first_argument, (uint32_t)kept->count);
    for (uint32_t i = 0; i < label->argument_count; i++)
        ARRAY_PUSH(kept, profile->arguments.items[first + i]);
}

static void move_counters(struct copier *copier, struct profile *profile, const struct cut *cut, uint64_t limit_ns,
                          kept_arguments *arguments)
{
    counter_list kept = values_at(profile, limit_ns);
    ARRAY_EACH(value, &kept) {
        value->ts_ns = cut->end_ns;
    }
    ARRAY_EACH(value, &profile->counters) {
        if (value->ts_ns == cut->previous_end_ns)
            value->ts_ns = cut->start_ns;
        if (value->ts_ns <= limit_ns) {
            copier_add_counter(copier, *value);
            continue;
        }
        keep_arguments(profile, &value->label, arguments);
        ARRAY_PUSH(&kept, *value);
    }
    profile->counters.count = 0;
    ARRAY_EACH(value, &kept) {
        ARRAY_PUSH(&profile->counters, *value);
    }
    free(kept.items);
}

static void move_events(struct copier *copier, struct profile *profile, const struct cut *cut, uint64_t limit_ns)
{
    kept_arguments arguments = {0};
    size_t span_count = 0, flow_count = 0;
    ARRAY_EACH(span, &profile->spans) {
        if (span->ts_ns + span->duration_ns < limit_ns) {
            copier_add_span(copier, *span);
            continue;
        }
        keep_arguments(profile, &span->label, &arguments);
        profile->spans.items[span_count++] = *span;
    }
    ARRAY_EACH(point, &profile->flows) {
        if (point->ts_ns < limit_ns) {
            copier_add_flow(copier, *point);
            continue;
        }
        keep_arguments(profile, &point->label, &arguments);
        profile->flows.items[flow_count++] = *point;
    }
    move_counters(copier, profile, cut, limit_ns, &arguments);
    profile->spans.count = span_count;
    profile->flows.count = flow_count;
    profile->arguments.count = 0;
    ARRAY_EACH(argument, &arguments) {
        ARRAY_PUSH(&profile->arguments, *argument);
    }
    free(arguments.items);
}

static void move_totals(struct copier *copier, struct profile *profile)
{
    struct profile *segment = copier->to;
    for (uint32_t id = LOCK_NONE + 1; id < profile->locks.count; id++) {
        struct profile_lock *lock = &profile->locks.items[id];
        if (lock->watched_ns || lock->held_ns || lock->waited_ns)
            copier_add_lock_totals(copier, id, 1);
        lock->watched_ns = lock->held_ns = lock->waited_ns = 0;
    }
    for (int i = 0; i < TALLY_COUNT; i++)
        segment->tallies[i] = TAKE_VALUE(profile->tallies[i], 0);
    segment->lost_events = TAKE_VALUE(profile->lost_events, 0);
    segment->target_cpu_ns = TAKE_VALUE(profile->target_cpu_ns, 0);
    segment->net_growth_bytes = TAKE_VALUE(profile->net_growth_bytes, 0);
    segment->peak_growth_bytes = TAKE_VALUE(profile->peak_growth_bytes, 0);
}

/* The first notes say how the target is sampled, and the last say what is new, so those between make way. */
static void move_notes(struct copier *copier, struct profile *profile)
{
    copier_add_notes(copier);
    size_t kept = 0;
    ARRAY_EACH(note, &profile->notes) {
        if (map_get(&profile->passing_notes, *note))
            continue;
        uint32_t *middle = &profile->notes.items[MIN(kept, MAX_LASTING_NOTES / 2)];
        if (kept == MAX_LASTING_NOTES)
            memmove(middle, middle + 1, (--kept - MAX_LASTING_NOTES / 2) * sizeof *middle);
        profile->notes.items[kept++] = *note;
    }
    profile->notes.count = kept;
    map_deinit(&profile->passing_notes);
}

void profile_cut(struct profile *profile, const struct cut *cut, struct profile *segment)
{
    profile_init(segment, true);
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, segment);
    copier_set_facts(&copier);
    segment->start_ns = cut->start_ns;
    segment->duration_ns = cut->end_ns - cut->start_ns;
    segment->wall_start_ns = profile->wall_start_ns ? profile->wall_start_ns + (cut->start_ns - profile->start_ns) : 0;
    uint64_t limit_ns = cut->is_last ? UINT64_MAX : cut->end_ns;
    move_totals(&copier, profile);
    move_samples(&copier, profile, cut, limit_ns);
    move_events(&copier, profile, cut, limit_ns);
    move_notes(&copier, profile);
}

/* The part of a segment that is wanted. */
struct stretch {
    struct copier copier;
    uint64_t from_ns, to_ns;
    bool has_start, has_end; /* Of the segment, and so also what it has from just outside itself. */
    bool follows_on;         /* The sum ends where this begins. */
};

static bool has(const struct stretch *stretch, uint64_t ts_ns)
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
    CLEANUP(map_deinit) struct map earlier = {0};
    for (uint32_t id = 0; id < copier->from->threads.count; id++)
        map_put(&earlier, thread_key(copier->from, id), id + 1);
    for (uint32_t id = (uint32_t)sum->threads.count; id-- > 0 && earlier.count;) {
        uint32_t found = copier_take_entry(&earlier, thread_key(sum, id));
        const struct thread *later = found ? &copier->from->threads.items[found - 1] : NULL;
        if (!later || copier_string(copier, later->process_name) != sum->threads.items[id].process_name)
            continue;
        copier->threads[found - 1] = id + 1;
        sum->threads.items[id].name = copier_string(copier, later->name);
    }
}

static void add_events(struct stretch *stretch)
{
    struct copier *copier = &stretch->copier;
    const struct profile *segment = copier->from;
    ARRAY_EACH(span, &segment->spans) {
        if (has(stretch, span->ts_ns + span->duration_ns))
            copier_add_span(copier, *span);
    }
    ARRAY_EACH(point, &segment->flows) {
        if (has(stretch, point->ts_ns))
            copier_add_flow(copier, *point);
    }
    counter_list earlier = {0};
    if (!stretch->has_start && !stretch->follows_on)
        earlier = values_at(segment, stretch->from_ns - 1);
    ARRAY_EACH(value, &earlier) {
        value->ts_ns = stretch->from_ns;
        copier_add_counter(copier, *value);
    }
    free(earlier.items);
    ARRAY_EACH(value, &segment->counters) {
        bool is_repeated = stretch->follows_on && value->ts_ns == segment->start_ns;
        if (!is_repeated && has(stretch, value->ts_ns))
            copier_add_counter(copier, *value);
    }
}

/* A part of a whole, as the shares of it that come before its start and before its end. */
struct portion {
    double from, to;
};

/* The portions of one total add up to exactly that. */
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

/* Returns their portion of the segment's weight, which ends at -1 if there is none. */
static struct portion add_samples(struct stretch *stretch)
{
    const struct profile *segment = stretch->copier.from;
    double before = 0, within = 0, total = 0;
    ARRAY_EACH(sample, &segment->samples) {
        total += sample->weight;
        if (has(stretch, sample->ts_ns)) {
            within += sample->weight;
            copier_add_sample(&stretch->copier, *sample);
        } else if (sample->ts_ns < stretch->from_ns) {
            before += sample->weight;
        }
    }
    return total > 0 ? (struct portion){before / total, (before + within) / total} : (struct portion){0, -1};
}

static void add_holds(struct stretch *stretch)
{
    sum_drop_open_holds(stretch->copier.to);
    ARRAY_EACH(hold, &stretch->copier.from->holds) {
        if (has(stretch, hold->ts_ns + hold->duration_ns))
            copier_add_hold(&stretch->copier, *hold);
    }
    sum_add_open_holds(&stretch->copier, stretch->to_ns);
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
    sum_backdate_locks(sum, first_new_lock, stretch.to_ns - stretch.from_ns, &earlier_ns_by_pid);
    add_holds(&stretch);
    if (sum->has_timeline)
        add_events(&stretch);
    copier_add_notes(&stretch.copier);
    copier_deinit(&stretch.copier);
}
